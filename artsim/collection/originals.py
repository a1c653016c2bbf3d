"""Locate or keep the full-size file of a work. Records and exports contain no local paths."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from artsim.collection.layout import find_collection_directory
from artsim.collection.records import Entry, Work
from artsim.collection.store import Collection
from artsim.images.formats import ImageError
from artsim.images.loader import ImageSource, compute_sha256, load_picture, open_source
from artsim.runtime.files import DocumentFormat, read_document, write_atomically, write_document
from artsim.runtime.home import get_home_directory

_SETTING_FILE_NAME = "originals.json"
_SETTING_FORMAT = DocumentFormat()


def is_keeping_originals() -> bool:
    path = get_home_directory() / _SETTING_FILE_NAME
    return not path.exists() or bool(read_document(path, _SETTING_FORMAT).get("keep"))


def set_keep_originals(enabled: bool) -> None:
    """Choose whether later adds keep the files of uploaded, zipped and fetched works."""
    write_document(get_home_directory() / _SETTING_FILE_NAME, _SETTING_FORMAT, {"keep": enabled})


def delete_kept_originals(name: str) -> float:
    """Delete the files that a collection keeps, and return their megabytes. Its works remain."""
    directory = find_collection_directory(name)
    megabytes = measure_kept_megabytes(directory)
    with suppress(FileNotFoundError):
        shutil.rmtree(directory / "originals")
    return megabytes


def get_kept_path(collection_directory: Path, sha256: str) -> Path:
    return collection_directory / "originals" / sha256


def keep_original(collection_directory: Path, sha256: str, source: ImageSource) -> None:
    if not (path := get_kept_path(collection_directory, sha256)).exists():
        path.parent.mkdir(exist_ok=True)  # fails if the collection has been deleted
        with (
            write_atomically(path) as temporary_path,
            open_source(source) as file,
            temporary_path.open("wb") as copy,
        ):
            shutil.copyfileobj(file, copy)


def measure_kept_megabytes(collection_directory: Path) -> float:
    size = 0
    with suppress(FileNotFoundError), os.scandir(collection_directory / "originals") as entries:
        for entry in entries:
            with suppress(FileNotFoundError):  # the temporary file of a concurrent add
                size += entry.stat().st_size
    return round(size / 1e6, 3)


def record_source_directories(collection: Collection, entries: Iterable[Entry]) -> None:
    """Store the directories that each `entry.record.file` is relative to."""
    directories = {
        str(entry.source.absolute().parents[entry.record.file.count("/")])
        for entry in entries
        if isinstance(entry.source, Path)
        and not entry.is_temporary
        and entry.source.as_posix().endswith(entry.record.file)
    }
    with collection.begin_transaction(write=True) as database:
        value = json.dumps(sorted(directories.union(read_source_directories(database))))
        database.execute("INSERT OR REPLACE INTO meta VALUES ('folders', ?)", [value])


def read_source_directories(database: sqlite3.Connection) -> list[str]:
    row = database.execute("SELECT value FROM meta WHERE key = 'folders'").fetchone()
    return list(json.loads(row[0])) if row else []


def find_original_file(collection: Collection, work: Work) -> Path | None:
    """Return the kept copy of `work`, or the file that it was added from, with the same SHA-256."""
    with collection.begin_transaction() as database:
        source_directories = read_source_directories(database)
    return search_original_file(collection.directory, source_directories, work)


def search_original_file(
    collection_directory: Path, source_directories: list[str], work: Work
) -> Path | None:
    source_paths = (Path(directory, work.file) for directory in source_directories)
    for path in (get_kept_path(collection_directory, work.sha256), *source_paths):
        with suppress(ImageError, OSError):
            if path.is_file() and compute_sha256(path) == work.sha256:
                return path
    return None


def record_missing_sizes(collection: Collection, works: Iterable[Work]) -> None:
    """Store the pixel size of those `works` from format 1 that still have their file."""
    for work in works:
        if not work.width and (path := find_original_file(collection, work)):
            with suppress(ImageError):
                size = load_picture(path, 64).size
                with collection.begin_transaction(write=True) as database:
                    query = "UPDATE works SET width = ?, height = ? WHERE id = ?"
                    database.execute(query, [*size, work.id])
