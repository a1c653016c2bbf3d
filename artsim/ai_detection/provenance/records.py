"""Provenance records, and accessors for the untrusted values that fill them. All can be forged."""

from dataclasses import dataclass

from pydantic import JsonValue

MAX_TEXT_LENGTH = 2000  # characters of a prompt that a page or a report shows

JsonObject = dict[str, JsonValue]


@dataclass(frozen=True)
class Signature:
    intact: bool  # neither the image nor its credentials changed after signing
    trusted: bool  # currently valid, and from a signer on a trust list
    signer: str
    sentence: str


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """Unknown fields are empty. The text comes from the file: escape it wherever it is shown."""

    declared_ai: bool = False
    edited_with_ai: bool = False  # `declared_ai` is for an edit or a part, not the whole image
    standards: tuple[str, ...] = ()  # display names of the metadata standards found
    generator: str = ""
    prompt: str = ""
    source_type: str = ""  # an IPTC digital source type, such as "digitalCapture"
    signature: Signature | None = None  # of C2PA content credentials


def sanitize_text(value: object) -> str:
    """Return one printable line of at most `MAX_TEXT_LENGTH` characters, or "" for a non-string."""
    if not isinstance(value, str):
        return ""
    characters = (char if char.isprintable() else " " for char in value[: 4 * MAX_TEXT_LENGTH])
    line = " ".join("".join(characters).split())
    return line if len(line) <= MAX_TEXT_LENGTH else line[: MAX_TEXT_LENGTH - 1] + "…"


def get_json_object(parent: JsonValue, key: str) -> JsonObject:
    """Return `parent[key]` if both are JSON objects, and {} otherwise."""
    value = parent.get(key) if isinstance(parent, dict) else None
    return value if isinstance(value, dict) else {}
