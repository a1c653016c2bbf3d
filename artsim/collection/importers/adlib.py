"""Flatten an Adlib record: unstructured, or grouped with linked and multilingual values."""

from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element

_VALUE_TAGS = ("value", "name", "term", "text", "reference_number")  # a field's text, if nested


def parse_adlib_record(record: Element) -> dict[str, str]:
    """Return the text by field name. Later occurrences are numbered, as in "creator (2)".

    The number pairs a creator with the qualifier of the same occurrence.
    """
    cells: dict[str, str] = {}
    for name, occurrence, text in _iter_fields(record, "", 1):
        while (header := name if occurrence == 1 else f"{name} ({occurrence})") in cells:
            occurrence += 1
        cells[header] = text
    start, end, precision = (
        cells.get(f"production.date.{part}", "") for part in ("start", "end", "start.prec")
    )
    if start and (end not in ("", start) or precision):
        years = "–".join(dict.fromkeys(filter(None, [start, end])))
        cells["year"] = f"{precision} {years}".strip()
    return cells


def _iter_fields(parent: Element, prefix: str, occurrence: int) -> Iterator[tuple[str, int, str]]:
    counts: Counter[str] = Counter()
    for element in parent:
        counts[element.tag] += 1
        number = max(occurrence, counts[element.tag])
        is_group = element.tag[0].isupper() and len(element)
        if (value := None if is_group else _find_value(element)) is not None:
            yield prefix + element.tag, number, (value.text or "").strip()
            value.text = None
        # The fields of a linked record get a prefix, so that its title is not the object's.
        yield from _iter_fields(element, prefix if is_group else f"{prefix}{element.tag}.", number)


def _find_value(element: Element) -> Element | None:
    if (element.text or "").strip():
        return element
    children = (child for tag in _VALUE_TAGS for child in element.findall(tag))
    return next((value for value in map(_find_value, children) if value is not None), None)
