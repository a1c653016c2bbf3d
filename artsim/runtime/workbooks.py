"""Read the sheets of an xlsx workbook as a spreadsheet displays them."""

import datetime
import io
import re
import warnings
import zipfile
from contextlib import closing
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, iterparse

_RELATIONSHIP_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_HYPERLINK_FORMULA = re.compile(r'HYPERLINK\(\s*"([^"]*)"\s*(?:,\s*"([^"]*)"\s*\))?', re.I)
# A digit placeholder, the decimal point, or a literal: quoted, escaped or bare.
_FORMAT_TOKEN = re.compile(r'[0.]|"[^"]*"|\\.|[- ()/]')


@dataclass(frozen=True)
class Sheet:
    rows: list[list[str]]
    title: str = ""  # empty for a CSV
    is_hidden: bool = False
    links: dict[tuple[int, int], str] = field(default_factory=dict)  # by 0-based (row, column)


def parse_workbook(data: bytes) -> list[Sheet]:
    """Return the sheets, each with rows of equal length. Parser errors propagate."""
    import openpyxl

    sheets = []
    with (
        warnings.catch_warnings(action="ignore"),  # about styles, which are not read
        zipfile.ZipFile(io.BytesIO(data)) as archive,
        closing(openpyxl.load_workbook(io.BytesIO(data), True, data_only=True)) as workbook,
    ):
        for worksheet in workbook.worksheets:
            worksheet.reset_dimensions()  # some programs write incorrect dimensions
            rows = [
                [_format_cell(cell.value, cell.number_format) for cell in row]
                for row in worksheet.rows
            ]
            for row in rows:  # a styled cell can lie far to the right of the data
                while row and not row[-1]:
                    row.pop()
            sheet = Sheet(rows, worksheet.title, worksheet.sheet_state != "visible")
            _read_sheet_markup(archive, worksheet._worksheet_path, sheet)
            while rows and not rows[-1]:
                rows.pop()
            width = max(map(len, rows), default=0)
            for row in rows:
                row += [""] * (width - len(row))
            sheets.append(sheet)
    return sheets


def _read_sheet_markup(archive: zipfile.ZipFile, member_name: str, sheet: Sheet) -> None:
    """Apply formulas, merged ranges and hyperlinks, which openpyxl's streaming mode omits.

    Its other mode allocates every cell of a range, which may span the whole sheet.
    """
    from openpyxl.packaging.relationship import get_dependents, get_rels_path

    targets = {}
    if (relationships_name := get_rels_path(member_name)) in archive.namelist():
        targets = {item.id: item.Target for item in get_dependents(archive, relationships_name)}
    with archive.open(member_name) as file:
        for _, element in iterparse(file):
            tag = element.tag.rpartition("}")[2]
            if tag == "c" and len(element) and element[0].tag.endswith("}f"):
                _read_formula(element, sheet)
            elif tag == "row":
                element.clear()
            elif tag == "mergeCell":
                row_indices, column = _parse_range(element.attrib["ref"], sheet)
                cells = sheet.rows[row_indices[0]] if row_indices else []
                # Only downward: a cell that spans columns is a heading, not their common value.
                for row in row_indices[1:] if column < len(cells) else ():
                    if any(sheet.rows[row]):
                        _set_cell(sheet.rows[row], column, cells[column])
            elif tag == "hyperlink" and (target := targets.get(element.get(_RELATIONSHIP_ID))):
                row_indices, column = _parse_range(element.attrib["ref"], sheet)
                fragment = f"#{location}" if (location := element.get("location")) else ""
                sheet.links.update({(row, column): target + fragment for row in row_indices})


def _read_formula(element: Element, sheet: Sheet) -> None:
    """A formula that no spreadsheet has computed yet has no result, so its text is kept."""
    if "r" not in element.attrib:
        return
    (row,), column = _parse_range(element.attrib["r"], sheet)
    text = f"={element[0].text or ''}"
    if match := _HYPERLINK_FORMULA.match(text, 1):
        sheet.links[row, column], text = match[1], match[2] or match[1]
    if not element.findtext("{*}v") and (match or element.get("t") != "str"):
        _set_cell(sheet.rows[row], column, text)


def _parse_range(reference: str, sheet: Sheet) -> tuple[range, int]:
    """Return the 0-based indices of the range's existing rows, and of its first column."""
    from openpyxl.utils import range_boundaries

    column, first_row, _, last_row = range_boundaries(reference)
    row_count = len(sheet.rows)
    return range((first_row or 1) - 1, min(last_row or row_count, row_count)), (column or 1) - 1


def _set_cell(row: list[str], column: int, text: str) -> None:
    row += [""] * (column + 1 - len(row))
    row[column] = text


def _format_cell(value: object, number_format: str | None) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.year if (number_format or "").lower() == "yyyy" else value.date())
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _format_number(value, (number_format or "").partition(";")[0])
    return str(value).strip()


def _format_number(value: float, number_format: str) -> str:
    """Apply a format of zeros and literals, such as 00000 or "INV-"0000, unless it would round."""
    tokens = _FORMAT_TOKEN.findall(number_format)
    point_index = tokens.index(".") if "." in tokens else len(tokens)
    decimal_count = tokens[point_index:].count("0")
    if (
        "0" not in tokens
        or "".join(tokens) != number_format
        or not (0 <= value == round(value, decimal_count))
    ):
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)
    digits = f"{value:.{decimal_count}f}".replace(".", "").zfill(tokens.count("0"))
    first_length = len(digits) - tokens.count("0") + 1  # the first zero takes the excess digits
    groups = iter([digits[:first_length], *digits[first_length:]])
    parts = (next(groups) if token == "0" else token.strip('"').lstrip("\\") for token in tokens)
    return "".join(parts).strip()
