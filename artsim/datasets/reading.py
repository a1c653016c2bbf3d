"""Load a data set from a path or a published name, and assign its splits."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from artsim.datasets.class_directories import read_class_directories
from artsim.datasets.example import EXAMPLE, get_example_directory
from artsim.datasets.published import PUBLISHED_DATASETS, fetch_published_dataset
from artsim.datasets.records import DataSet
from artsim.datasets.splits import (
    GIVEN,
    assign_families,
    parse_split_percentages,
    select_subset,
    split_data,
)
from artsim.datasets.tables import (
    Row,
    is_image_table,
    is_pair_table,
    normalize_columns,
    read_tables,
)
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import unquote_path
from artsim.runtime.progress import Progress, ignore_progress
from artsim.runtime.tables import read_table


@dataclass(frozen=True)
class DataSelection:
    data: str  # a directory, a table, or the name of a published data set
    split: str = GIVEN
    subset: int = 0  # maximum number of works, each with its derivatives; 0 keeps all
    seed: int = 0

    def __post_init__(self) -> None:
        if self.subset < 0:
            raise ArtsimError(f"subset must be at least 0, got {self.subset}.")
        if not 0 <= self.seed < 2**32:
            raise ArtsimError(f"seed must be from 0 to {2**32 - 1}, got {self.seed}.")
        if self.split != GIVEN:
            parse_split_percentages(self.split)
        object.__setattr__(self, "data", _resolve_data_location(self.data))


def _resolve_data_location(text: str) -> str:
    """Return a known name, or an absolute path: a job may resume in another working directory."""
    text = unquote_path(text)
    if not text:
        raise ArtsimError(
            f"Name a data set: a directory, a CSV file, a published data set or {EXAMPLE!r}."
        )
    path = Path(os.path.expanduser(text))
    if os.path.exists(path):
        return str(path.resolve())
    for name in (EXAMPLE, *PUBLISHED_DATASETS):
        if text.lower() in (name.lower(), Path(name).name.lower()):
            return name
    raise ArtsimError(f"There is no data set at {path.absolute()}. Give a directory or a CSV file.")


def load_data(selection: DataSelection, progress: Progress = ignore_progress) -> DataSet:
    progress(0, 0, "Reading the data set")
    if selection.data in PUBLISHED_DATASETS:
        data = read_data(fetch_published_dataset(selection.data, progress))
    else:
        data = read_data(
            get_example_directory() if selection.data == EXAMPLE else Path(selection.data)
        )
    return split_data(
        select_subset(data, selection.subset, selection.seed), selection.split, selection.seed
    )


def read_data(path: Path) -> DataSet:
    """Read all items and assign their families. `split` is set only if the data specify it."""
    path = path.resolve()
    root = path if path.is_dir() else path.parent
    tables = _read_directory_tables(path) if path.is_dir() else _read_table_file(path)
    data = read_tables(root, tables) if tables else DataSet("", read_class_directories(root), [])
    if not data.items:
        raise ArtsimError(f"There are no images in {path}.")
    return assign_families(replace(data, name=root.name))


def _read_table_file(path: Path) -> dict[Path, list[Row]]:
    rows = _read_rows(path)
    if not is_pair_table(rows) and not is_image_table(rows):
        raise ArtsimError(
            f'{path.name} needs rows with a file column, or with "original" and "derived" columns.'
        )
    # A pair table holds no image metadata, so read the sibling image table too.
    image_table = path.with_name("pictures.csv")
    return {path: rows} | (
        {image_table: _read_rows(image_table)}
        if is_pair_table(rows) and image_table.exists()
        else {}
    )


def _read_directory_tables(directory: Path) -> dict[Path, list[Row]]:
    """Search one level down too, because the first paper's data sets are sibling directories."""
    paths = sorted([*directory.glob("[!.]*.csv"), *directory.glob("[!.]*/[!.]*.csv")])
    tables = {path: _read_rows(path) for path in paths}
    return {p: rows for p, rows in tables.items() if is_pair_table(rows) or is_image_table(rows)}


def _read_rows(path: Path) -> list[Row]:
    return normalize_columns(read_table(path, []))
