"""Read a catalog from a CSV, a workbook or an XML export, and build records from its rows."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath

from artsim.collection.attribution import (
    has_qualifier,
    is_unqualified,
    qualify_artist,
    strip_biography,
)
from artsim.collection.importers.catalog_columns import (
    KEPT_SUFFIX,
    LINK_SUFFIX,
    ColumnMapping,
    has_file_header,
    map_columns,
    score_header,
)
from artsim.collection.importers.catalog_references import has_image_suffix, is_url
from artsim.collection.importers.catalog_xml import parse_xml_records
from artsim.collection.records import EDITABLE_FIELDS, Record
from artsim.runtime.tables import (
    MAX_HEADER_ROW,
    TABLE_SUFFIXES,
    iter_data_rows,
    parse_sheets,
    unescape_cell,
)
from artsim.runtime.workbooks import Sheet

CATALOG_SUFFIXES = (*TABLE_SUFFIXES, ".xml")
_NULL_CELLS = {
    "NULL",
    "null",
    "Null",
    "(null)",
    "\\N",
    "#N/A",
    "N/A",
    "n/a",
    "NA",
    "<NA>",
    "NaN",
    "nan",
}


@dataclass(frozen=True, eq=False)
class CatalogRow:
    mapping: ColumnMapping
    cells: dict[str, str]  # by header

    def list_cells(self, *targets: str) -> list[str]:
        """Return the non-empty cells of the columns that are read as one of `targets`."""
        headers = (header for header, target in self.mapping.items() if target in targets)
        return [cell for header in headers if (cell := self.cells[header])]

    def get_cell(self, target: str) -> str:
        return next(iter(self.list_cells(target)), "")

    @property
    def label(self) -> str:
        cells = (*map(self.get_cell, ("file", "inventory_number", "title")), *self.cells.values())
        return next(filter(None, cells), "")[:300]

    def update_record(self, record: Record) -> Record:
        """Return `record` with this row's non-empty cells.

        A cell whose text no field contains is kept in `columns`.
        """
        values = {field: value for field in EDITABLE_FIELDS if (value := self._get_value(field))}
        artist = values.get("artist", record.artist)
        for qualifier in self._list_qualifiers():
            artist = qualify_artist(artist, qualifier)
        values["artist"] = artist
        columns, kept_cells = dict(record.columns), {}
        for header, cell in self.cells.items():
            target = self.mapping[header]
            if target in ("ignore", "sha256") or (target == "file" and not is_url(cell)):
                continue
            if cell and cell != values.get(target):
                kept_cells[header.removesuffix(KEPT_SUFFIX)] = cell
            elif cell or target in ("qualifier", "role"):
                columns.pop(header, None)  # an earlier catalog's text would contradict the field
        return replace(record, columns=columns | kept_cells, **values)

    def _get_value(self, field: str) -> str:
        cell = self.get_cell(field)
        if field == "artist":
            return strip_biography(" ".join(filter(None, [self.get_cell("forename"), cell])))
        if field == "page":  # a hyperlink's target, not its text
            return next(filter(is_url, self.list_cells(field)), cell)
        return cell

    def _list_qualifiers(self) -> list[str]:
        qualifiers = [cell for cell in self.list_cells("qualifier") if not is_unqualified(cell)]
        return qualifiers + list(filter(has_qualifier, self.list_cells("role")))


@dataclass(frozen=True, eq=False)
class Catalog:
    """One table: a CSV, a sheet of a workbook, or the records of an XML export."""

    path: PurePosixPath  # relative to the directory or archive that contains the file
    sheet: Sheet  # without its rows
    headers: list[str]
    mapping: dict[str, str]
    rows: list[CatalogRow]
    has_file_header: bool

    @property
    def name(self) -> str:
        return f"{self.path}, sheet {self.sheet.title}" if self.sheet.title else str(self.path)

    def has_target(self, *targets: str) -> bool:
        return not set(targets).isdisjoint(self.mapping.values())


def parse_catalogs(path: PurePosixPath, data: bytes, overrides: ColumnMapping) -> list[Catalog]:
    """Return the file's tables. `overrides` replaces the detected targets of some columns."""
    score_cells = partial(score_header, overrides=overrides)
    if path.suffix.lower() == ".xml":
        records = parse_xml_records(path.name, data)
        headers = list(dict.fromkeys(header for record in records for header in record))
        tables = [(Sheet([]), headers, [[r.get(h, "") for h in headers] for r in records])]
    else:
        sheets = parse_sheets(path.name, data, score_cells)
        tables = [
            (replace(sheet, rows=[], links={}), *_split_header(path.name, sheet, overrides))
            for sheet in sheets
            if any(map(any, sheet.rows)) or len(sheets) == 1
        ]
    catalogs = [_create_catalog(path, *table, overrides) for table in tables]
    if any(c.has_target("file") and c.has_target("artist", "title") for c in catalogs):
        # A further sheet without files adds columns: its "Title" may be an exhibition's.
        for catalog in (c for c in catalogs if not c.has_target("file")):
            kept = {h: "keep" for h, t in catalog.mapping.items() if t != "inventory_number"}
            catalog.mapping.update(
                map_columns(catalog.headers, (), {**overrides, **kept, **overrides})
            )
    return catalogs


def _create_catalog(
    path: PurePosixPath,
    sheet: Sheet,
    headers: list[str],
    rows: list[list[str]],
    overrides: ColumnMapping,
) -> Catalog:
    rows = [["" if cell in _NULL_CELLS else cell for cell in row] for row in rows]
    mapping = map_columns(headers, rows, overrides)
    for index in (index for index, header in enumerate(headers) if mapping[header] == "year"):
        for row in rows:  # pandas writes 1888.0 in a column that has missing values
            row[index] = re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", row[index])
    catalog_rows = [CatalogRow(mapping, dict(zip(headers, r, strict=True))) for r in rows if any(r)]
    return Catalog(path, sheet, headers, mapping, catalog_rows, has_file_header(mapping, overrides))


def _split_header(
    name: str, sheet: Sheet, overrides: ColumnMapping
) -> tuple[list[str], list[list[str]]]:
    """Return unique headers and the data rows. A column's hyperlinks become one more column."""
    candidates: list[tuple[int, int, int]] = []  # score, cell count, negated index
    for index, cells in enumerate(sheet.rows[:MAX_HEADER_ROW]):
        is_data_row = any(map(has_image_suffix, cells))
        if is_data_row and any(
            score > 1 or width >= sum(map(bool, cells)) for score, width, _ in candidates
        ):
            break
        if any(cells) and not is_data_row:
            candidates.append((score_header(cells, overrides), sum(map(bool, cells)), -index))
    header_index = -max(candidates)[2] if candidates else -1
    header_cells = (
        sheet.rows[header_index] if candidates else [""] * max(map(len, sheet.rows), default=0)
    )
    link_columns = sorted(
        {column for row, column in sheet.links if row > header_index and column < len(header_cells)}
    )
    rows = [
        cells + [sheet.links.get((index, column), "") for column in link_columns]
        for index, cells in iter_data_rows(name, sheet, header_index + 1, len(header_cells))
        if cells != header_cells  # a printed list repeats its header on each page
    ]
    headers = [
        " ".join(unescape_cell(cell).split()) or f"Column {n}"
        for n, cell in enumerate(header_cells, 1)
    ]
    headers += [headers[column] + LINK_SUFFIX for column in link_columns]
    return _number_duplicates(headers), rows


def _number_duplicates(headers: list[str]) -> list[str]:
    counts: Counter[str] = Counter()
    unique_headers: dict[str, None] = {}
    for header in headers:
        candidate = header
        while candidate in unique_headers:
            counts[header] += 1
            candidate = f"{header} ({counts[header] + 1})"
        unique_headers[candidate] = None
    return list(unique_headers)
