"""Read CSV and xlsx as spreadsheets save them, and write CSV that they open safely."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import PathLike, write_atomically
from artsim.runtime.formatting import escape_surrogates
from artsim.runtime.workbooks import Sheet, parse_workbook

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_TABLE_MEGABYTES = 500  # unpacked; WikiArt's table with captions is about 25
MAX_HEADER_ROW = 30  # a title and notes may precede the header
_DELIMITERS = ",;\t|"
_FORMULA = re.compile(r"[\s']*[=+\-@]")
_TEXT_FORMULA = re.compile(r'="([^"]*)"')  # how exporters protect leading zeros from Excel

HeaderScorer = Callable[[list[str]], int]  # 0 for a row that cannot be the header


def read_table(
    path: PathLike,
    required: Sequence[str],
    aliases: Mapping[str, str] | None = None,
) -> list[dict[str, str]]:
    """Return the non-empty rows, keyed by lower-case column name. Every row has every column.

    `aliases` maps alternative column names, with `_` between words, to the canonical name.
    """
    path = Path(path)
    return parse_table(path.name, read_table_bytes(path), required, aliases)


def read_table_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise ArtsimError(f"There is no file {path}.")
    _check_size(path.name, path.stat().st_size)
    return path.read_bytes()


def parse_table(
    name: str, data: bytes, required: Sequence[str], aliases: Mapping[str, str] | None = None
) -> list[dict[str, str]]:
    """Like `read_table`, for the file's bytes. `name` appears in error messages.

    The rows are those of the first visible sheet with the `required` columns, and of every later
    one with the same columns.
    """

    def is_header(cells: list[str]) -> bool:
        return any(cells) and set(required) <= set(_parse_header(cells, aliases or {}))

    sheets = [sheet for sheet in parse_sheets(name, data, is_header) if not sheet.is_hidden]
    columns: set[str] = set()
    records: list[dict[str, str]] = []
    for sheet in sheets:
        leading_rows = enumerate(sheet.rows[:MAX_HEADER_ROW])
        if (index := next((i for i, cells in leading_rows if is_header(cells)), None)) is None:
            continue
        header = _parse_header(sheet.rows[index], aliases or {})
        columns = columns or set(header) - {""}
        if columns == set(header) - {""}:
            rows = iter_data_rows(name, sheet, index + 1, len(header))
            records += filter(None, (_parse_record(name, header, cells) for _, cells in rows))
    if columns:
        return records
    leading_cells = (filter(None, row) for sheet in sheets for row in sheet.rows[:MAX_HEADER_ROW])
    widest_row = max(map(list, leading_cells), key=len, default=[])
    detail = f"its columns are {', '.join(widest_row)[:200]}" if widest_row else "it is empty"
    raise ArtsimError(f"{name} needs a header row with {', '.join(required)}; {detail}.")


def parse_sheets(name: str, data: bytes, score_header: HeaderScorer) -> list[Sheet]:
    """Return a workbook's sheets, or a CSV split at the delimiter that gives the best header."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ArtsimError(f"{name} is an old or locked Excel file. Save it as plain .xlsx.")
    if not data.startswith(b"PK\3\4"):
        return [Sheet(_parse_delimited(name, data, score_header))]
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_size(name, sum(member.file_size for member in archive.infolist()))
        return parse_workbook(data)
    except ArtsimError:
        raise
    except Exception as error:  # openpyxl propagates the errors of its zip and XML parsers
        raise ArtsimError(f"{name} is damaged or not an .xlsx workbook. Save it again.") from error


def iter_data_rows(
    name: str, sheet: Sheet, start_index: int, width: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield the index and the `width` cells of each non-empty row from `start_index` on."""
    for index, cells in islice(enumerate(sheet.rows), start_index, None):
        if any(cells[width:]):
            raise ArtsimError(
                f"Row {index + 1} of {name} has more cells than the header. "
                "Put quotes around a value that contains the separator."
            )
        if any(cells):
            yield index, [*map(unescape_cell, cells[:width]), *[""] * (width - len(cells))]


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write a CSV. Text that would run as a formula gets a leading `'`; `read_table` strips it."""

    def escape_formula(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        return escape_surrogates(f"'{cell}" if _FORMULA.match(cell) else cell)

    # Without the byte-order mark, Excel garbles accents.
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writerow({name: escape_formula(name) for name in columns})
        writer.writerows({name: escape_formula(cell) for name, cell in row.items()} for row in rows)


def _parse_header(cells: list[str], aliases: Mapping[str, str]) -> list[str]:
    names = [cell.lower() for cell in cells]
    for index, name in enumerate(names):
        canonical_name = aliases.get(re.sub(r"[\s_-]+", "_", name))
        if canonical_name and canonical_name not in names:
            names[index] = canonical_name
    return names


def unescape_cell(cell: str) -> str:
    if cell.startswith("=") and (match := _TEXT_FORMULA.fullmatch(cell)):
        return match[1]
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _parse_record(name: str, header: list[str], cells: list[str]) -> dict[str, str] | None:
    record = dict.fromkeys(filter(None, header), "")
    for column, cell in zip(header, cells, strict=True):
        if column and cell:
            if record[column] not in ("", cell):
                raise ArtsimError(f"{name} has two columns named {column}. Rename one.")
            record[column] = cell
    return record if any(record.values()) else None


def _parse_delimited(name: str, data: bytes, score_header: HeaderScorer) -> list[list[str]]:
    csv.field_size_limit(2**31 - 1)  # the default is 131,072 characters
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ArtsimError(
            f'Line {line} of {name} is not UTF-8 text. Save the table as "CSV UTF-8" or as .xlsx.'
        ) from error

    def split_rows(delimiter: str) -> Iterator[list[str]]:
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        start = 1
        try:
            for cells in reader:
                yield [cell.strip() for cell in cells]
                start = reader.line_num + 1
        except csv.Error as error:
            raise ArtsimError(f"Line {start} of {name} has a stray quotation mark.") from error

    def rank_delimiter(delimiter: str) -> tuple[int, int]:
        rows = []
        with suppress(ArtsimError):
            for cells in islice(split_rows(delimiter), MAX_HEADER_ROW):
                rows.append(cells)
        score, is_split = max(((score_header(r), len(r) > 1) for r in rows), default=(0, False))
        return score, sum(len(cells) > 1 for cells in rows) if is_split else 0

    return list(split_rows(max(_DELIMITERS, key=rank_delimiter)))


def _check_size(name: str, size: int) -> None:
    if size > MAX_TABLE_MEGABYTES * 1_000_000:
        raise ArtsimError(f"{name} is larger than the limit of {MAX_TABLE_MEGABYTES} MB a table.")
