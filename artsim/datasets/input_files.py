"""List the files that a data set is read from, so that no output overwrites them."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from artsim.datasets.reading import DataSelection, read_data
from artsim.datasets.tables import is_image_table, is_pair_table, normalize_columns
from artsim.runtime.errors import ArtsimError
from artsim.runtime.tables import read_table


def iter_input_files(data: str) -> Iterator[Path]:
    """Yield the path `data`, its tables and its images. A published data set's name yields none."""
    if not (path := Path(DataSelection(data).data)).exists():
        return
    yield path
    directory = path if path.is_dir() else path.parent
    for table_path in [*directory.glob("*.csv"), *directory.glob("*/*.csv")]:
        with suppress(ArtsimError):  # not a table of the data set
            rows = normalize_columns(read_table(table_path, []))
            if is_pair_table(rows) or is_image_table(rows):
                yield table_path
    yield from (item.path for item in read_data(path).items)
