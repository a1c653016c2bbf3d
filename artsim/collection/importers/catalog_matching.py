"""Match the rows of catalogs to images: files that are being added, or works of a collection."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Generic, TypeVar
from urllib.parse import unquote

from artsim.collection.artists import tokenize_text
from artsim.collection.importers.catalog import Catalog, CatalogRow
from artsim.collection.importers.catalog_references import (
    has_image_suffix,
    is_url,
    list_url_paths,
    split_references,
)
from artsim.collection.importers.files import sanitize_relative_path
from artsim.collection.report import IgnoredItem, SkippedItem
from artsim.runtime.errors import ArtsimError
from artsim.runtime.formatting import format_count

Key = TypeVar("Key", bound=Hashable)

_INVENTORY_RANK = 1000  # less exact than any path
_MAX_PATH_DEPTH = 30


class ImageIndex(Generic[Key]):
    """Finds paths that differ in case, leading directories, extension or leading zeros."""

    def __init__(self, images: Iterable[tuple[Key, PurePosixPath]]) -> None:
        self.paths = {key: path for key, path in images if path.name}
        self._by_path: dict[tuple[str, ...], list[Key]] = defaultdict(list)
        self._by_subpath: dict[tuple[str, ...], list[Key]] = defaultdict(list)
        self._by_number: dict[str, list[Key]] = defaultdict(list)  # a stem without leading zeros
        self._by_stem: dict[str, list[Key]] = defaultdict(list)
        self._by_inventory_number: dict[str, dict[Key, None]] = defaultdict(dict)
        for key, path in self.paths.items():
            for parts in dict.fromkeys(map(_normalize_path, (path, path.with_suffix("")))):
                self._by_path[parts].append(key)
                for start in range(1, len(parts)):
                    self._by_subpath[parts[start:]].append(key)
            self._by_stem[_normalize_inventory_number(path.stem)].append(key)
            if path.stem.isdecimal():
                self._by_number[path.stem.lstrip("0")].append(key)

    def register_inventory_number(self, key: Key, number: str) -> None:
        if normalized_number := _normalize_inventory_number(number):
            self._by_inventory_number[normalized_number][key] = None

    def find_inventory_number(self, number: str) -> list[Key]:
        """Return the images that are known by `number`, or else those that are named after it."""
        if not (number := _normalize_inventory_number(number)):
            return []
        return list(self._by_inventory_number.get(number) or self._by_stem.get(number) or [])

    def find_path(self, raw_path: str, directory: PurePosixPath) -> tuple[Key, int] | None:
        """Return the image at `raw_path`, and the rank of the match: 0 is the most exact."""
        path = sanitize_relative_path(raw_path)
        if not (parts := _normalize_path(path)):
            return None
        candidates_by_rank = [
            self._by_path.get(_normalize_path(directory) + parts),
            self._by_path.get(parts),
            self._by_subpath.get(parts),
            *(
                self._by_path.get(parts[start:])
                for start in range(1, min(len(parts), _MAX_PATH_DEPTH))
            ),
            self._by_number.get(raw_path.lstrip("0")) if raw_path.isdecimal() else None,
        ]
        for rank, candidates in enumerate(candidates_by_rank):
            if not candidates:
                continue
            matches = [key for key in candidates if self.paths[key].name == path.name] or candidates
            if len(matches) > 1:
                raise ArtsimError(
                    f"The catalogue row matches both {self.paths[matches[0]]} and "
                    f"{self.paths[matches[1]]}. Include the directory and the file extension."
                )
            return matches[0], rank
        return None


@dataclass
class CatalogMatch(Generic[Key]):
    rows: dict[Key, list[CatalogRow]] = field(default_factory=dict)  # in order of precedence
    skipped: list[SkippedItem] = field(default_factory=list)
    remote_rows: list[CatalogRow] = field(default_factory=list)  # their images are only at URLs


class CatalogMatcher(Generic[Key]):
    """`resolve_path` returns the image at an exact path, which need not be in `index`."""

    def __init__(
        self, index: ImageIndex[Key], resolve_path: Callable[[str], Key | None] = lambda _: None
    ) -> None:
        self._index, self._resolve_path = index, resolve_path

    def match_sheets(self, catalogs: Sequence[Catalog]) -> CatalogMatch[Key]:
        """Match the tables of one file. A sheet without any match, such as a cover, is ignored."""
        ordered_catalogs = sorted(catalogs, key=lambda catalog: not catalog.has_target("file"))
        visible_catalogs = (catalog for catalog in ordered_catalogs if not catalog.sheet.is_hidden)
        matches = {catalog: self._match_rows(catalog) for catalog in visible_catalogs}
        has_match = any(match.rows or match.remote_rows for match in matches.values())
        result: CatalogMatch[Key] = CatalogMatch()
        for catalog in ordered_catalogs:
            if not (match := matches.get(catalog)):
                result.skipped.append(IgnoredItem(catalog.name, "The sheet is hidden."))
            elif has_match and not (match.rows or match.remote_rows):
                result.skipped.append(IgnoredItem(catalog.name, "No row matches a picture."))
            else:
                for key, rows in match.rows.items():
                    result.rows.setdefault(key, []).extend(rows)
                result.skipped += match.skipped
                result.remote_rows += match.remote_rows
        return result

    def _match_rows(self, catalog: Catalog) -> CatalogMatch[Key]:
        """Assign to each image the row that matches it most exactly."""
        result: CatalogMatch[Key] = CatalogMatch()
        candidates, unmatched_count = [], 0
        for row in catalog.rows:
            found, failures = self._find_images(row, catalog.path.parent)
            if not found:
                keys = self._index.find_inventory_number(row.get_cell("inventory_number"))
                found = dict.fromkeys(keys, _INVENTORY_RANK)
                failures = [] if found else failures
            candidates += [(rank, key, row) for key, rank in found.items()]
            if not found and list_remote_urls(row):
                result.remote_rows.append(row)
            elif found or failures:
                result.skipped += failures
            elif catalog.has_target("file"):
                message = "The catalogue row has an empty file column."
                result.skipped.append(IgnoredItem(row.label, message))
            else:
                unmatched_count += 1
        for rank, key, row in sorted(candidates, key=lambda candidate: candidate[0]):
            if result.rows.setdefault(key, [row])[0].cells != row.cells:
                item_type = IgnoredItem if rank == _INVENTORY_RANK else SkippedItem
                name = self._index.paths.get(key, row.label)
                result.skipped.append(item_type(row.label, f"Another row matches {name}."))
        for key, (row,) in result.rows.items():
            self._index.register_inventory_number(key, row.get_cell("inventory_number"))
        if unmatched_count:
            message = f"No picture matches {format_count(unmatched_count, 'row')}."
            result.skipped.append(IgnoredItem(catalog.name, message))
        return result

    def _find_images(
        self, row: CatalogRow, directory: PurePosixPath
    ) -> tuple[dict[Key, int], list[SkippedItem]]:
        """Return the rank of each image that `row` names, and the names that were not found."""
        found: dict[Key, int] = {}
        failures = []
        for cell in row.list_cells("file"):
            references = split_references(cell)
            if len(references) > 1 and self._is_file_name(cell, references, directory):
                references = [cell]
            for reference in references:
                try:
                    if match := self._find_reference(reference, directory):
                        found.setdefault(*match)
                    elif not is_url(reference):
                        raise ArtsimError("The catalogue lists this file, but it was not found.")
                except ArtsimError as error:
                    failures.append(SkippedItem(reference, str(error)))
        if found:  # a hyperlink's text, or a second path of the same image, is not a missing view
            names = {self._index.paths[key].name for key in found if key in self._index.paths}
            has_one_cell = len(row.list_cells("file")) == 1
            failures = [
                item
                for item in failures
                if has_one_cell
                or (
                    has_image_suffix(item.file)
                    and sanitize_relative_path(item.file).name not in names
                )
            ]
        return found, failures

    def _is_file_name(self, cell: str, references: list[str], directory: PurePosixPath) -> bool:
        """A name may contain a separator. A list of paths would match by its last path's end."""
        if any("/" in reference or "\\" in reference for reference in references[1:]):
            return self._resolve_path(cell) is not None
        try:
            return self._find_reference(cell, directory) is not None
        except ArtsimError:
            return True

    def _find_reference(self, reference: str, directory: PurePosixPath) -> tuple[Key, int] | None:
        if is_url(reference):
            paths = list_url_paths(reference)
        else:  # a hyperlink to a local file is percent-encoded
            paths = list(dict.fromkeys([reference, unquote(reference).removeprefix("file:///")]))
            for path in paths:
                if (key := self._resolve_path(path)) is not None:
                    return key, -1
        for index, path in enumerate(paths):
            if match := self._index.find_path(path, directory):
                return match[0], match[1] + index * (_MAX_PATH_DEPTH + 4)
        return None


def list_remote_urls(row: CatalogRow) -> list[str]:
    """Return the URL of each view, from the first file column that has any."""
    urls = (list(filter(is_url, split_references(cell))) for cell in row.list_cells("file"))
    return next(filter(None, urls), [])


def _normalize_path(path: PurePosixPath) -> tuple[str, ...]:
    """Return case-folded NFKC parts. macOS decomposes accents, and spreadsheets do not."""
    return tuple(unicodedata.normalize("NFKC", part).casefold() for part in path.parts)


def _normalize_inventory_number(number: str) -> str:
    return " ".join(tokenize_text(number))
