"""The metadata records of works."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path

from artsim.runtime.files import PathLike


@dataclass(frozen=True, kw_only=True)
class Record:
    """The catalog metadata of a work. Unknown fields are empty."""

    file: str  # the image's path, relative to the source that it was added from
    artist: str = ""  # with any attribution qualifier, as in "After Vincent van Gogh"
    title: str = ""
    year: str = ""  # a string, since catalogs have values such as "c. 1830" and "1503-1519"
    genre: str = ""
    credit: str = ""
    licence: str = ""
    page: str = ""
    inventory_number: str = ""
    # The catalog's other non-empty cells, by column header.
    columns: dict[str, str] = field(default_factory=dict, hash=False)


RECORD_FIELDS = tuple(field.name for field in fields(Record) if field.name != "columns")
EDITABLE_FIELDS = tuple(name for name in RECORD_FIELDS if name != "file")


@dataclass(frozen=True, kw_only=True)
class Work(Record):
    id: int  # never reused within its collection
    sha256: str
    width: int = 0  # of the file that was added, in pixels; 0 if it was not recorded
    height: int = 0


@dataclass(frozen=True)
class Entry:
    """An image to add to a collection."""

    record: Record
    source: Path | Callable[[], bytes | PathLike]  # the callable runs in a worker thread
    # Applies what the user provided, such as a catalog row, on top of any record. If it is set,
    # the values embedded in the image's XMP take precedence over `record`, but not over it.
    apply_catalog: Callable[[Record], Record] | None = None
    is_temporary: bool = False  # `source` does not outlive the add, so the collection keeps a copy


def sanitize_record(record: Record) -> Record:
    """Return `record` as it is stored: NFC, without control characters, one line a field."""
    values = {
        name: " ".join(_sanitize_text(getattr(record, name)).split()) for name in EDITABLE_FIELDS
    }
    columns = {
        " ".join(_sanitize_text(header).split()): text
        for header, cell in record.columns.items()
        if (text := _sanitize_text(cell))
    }
    return Record(file=record.file.encode(errors="replace").decode(), columns=columns, **values)


def list_changed_values(old: Record, new: Record) -> list[tuple[str, str, str]]:
    """Return (field or column, old value, new value) for each stored value that differs."""
    old, new = sanitize_record(old), sanitize_record(new)
    values = [(name, getattr(old, name), getattr(new, name)) for name in EDITABLE_FIELDS]
    for header in old.columns | new.columns:
        values.append((header, old.columns.get(header, ""), new.columns.get(header, "")))
    return [value for value in values if value[1] != value[2]]


def _sanitize_text(text: str) -> str:
    # A file name or a JSON string can contain lone surrogates, which SQLite cannot store.
    text = text.encode(errors="replace").decode().replace("\r\n", "\n")
    return unicodedata.normalize("NFC", re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text).strip())
