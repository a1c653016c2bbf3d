"""The label that China's standard GB 45438-2025, by the committee TC260, requires in metadata."""

from artsim.ai_detection.provenance.iptc import find_xmp_property, join_xmp_packets
from artsim.ai_detection.provenance.records import Provenance, get_json_object, sanitize_text
from artsim.ai_detection.provenance.settings import list_settings, parse_json_object
from artsim.images.metadata import TextMetadata

_STANDARD = "TC260 label"
# Only the value 1 states a fact. A platform writes 2 and 3 for content that it did not make.
_UNCERTAIN_LABELS = {"2": "possibly generated", "3": "suspected to be generated"}


def read_tc260_label(texts: TextMetadata) -> Provenance | None:
    labels = [parse_json_object(find_xmp_property(join_xmp_packets(texts), "AIGC"))]
    labels += [get_json_object(fields, "AIGC") for fields in list_settings(texts)]
    for label in labels:
        if (value := str(label.get("Label"))) in _UNCERTAIN_LABELS:
            return Provenance(standards=(f"{_STANDARD} ({_UNCERTAIN_LABELS[value]})",))
        if value == "1":
            producer = sanitize_text(label.get("ContentProducer"))
            generator = f"a service of the provider {producer}" if producer else ""
            return Provenance(declared_ai=True, standards=(_STANDARD,), generator=generator)
    return None
