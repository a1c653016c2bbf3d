"""Read the records of a LIDO or Adlib (Axiell Collections) XML export as table rows."""

import io
import re
from collections.abc import Callable
from xml.etree.ElementTree import Element, ParseError, iterparse

from artsim.collection.importers.adlib import parse_adlib_record
from artsim.collection.importers.lido import parse_lido_record
from artsim.runtime.errors import ArtsimError

_SNIFFED_BYTE_COUNT = 20_000
_FORMATS: dict[bytes, tuple[str, Callable[[Element], dict[str, str]]]] = {
    rb"<(\w+:)?lido(Wrap)?[\s>]": ("lido", parse_lido_record),  # also inside an OAI-PMH response
    rb"<adlibXML[\s>]": ("record", parse_adlib_record),
}


class UnknownXmlError(ArtsimError):
    """The file is not in a supported catalog format."""


def parse_xml_records(name: str, data: bytes) -> list[dict[str, str]]:
    """Return each record's text by column header. The parser loads no external entity."""
    start = data[:_SNIFFED_BYTE_COUNT].replace(b"\0", b"")  # XML may be UTF-16
    formats = (value for pattern, value in _FORMATS.items() if re.search(pattern, start))
    if not (xml_format := next(formats, None)):
        raise UnknownXmlError(f"{name} is not a LIDO or Adlib XML export.")
    (record_tag, parse_record), records, depth = xml_format, [], 0
    try:
        for event, element in iterparse(io.BytesIO(data), ("start", "end")):
            element.tag = element.tag.rpartition("}")[2]
            if element.tag == record_tag:
                depth += 1 if event == "start" else -1
                if not depth:
                    records.append(parse_record(element))
                    element.clear()
    except (ParseError, ValueError, LookupError, RecursionError) as error:
        raise ArtsimError(f"{name} is not valid XML: {error}. Export it again.") from error
    return records
