"""Convert directories, zip archives, images and catalogs to entries, without storing anything."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath

from artsim.collection.importers.catalog import (
    CATALOG_SUFFIXES,
    Catalog,
    CatalogRow,
    parse_catalogs,
)
from artsim.collection.importers.catalog_columns import ColumnMapping, validate_overrides
from artsim.collection.importers.catalog_matching import CatalogMatch, CatalogMatcher, ImageIndex
from artsim.collection.importers.catalog_xml import UnknownXmlError
from artsim.collection.importers.filename_parsing import infer_records
from artsim.collection.importers.files import (
    SourceFile,
    list_directory_files,
    list_zip_files,
    sanitize_relative_path,
)
from artsim.collection.records import Entry, Record
from artsim.collection.report import IgnoredItem, SkippedItem
from artsim.images.formats import SUFFIXES
from artsim.runtime.errors import ArtsimError
from artsim.runtime.tables import read_table_bytes


class SourceScan:
    """The images and catalogs in `sources`. A zip's are readable until `exit_stack` closes."""

    def __init__(
        self, sources: Sequence[Path], exit_stack: ExitStack, columns: ColumnMapping | None = None
    ) -> None:
        self.images: list[SourceFile] = []
        self.rows: dict[SourceFile, list[CatalogRow]] = {}  # in order of precedence
        self.remote_rows: list[CatalogRow] = []  # those whose images are only at URLs
        self.catalogs: list[list[Catalog]] = []  # the tables of each catalog file
        self.other_tables: list[Catalog] = []  # those with no recognized column
        self.problems: list[str] = []  # catalogs that match no image for lack of a file column
        self.skipped: list[SkippedItem] = []
        self._overrides = columns or {}
        self._scan_sources(sources, exit_stack)
        tables = chain(*self.catalogs, self.other_tables)
        validate_overrides(
            self._overrides, (header for table in tables for header in table.headers)
        )

    def list_entries(self, artist: str = "", *, is_temporary: bool = False) -> list[Entry]:
        """A catalog's values take precedence, then embedded ones, `artist`, and then the paths'.

        Raises `ArtsimError` for a catalog that cannot be used, which would leave wrong records.
        """
        if self.problems:
            raise ArtsimError(self.problems[0])
        # Only the first of two identical files is stored, so sort those with a catalog row first.
        images = sorted(self.images, key=lambda image: image not in self.rows)
        entries = []
        for image, record in zip(images, infer_records([i.name for i in images]), strict=True):
            rows = self.rows.get(image, [])
            record = _clear_cataloged_fields(record, rows)
            entries.append(
                Entry(
                    apply_rows(rows, replace(record, artist=artist or record.artist)),
                    image.source,
                    partial(apply_rows, rows),
                    is_temporary or not isinstance(image.source, Path),
                )
            )
        return entries

    def _scan_sources(self, sources: Sequence[Path], exit_stack: ExitStack) -> None:
        catalog_paths = [
            path
            for path in sources
            if path.suffix.lower() in (*CATALOG_SUFFIXES, ".xls") and not path.is_dir()
        ]
        for path in sources:
            if not path.exists():
                raise ArtsimError(f"There is no file or directory {path}.")
            if path.is_dir():
                self._add_files(list_directory_files(path, self._record_directory_error))
            elif path.suffix.lower() == ".zip":
                sidecar_paths = [] if catalog_paths else map(path.with_suffix, CATALOG_SUFFIXES)
                sidecars = [_wrap_path(sidecar) for sidecar in sidecar_paths if sidecar.is_file()]
                self._add_files(sidecars + list_zip_files(path, exit_stack))
            elif path not in catalog_paths:
                self.images.append(_wrap_path(path))
        index = _create_index(self.images) if self.images and catalog_paths else None
        for path in catalog_paths:
            self._add_catalog(path, index)

    def _record_directory_error(self, error: OSError) -> None:
        self.skipped.append(SkippedItem(Path(error.filename).name, f"{error.strerror}."))

    def _add_files(self, files: list[SourceFile]) -> None:
        """Add the files of a directory or archive. A catalog in `files` matches only `files`."""
        images = list(filter(_is_image, files))
        self.images += images
        matcher = None
        for file in files:
            if (suffix := file.name.suffix.lower()) in CATALOG_SUFFIXES:
                if tables := self._read_contained_catalog(file):
                    matcher = matcher or CatalogMatcher(_create_index(images))
                    self._include_match(tables, matcher.match_sheets(tables))
            elif suffix == ".zip":
                self.skipped.append(IgnoredItem(str(file.name), "Add this zip separately."))
            elif suffix in (".xls", ".ods", ".numbers"):
                message = "If this is the catalogue, save it as .xlsx and apply it."
                self.skipped.append(IgnoredItem(str(file.name), message))
            elif not _is_image(file):
                self.skipped.append(IgnoredItem(str(file.name), "Not an image file extension."))

    def _read_contained_catalog(self, file: SourceFile) -> list[Catalog]:
        try:
            tables = parse_catalogs(file.name, file.read_bytes(), self._overrides)
        except UnknownXmlError as error:
            self.skipped.append(IgnoredItem(str(file.name), str(error)))
            return []
        fields = ("artist", "title", "inventory_number")
        if any(table.has_file_header or table.has_target(*fields) for table in tables):
            return tables
        self.other_tables += tables
        self.skipped.append(IgnoredItem(str(file.name), _describe_missing_file_column(tables)))
        return []

    def _add_catalog(self, path: Path, index: ImageIndex[SourceFile] | None) -> None:
        """Add a catalog whose rows name files on disk, or the other sources' images in `index`."""
        if not index:
            siblings = filter(_is_image, map(_wrap_path, path.parent.iterdir()))
            index = _create_index(list(siblings))
        images_by_path = {
            os.path.abspath(image.source): image
            for image in [*index.paths, *self.images]
            if isinstance(image.source, Path)
        }

        def resolve_path(raw_path: str) -> SourceFile | None:
            raw_path = raw_path.replace("\\", "/")
            absolute_path = os.path.abspath(path.parent / raw_path)
            if absolute_path not in images_by_path and os.path.isfile(absolute_path):
                name = sanitize_relative_path(
                    Path(raw_path).name if os.path.isabs(raw_path) else raw_path
                )
                images_by_path[absolute_path] = SourceFile(name, Path(absolute_path))
            return images_by_path.get(absolute_path)

        tables = parse_catalogs(PurePosixPath(path.name), read_table_bytes(path), self._overrides)
        match, known_images = (
            CatalogMatcher(index, resolve_path).match_sheets(tables),
            set(self.images),
        )
        self.images += [image for image in match.rows if image not in known_images]
        self._include_match(tables, match, is_required=True)

    def _include_match(
        self, tables: list[Catalog], match: CatalogMatch[SourceFile], is_required: bool = False
    ) -> None:
        self.catalogs.append(tables)
        for image, rows in match.rows.items():  # a later catalog takes precedence
            self.rows[image] = rows + self.rows.get(image, [])
        self.remote_rows += match.remote_rows
        self.skipped += match.skipped
        is_required |= any(table.has_target("artist", "title") for table in tables)
        if is_required and not match.rows and not any(t.has_target("file") for t in tables):
            self.problems.append(_describe_missing_file_column(tables))


def apply_rows(rows: Sequence[CatalogRow], record: Record) -> Record:
    """Return `record` with the non-empty cells of `rows`, of which the first takes precedence."""
    for row in reversed(rows):
        record = row.update_record(record)
    return record


def _clear_cataloged_fields(record: Record, rows: Sequence[CatalogRow]) -> Record:
    """Erase the inferred fields for which `rows` have a column, even an empty one."""
    targets = {target for row in rows for target in row.mapping.values()}
    return replace(record, **dict.fromkeys(targets & {"artist", "title", "year"}, ""))  # type: ignore[arg-type]


def _describe_missing_file_column(tables: Sequence[Catalog]) -> str:
    table = max(tables, key=lambda table: len(table.headers))
    if not table.headers:
        return f"{table.path} needs a header row with file; it is empty."
    return (
        f"{table.path} needs a header row with file; its columns are "
        f"{', '.join(table.headers)[:200]}. Rename the one that names the pictures, or read it "
        'as file (--column "HEADER=file").'
    )


def _create_index(images: list[SourceFile]) -> ImageIndex[SourceFile]:
    return ImageIndex((image, image.name) for image in images)


def _wrap_path(path: Path) -> SourceFile:
    return SourceFile(PurePosixPath(path.name), path)


def _is_image(file: SourceFile) -> bool:
    return file.name.suffix.lower() in SUFFIXES
