"""Read the record in an image's XMP: the structure ArtworkOrObject of the IPTC Extension.

`dc:creator` and the EXIF Artist are not read, since they usually name the photographer.
"""

import re
from dataclasses import replace
from xml.etree import ElementTree

from artsim.collection.attribution import strip_biography
from artsim.collection.records import Record
from artsim.images.loader import ImageSource, open_source
from artsim.images.metadata import read_text_metadata

_IPTC = "{http://iptc.org/std/Iptc4xmpExt/2008-02-29/}"
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_FIELD_PROPERTIES = {  # in order of precedence
    "artist": ["AOCreator"],
    "title": ["AOTitle"],
    "year": ["AOCircaDateCreated", "AODateCreated"],
    "inventory_number": ["AOSourceInvNo"],
    "credit": ["AOSource"],
    "licence": ["AOCopyrightNotice"],
    "page": ["AOSourceInvURL"],
}


def apply_embedded_record(record: Record, source: ImageSource) -> Record:
    """Return `record` with the values that the image `source` embeds."""
    if not (properties := _read_artwork_properties(source)):
        return record
    values = {}
    for field, names in _FIELD_PROPERTIES.items():
        if name := next((name for name in names if name in properties), None):
            values[field] = properties.pop(name)
    if "artist" in values and (artist := strip_biography(values["artist"])) != values["artist"]:
        properties["AOCreator"], values["artist"] = values["artist"], artist
    columns = {
        re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.removeprefix("AO")).capitalize(): text
        for name, text in properties.items()
    }
    return replace(record, columns=record.columns | columns, **values)


def _read_artwork_properties(source: ImageSource) -> dict[str, str]:
    """Return the text of each property. Several creators or artworks are joined by semicolons."""
    with open_source(source) as file:
        packet = read_text_metadata(file).get("xmp", "")
    if "ArtworkOrObject" not in packet or "<!DOCTYPE" in packet:  # XMP has no entities to expand
        return {}
    try:
        root = ElementTree.fromstring(packet.strip("\0\ufeff \r\n"))
    except (ElementTree.ParseError, ValueError):
        return {}
    texts: dict[str, list[str]] = {}
    for element in root.iterfind(f".//{_IPTC}ArtworkOrObject//*"):
        # RDF writes a simple property as an attribute or as an element.
        for name, items in [*element.attrib.items(), (element.tag, _read_items(element))]:
            if name.startswith(_IPTC):
                values = [items] if isinstance(items, str) else items
                texts.setdefault(name.removeprefix(_IPTC), []).extend(map(str.strip, values))
    joined = {name: "; ".join(dict.fromkeys(filter(None, items))) for name, items in texts.items()}
    return {name: text for name, text in joined.items() if text}


def _read_items(element: ElementTree.Element) -> list[str]:
    if translations := element.findall(f"{_RDF}Alt/{_RDF}li"):
        defaults = [item for item in translations if item.get(_LANGUAGE) == "x-default"]
        return [(defaults or translations)[0].text or ""]
    items = element.findall(f"*/{_RDF}li") or [element]
    return [item.get(f"{_RDF}resource") or item.text or "" for item in items]
