"""Read a file's provenance metadata, without any network request."""

from pathlib import Path

from artsim.ai_detection.provenance.credentials import read_credentials
from artsim.ai_detection.provenance.generators import read_generator_settings
from artsim.ai_detection.provenance.iptc import read_source_type
from artsim.ai_detection.provenance.records import Provenance, Signature
from artsim.ai_detection.provenance.tc260 import read_tc260_label
from artsim.images.metadata import read_text_metadata

__all__ = ["Provenance", "Signature", "read_provenance"]


def read_provenance(path: Path) -> Provenance:
    """Merge all standards, generation before edits. Corrupt metadata is treated as absent."""
    with path.open("rb") as file:
        texts = read_text_metadata(file)
        file.seek(0)
        results = [read_credentials(file)]
    results += [
        read(texts) for read in (read_generator_settings, read_source_type, read_tc260_label)
    ]
    records = sorted(
        filter(None, results), key=lambda record: (not record.declared_ai, record.edited_with_ai)
    )
    return Provenance(
        declared_ai=any(record.declared_ai for record in records),
        edited_with_ai=any(record.edited_with_ai for record in records[:1]),
        standards=tuple(standard for record in records for standard in record.standards),
        generator=next((record.generator for record in records if record.generator), ""),
        prompt=next((record.prompt for record in records if record.prompt), ""),
        source_type=next((record.source_type for record in records if record.source_type), ""),
        signature=next((record.signature for record in records if record.signature), None),
    )
