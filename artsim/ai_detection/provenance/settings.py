"""Collect the JSON settings that generators store in text metadata, however they are wrapped."""

import json
import re
from collections.abc import Iterator
from itertools import islice

from artsim.ai_detection.provenance.iptc import find_xmp_property
from artsim.ai_detection.provenance.records import JsonObject
from artsim.images.metadata import TextMetadata

# JPEG and WebP have no keywords, so writers put one before the value: "Prompt:{...}".
_KEYWORD_PREFIX = re.compile(r"(\w{1,30}): ?(?=\{)")
_MAX_NESTING_DEPTH, _MAX_OBJECT_COUNT = 2, 10_000


def list_settings(texts: TextMetadata) -> list[JsonObject]:
    """Return `texts` and the JSON objects in it, outermost first, with nested JSON parsed.

    A converter stores a PNG's chunks as one object in the EXIF comment, so each object may have the
    keys of a PNG.
    """
    fields: JsonObject = {**texts}
    fields["xmp"] = find_xmp_property(texts.get("xmp", ""), "UserComment", is_sanitized=False)
    for text in texts.values():
        if prefix := _KEYWORD_PREFIX.match(text):
            fields[prefix[1].lower()] = text[prefix.end() :]
    return list(islice(_iter_objects(fields, _MAX_NESTING_DEPTH), _MAX_OBJECT_COUNT))


def parse_json_object(value: object) -> JsonObject:
    """Return {} unless `value` is a JSON object, or a string that holds one."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = json.loads(value.rstrip("\0"), strict=False)
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def _iter_objects(fields: JsonObject, remaining_depth: int) -> Iterator[JsonObject]:
    children = {key: child for key, value in fields.items() if (child := parse_json_object(value))}
    yield fields | children
    if remaining_depth:
        for child in children.values():
            yield from _iter_objects(child, remaining_depth - 1)
