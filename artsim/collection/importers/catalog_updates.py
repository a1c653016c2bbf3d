"""Apply catalogs to the works that a collection already has, and export its own catalog."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from artsim.collection.importers.catalog import Catalog, CatalogRow
from artsim.collection.importers.catalog_columns import KEPT_SUFFIX, ColumnMapping, map_columns
from artsim.collection.importers.catalog_matching import CatalogMatcher, ImageIndex
from artsim.collection.importers.files import sanitize_relative_path
from artsim.collection.importers.local import SourceScan, apply_rows
from artsim.collection.records import RECORD_FIELDS, Work, list_changed_values
from artsim.collection.report import IgnoredItem, SkippedItem
from artsim.collection.starter import open_collection
from artsim.collection.store import update_work
from artsim.images.loader import compute_sha256
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import PathLike
from artsim.runtime.formatting import format_count
from artsim.runtime.overwrite import check_output_paths
from artsim.runtime.progress import Progress, ignore_progress
from artsim.runtime.tables import write_table


@dataclass(frozen=True)
class RecordChange:
    id: int
    file: str
    field: str  # a record field, or the header of another column
    old: str
    new: str


@dataclass
class CatalogUpdate:
    changed_count: int = 0  # works
    unchanged_count: int = 0  # works that a row matches and agrees with
    changes: list[RecordChange] = field(default_factory=list)
    skipped: list[SkippedItem] = field(default_factory=list)

    def format_summary(self, is_applied: bool) -> str:
        counts = Counter(change.field.replace("_", " ") for change in self.changes).most_common()
        details = (
            f" ({', '.join(f'{name}: {count:,}' for name, count in counts)})" if counts else ""
        )
        verb = "Changed" if is_applied else "The catalogue changes"
        parts = [f"{verb} {format_count(self.changed_count, 'work')}{details}."]
        if self.unchanged_count:
            parts.append(f"{self.unchanged_count:,} already as in the catalogue.")
        if self.skipped:
            parts.append(f"Skipped {len(self.skipped):,}.")
        return " ".join(parts)


def apply_catalog(
    name: str,
    sources: PathLike | Iterable[PathLike],
    *,
    columns: ColumnMapping | None = None,
    dry_run: bool = False,
    progress: Progress = ignore_progress,
) -> CatalogUpdate:
    """Update the records of the works that catalogues describe, in one transaction. Adds no work.

    A row finds its work by SHA-256 if `sources` include its picture, or else by file name or
    inventory number. An empty cell erases nothing. `columns` is as in `add_to_collection`.
    """
    collection = open_collection(name, progress)
    progress(0, 0, "Reading the catalogue")
    with ExitStack() as open_files:
        scan = SourceScan(list_source_paths(sources), open_files, columns)
        if not scan.catalogs:
            raise ArtsimError("Found no catalogue (CSV, xlsx, LIDO or Adlib XML) to apply.")
        hashes = _hash_matched_images(scan, progress)
    works = collection.get_works(collection.list_ids())
    rows_by_id, skipped = _match_works(scan.catalogs, hashes, works)
    if scan.problems and not rows_by_id:
        raise ArtsimError(scan.problems[0])
    update = CatalogUpdate(skipped=skipped)
    # Read the works again under the write lock, so that a concurrent edit is not lost.
    with collection.begin_transaction(write=not dry_run) as database:
        for work in collection.get_works(sorted(rows_by_id)):
            record = apply_rows(rows_by_id[work.id], work)
            if not (values := list_changed_values(work, record)):
                update.unchanged_count += 1
                continue
            update.changed_count += 1
            update.changes += [RecordChange(work.id, work.file, *value) for value in values]
            if not dry_run:
                update_work(database, work.id, record)
    return update


def export_catalog(name: str, path: PathLike) -> Path:
    """Write every record to a CSV, which `apply_catalog` can read back after it is edited."""
    collection, path = open_collection(name), Path(path).expanduser().absolute()
    if path.suffix.lower() != ".csv":
        path = path.with_name(f"{path.name}.csv")
    works, fields = collection.get_works(collection.list_ids()), [*RECORD_FIELDS, "sha256"]
    headers = list(dict.fromkeys(header for work in works for header in work.columns))
    # A column that would be read back as a field, or as a qualifier, gets a suffix.
    labels = {h: h if map_columns([h])[h] == "keep" else h + KEPT_SUFFIX for h in headers}
    rows = (
        {name: getattr(work, name) for name in fields}
        | {labels[header]: cell for header, cell in work.columns.items()}
        for work in works
    )
    check_output_paths([path], [collection.path])
    write_table(path, [*fields, *labels.values()], rows)
    return path


def list_source_paths(sources: PathLike | Iterable[PathLike]) -> list[Path]:
    source_paths = [sources] if isinstance(sources, str | os.PathLike) else sources
    return [Path(source).expanduser() for source in source_paths]


def _hash_matched_images(scan: SourceScan, progress: Progress) -> dict[CatalogRow, list[str]]:
    hashes = defaultdict(list)
    for index, (image, rows) in enumerate(scan.rows.items()):
        progress(index, len(scan.rows), "Identifying the pictures")
        with suppress(ArtsimError):  # the rows of an unreadable file are matched by name
            sha256 = compute_sha256(
                image.source if isinstance(image.source, Path) else image.source()
            )
            for row in rows:
                hashes[row].append(sha256)
    return hashes


def _match_works(
    catalog_files: list[list[Catalog]], hashes: dict[CatalogRow, list[str]], works: list[Work]
) -> tuple[dict[int, list[CatalogRow]], list[SkippedItem]]:
    """Return the rows of each work id, in order of precedence, and the rows that match no work."""
    ids_by_hash = {work.sha256: work.id for work in works}
    index = ImageIndex((work.id, sanitize_relative_path(work.file)) for work in works)
    for work in works:
        index.register_inventory_number(work.id, work.inventory_number)
    rows_by_id: dict[int, list[CatalogRow]] = defaultdict(list)
    skipped: list[SkippedItem] = []
    message = "The collection has no work with this picture."
    for tables in reversed(catalog_files):
        unhashed_tables = []
        for table in tables:
            unhashed_rows = []
            for row in table.rows:
                cell = row.get_cell("sha256").lower()
                row_hashes = [cell] if cell in ids_by_hash else hashes.get(row, [])
                if not row_hashes:
                    unhashed_rows.append(row)
                elif ids := [ids_by_hash[sha256] for sha256 in row_hashes if sha256 in ids_by_hash]:
                    for id in ids:
                        rows_by_id[id].append(row)
                else:
                    skipped.append(SkippedItem(row.label, message))
            if unhashed_rows:
                unhashed_tables.append(replace(table, rows=unhashed_rows))
        has_hashed_rows = any(row in hashes for table in tables for row in table.rows)
        match = CatalogMatcher(index).match_sheets(unhashed_tables)
        for id, rows in match.rows.items():
            rows_by_id[id] += rows
        is_secondary = has_hashed_rows and len(tables) > 1  # such as the rows of a cover sheet
        skipped += [IgnoredItem(s.file, s.error) if is_secondary else s for s in match.skipped]
        skipped += [IgnoredItem(row.label, message) for row in match.remote_rows]
    return rows_by_id, skipped
