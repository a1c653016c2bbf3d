"""Flatten a LIDO 1.0 or 1.1 record, whose tags have had their namespace removed."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

_NAMESPACE = "{http://www.lido-schema.org}"
# The event types Production and Creation, by their id in LIDO's terminology or by a label.
_PRODUCTION = re.compile(
    r"lido000(07|12)|produ[ck]ti|cr[eé]ati|herstell|sch[oö]pfung|entsteh|vervaardig"
    r"|beginning.of.existence",
    re.I,
)
# These only hold the text of their parent, whose tag names the column.
_VALUE_TAGS = {"term", "appellationValue", "descriptiveNoteValue", "earliestDate", "latestDate"}
_OMITTED_TAGS = {"conceptID", "eventType", "displayEvent"}


def parse_lido_record(record: Element) -> dict[str, str]:
    """Return the record fields, and every other text under the name of its element."""
    events = [event for event in record.iter("event") if _is_production(event)]
    cells = {
        "Title": _pop_text(record, ".//titleWrap/titleSet/appellationValue"),
        "Inventory number": _pop_text(record, ".//repositorySet/workID"),
        "Year": next(filter(None, map(_pop_date, events)), ""),
        "Credit": _pop_text(record, ".//rightsWorkSet/creditLine", ".//rightsResource/creditLine"),
        "Licence": _pop_text(
            record,
            ".//rightsResource/rightsType/term",
            ".//rightsResource/rightsType/*/prefLabel",
            ".//rightsResource/rightsType/conceptID",
        ),
        "Page": _pop_text(record, ".//recordInfoSet/recordInfoLink"),
    }
    for actor in [actor for event in events for actor in event.findall("eventActor")][:1]:
        cells["Artist"] = _pop_text(actor, ".//nameActorSet/appellationValue", "displayActorInRole")
        # Version 1.1 allows a concept where version 1.0 has text.
        paths = (f".//attributionQualifierActor{end}" for end in ("", "/term", "/*/prefLabel"))
        cells["Attribution qualifier"] = _pop_text(actor, *paths)
        cells["Artist role"] = _pop_text(actor, ".//roleActor/term")
        cells["Attribution"] = _pop_text(actor, "displayActorInRole")
    cells |= _pop_resources(record)
    texts: dict[str, dict[str, None]] = {}
    for header, text in _iter_remaining_texts(record, ""):
        texts.setdefault(header, {})[text] = None
    return cells | {
        header: "; ".join(items) for header, items in texts.items() if header not in cells
    }


def _is_production(event: Element) -> bool:
    types = [item for element in event.findall("eventType") for item in element.iter()]
    texts = (text for item in types for text in [item.text or "", *item.attrib.values()])
    return any(_PRODUCTION.search(text) and "reprod" not in text.lower() for text in texts)


def _pop_text(parent: Element, *paths: str) -> str:
    """Return and clear the preferred text at the first of `paths` that has any."""
    for path in paths:
        if elements := [item for item in parent.iterfind(path) if (item.text or "").strip()]:
            preferred = (
                e for e in elements if re.search("preferred|lido00169", _get_attribute(e, "pref"))
            )
            element = next(preferred, elements[0])
            text, element.text = element.text or "", None
            return text.strip()
    return ""


def _get_attribute(element: Element, name: str) -> str:
    return element.get(_NAMESPACE + name) or element.get(name, "")


def _pop_date(event: Element) -> str:
    if text := _pop_text(event, "eventDate/displayDate"):
        return text
    years = (_pop_text(event, f"eventDate/date/{tag}") for tag in ("earliestDate", "latestDate"))
    return "–".join(dict.fromkeys(filter(None, years)))


def _pop_resources(record: Element) -> dict[str, str]:
    """Each `resourceSet` is one view. Its representations are sizes of the same image."""
    views, other_sizes = [], []
    for resource in record.iter("resourceSet"):
        representations = sorted(
            resource.findall("resourceRepresentation"),
            key=lambda item: bool(
                re.search("thumb|preview|lido00451", _get_attribute(item, "type"))
            ),
        )
        links = [link for item in representations if (link := _pop_text(item, "linkResource"))]
        views += links[:1] or [_pop_text(resource, "resourceID")]
        other_sizes += links[1:]
    return {
        "Image": " | ".join(filter(None, views)),
        "Image (other sizes)": " | ".join(other_sizes),
    }


def _iter_remaining_texts(parent: Element, prefix: str) -> Iterator[tuple[str, str]]:
    if parent.tag == "event":
        prefix = f"{(parent.findtext('eventType/term') or 'Event').strip()}, "
    for element in parent:
        if element.tag not in _OMITTED_TAGS:
            if text := (element.text or "").strip():
                tag = parent.tag if element.tag in _VALUE_TAGS else element.tag
                words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tag)
                yield (prefix + words).capitalize(), text
            yield from _iter_remaining_texts(element, prefix)
