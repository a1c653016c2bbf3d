"""Describe how catalogs would be read, before anything is stored."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice

from artsim.collection.importers.catalog import Catalog
from artsim.collection.importers.catalog_columns import ColumnMapping
from artsim.collection.importers.catalog_matching import list_remote_urls
from artsim.collection.importers.catalog_updates import list_source_paths
from artsim.collection.importers.local import SourceScan
from artsim.collection.records import Record, sanitize_record
from artsim.runtime.files import PathLike
from artsim.runtime.formatting import format_count

_ROW_COUNT = 5
_MAX_TABLE_COUNT = 20  # an export may have one XML file for each object


@dataclass(frozen=True)
class TablePreview:
    name: str
    columns: dict[str, str]  # the target of each header
    examples: dict[str, str]  # the first non-empty cell under each header
    records: list[Record]  # of the first rows


@dataclass(frozen=True)
class CatalogPreview:
    tables: list[TablePreview]
    image_count: int
    described_count: int  # the images that a row matches
    remote_count: int  # the images that rows name only by URL
    problems: list[str]  # any of these would stop an add

    @property
    def message(self) -> str:
        pictures = format_count(self.image_count, "picture")
        parts = [f"The catalogue describes {self.described_count:,} of {pictures}."]
        if not self.image_count:
            parts = ["No picture came with the catalogue."]
        if self.remote_count:
            parts.append(f"It gives only a URL for {format_count(self.remote_count, 'picture')}.")
        return " ".join(parts)


def preview_catalog(
    sources: PathLike | Iterable[PathLike], *, columns: ColumnMapping | None = None
) -> CatalogPreview:
    """Return how `add_to_collection` would read the catalogues in `sources`."""
    with ExitStack() as open_files:
        scan = SourceScan(list_source_paths(sources), open_files, columns)
    tables = chain(*map(_select_sheets, scan.catalogs), scan.other_tables)
    return CatalogPreview(
        [_preview_table(table) for table in islice(tables, _MAX_TABLE_COUNT)],
        len(scan.images),
        len(scan.rows),
        sum(len(list_remote_urls(row)) for row in scan.remote_rows),
        scan.problems,
    )


def _select_sheets(tables: list[Catalog]) -> list[Catalog]:
    """Return the visible sheets, those with the most recognized columns first."""
    visible_tables = (table for table in tables if not table.sheet.is_hidden)
    return sorted(visible_tables, key=lambda table: -len(set(table.mapping.values()) - {"keep"}))


def _preview_table(table: Catalog) -> TablePreview:
    return TablePreview(
        table.name,
        {header: table.mapping[header] for header in table.headers},
        {h: next(filter(None, (row.cells[h] for row in table.rows)), "") for h in table.headers},
        [
            sanitize_record(row.update_record(Record(file=row.get_cell("file"))))
            for row in table.rows[:_ROW_COUNT]
        ],
    )
