"""Read tables of images and of pairs, in artsim's columns or the first paper's."""

import os
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from artsim.datasets.class_directories import SPLIT_NAMES
from artsim.datasets.records import DataSet, Item, Pair
from artsim.images.directories import list_image_files
from artsim.runtime.errors import ArtsimError

Row = dict[str, str]

_PUBLISHED_COLUMN_ALIASES = {
    "file_name": "file",
    "filename": "file",
    "painting_name": "title",
    "description": "caption",
    "phash": "work",
    "class": "genre",
    "label": "genre",
    "original_image": "original",
    "generated_image": "derived",
}
_ITEM_COLUMNS = [column.name for column in fields(Item) if column.name not in ("path", "split")]
_ROLES = ("painting", "generated", "pair_only")


def normalize_columns(rows: list[Row]) -> list[Row]:
    renamed = [
        {_PUBLISHED_COLUMN_ALIASES.get(k, k): v for k, v in row.items()} | row for row in rows
    ]
    if rows and "generated_image" in rows[0]:  # one of the published tables omits the original
        for row in renamed:
            row.setdefault("original", row["derived"].replace("_generated", ""))
    return renamed


def is_pair_table(rows: list[Row]) -> bool:
    return bool(rows) and {"original", "derived"} <= rows[0].keys()


def is_image_table(rows: list[Row]) -> bool:
    return bool(rows) and "file" in rows[0]


def read_tables(root: Path, tables: dict[Path, list[Row]]) -> DataSet:
    """In the first paper's tables, skip rows whose file is missing: users may hold a subset."""
    resolver = _FileResolver(root)
    items: dict[Path, Item] = {}
    pair_kinds: dict[tuple[Path, Path], str] = {}
    for table, rows in sorted(tables.items(), key=lambda entry: is_pair_table(entry[1])):
        for row in rows:
            is_published = "phash" in row or "generated_image" in row
            if not is_pair_table(rows):
                if path := resolver.resolve_path(table, row["file"], is_published):
                    items[path] = _parse_item(path, row, table)
                continue
            original_path, derived_path = (
                resolver.resolve_path(table, row[c], is_published) for c in ("original", "derived")
            )
            if not (original_path and derived_path):
                continue
            shared = {key: row.get(key, "") for key in ("genre", "caption", "split")}
            if is_published:  # the published data have one directory per genre
                shared["genre"] = shared["genre"] or derived_path.parent.name
            original = _merge_items(
                items.get(original_path), _parse_item(original_path, shared, table)
            )
            implied = shared | {"genre": original.genre, "role": "pair_only"}
            if is_published:
                implied |= {"role": "generated", "imitates": original.artist}
                implied["generator"] = row.get("engine", "")
            derived = _merge_items(
                items.get(derived_path), _parse_item(derived_path, implied, table)
            )
            items[original_path], items[derived_path] = original, derived
            pair_kinds[original_path, derived_path] = row.get("kind") or "generated" * is_published
    # A derived item inherits the fields that it lacks from its original.
    for original_path, derived_path in pair_kinds:
        items[derived_path] = _merge_items(items[derived_path], items[original_path])
    pairs = [
        Pair(items[original_path], items[derived_path], kind)
        for (original_path, derived_path), kind in pair_kinds.items()
    ]
    return DataSet(root.name, list(items.values()), pairs)


def _parse_item(path: Path, row: Row, table: Path) -> Item:
    values = {column: row[column] for column in _ITEM_COLUMNS if row.get(column)}
    is_generated = "generator" in values or "imitates" in values
    values["role"] = values.get("role", "generated" if is_generated else "painting").lower()
    split = row.get("split", "").lower()
    if values["role"] not in _ROLES:
        raise ArtsimError(
            f"{table.name}: the role {row['role']!r} is not one of {', '.join(_ROLES)}."
        )
    if split and split not in SPLIT_NAMES:
        raise ArtsimError(f"{table.name}: the split {split!r} is not one of train, val, test.")
    return Item(path=path, split=SPLIT_NAMES.get(split, ""), **values)


def _merge_items(listed: Item | None, implied: Item) -> Item:
    """Prefer `listed` (from an image table), and fill its empty fields from `implied`."""
    if not listed:
        return implied
    missing_fields = [name for name in ("genre", "caption", "split") if not getattr(listed, name)]
    return replace(listed, **{name: getattr(implied, name) for name in missing_fields})


class _FileResolver:
    def __init__(self, root: Path) -> None:
        self._root = root

    def resolve_path(self, table: Path, name: str, is_published: bool) -> Path | None:
        """The first paper's paths point into a sibling data set, or to its authors' disk."""
        relative = PurePosixPath(name.replace("\\", "/"))
        if (path := table.parent / relative).is_file():
            return Path(os.path.normpath(path))
        if not is_published:
            raise ArtsimError(f"{table.name} lists {name!r}, which is not in {table.parent}.")
        paths = self._paths_by_suffix
        return paths.get(relative.parts[-2:]) or paths.get(relative.parts[-1:])

    @cached_property
    def _paths_by_suffix(self) -> dict[tuple[str, ...], Path]:
        return {path.parts[-n:]: path for path in list_image_files(self._root) for n in (1, 2)}
