"""The IPTC digital source type, which XMP and C2PA both use."""

import html
import re

from artsim.ai_detection.provenance.records import Provenance, sanitize_text
from artsim.images.metadata import TextMetadata


def is_ai_source(source_type: str) -> bool:
    """True for a generated image, and for one that a generator edited or supplied a part of."""
    return source_type.lower().endswith(("trainedalgorithmicmedia", "compositesynthetic"))


def is_composite(source_type: str) -> bool:
    return source_type.lower().startswith("composite")


def join_xmp_packets(texts: TextMetadata) -> str:
    return texts.get("xmp", "") + texts.get("extended_xmp", "")


def parse_source_type(uri: object) -> str:
    return sanitize_text(uri).rstrip("/").rpartition("/")[2]


def read_source_type(texts: TextMetadata) -> Provenance | None:
    xmp = join_xmp_packets(texts)
    # Some generators write the code to the deprecated `DigitalSourceFileType`.
    source_type = parse_source_type(find_xmp_property(xmp, "DigitalSource(?:File)?Type"))
    if not source_type:
        return None
    standards = ("IPTC digital source type",)
    if not is_ai_source(source_type):
        return Provenance(standards=standards, source_type=source_type)
    names = (find_xmp_property(xmp, name) for name in ("AISystemUsed", "CreatorTool", "Credit"))
    return Provenance(
        declared_ai=True,
        edited_with_ai=is_composite(source_type),
        standards=standards,
        source_type=source_type,
        generator=next(filter(None, names), ""),
        prompt=find_xmp_property(xmp, "AIPromptInformation"),
    )


def find_xmp_property(xmp: str, name: str, *, is_sanitized: bool = True) -> str:
    """Return the first value of the pattern `name`, as an attribute, an element or a list.

    Bounded regular expressions are used so that no XML parser runs on untrusted input.
    """
    quoted = r"""\s{0,9}=\s{0,9}(?:"([^"<]{0,9000})"|'([^'<]{0,9000})')"""
    element = r"[^<>]{0,300}>(?:\s{0,200}<rdf:[^<>]{1,200}>){0,2}([^<]{0,9000})"
    match = re.search(rf":{name}\b(?:{quoted}|\s{{1,9}}rdf:resource{quoted}|{element})", xmp)
    value = html.unescape(match[match.lastindex or 0]) if match else ""
    return sanitize_text(value) if is_sanitized else value
