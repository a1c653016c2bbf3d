"""Format the title, byline and credit of a work for all interfaces."""

from pathlib import PureWindowsPath

from artsim.collection.records import Record, Work
from artsim.runtime.formatting import escape_surrogates

_MAX_LABEL_LENGTH = 2000  # a record's details show the whole text


def get_file_name(path: str) -> str:
    return escape_surrogates(PureWindowsPath(path).name)  # splits on both / and \


def get_work_title(work: Record) -> str:
    return _truncate_label(work.title or get_file_name(work.file))


def format_work_byline(work: Record) -> str:
    inventory_number = work.inventory_number and f"inv. {work.inventory_number}"
    parts = (work.artist or "Artist not recorded", work.year, inventory_number)
    return _truncate_label(", ".join(filter(None, parts)))


def format_work_credit(work: Record) -> str:
    return "; ".join(filter(None, [work.credit, work.licence]))


def format_pixel_size(work: Work) -> str:
    """Return "" if the size was not recorded."""
    return f"{work.width:,} × {work.height:,} pixels" if work.width else ""


def format_field_label(field: str) -> str:
    return field.replace("_", " ").capitalize()


def list_catalog_facts(work: Record) -> list[tuple[str, str]]:
    """Return (label, text) for the inventory number and each of the catalog's other columns."""
    facts = [("Inventory number", work.inventory_number), *work.columns.items()]
    return [(label, text) for label, text in facts if text]


def _truncate_label(text: str) -> str:
    return text if len(text) <= _MAX_LABEL_LENGTH else f"{text[: _MAX_LABEL_LENGTH - 1]}…"
