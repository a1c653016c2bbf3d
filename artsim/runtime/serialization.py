"""Convert result records to JSON values."""

from dataclasses import fields, is_dataclass
from typing import Any

from PIL import Image

NOT_SERIALIZED = {"serialized": False}  # as a dataclass field's metadata, omits it from the JSON


def as_json(record: object) -> Any:
    """Return `record` as dictionaries and lists, without images. Floats keep 6 decimals."""
    if is_dataclass(record):
        names = (field.name for field in fields(record) if field.metadata != NOT_SERIALIZED)
        values = {name: getattr(record, name) for name in names}
        return {k: as_json(v) for k, v in values.items() if not isinstance(v, Image.Image)}
    if isinstance(record, list | tuple):
        return [as_json(item) for item in record]
    return round(record, 6) if isinstance(record, float) else record
