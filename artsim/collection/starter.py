"""The default collection, built on first use from the bundled paintings."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from artsim.collection.database import DATABASE_FILE_NAME, is_database_intact
from artsim.collection.layout import get_collection_directory, has_collection
from artsim.collection.records import Entry, Record
from artsim.collection.store import Collection
from artsim.runtime.home import get_bundled_directory
from artsim.runtime.progress import Progress, ignore_progress
from artsim.runtime.tables import read_table

if TYPE_CHECKING:
    from artsim.encoders.head import StoredFeature

STARTER_NAME = "starter"
_BUILD_LOCK = threading.Lock()
_MAX_CHECKED_BYTES = 100_000_000  # a larger starter collection has only its header checked


def open_collection(
    name: str | None = None,
    progress: Progress = ignore_progress,
    *,
    create: bool = False,
    features: Sequence["StoredFeature"] = (),
) -> Collection:
    """Open the collection `name`, by default the starter collection.

    The first call builds the starter collection with `features`. `compute_missing_features`
    computes any others later, from the previews.
    """
    if name and not is_starter(name):
        return Collection(name, create=create)
    with _BUILD_LOCK:  # concurrent requests wait for the first one instead of building it again
        if _is_starter_corrupt():
            from artsim.collection.recovery import repair_collection

            repair_collection(STARTER_NAME, progress)  # clears the flag `built`
        collection = Collection(STARTER_NAME, create=True)
        _build_starter(collection, features, progress)
    return collection


def _is_starter_corrupt() -> bool:
    directory = get_collection_directory(STARTER_NAME)
    if not (path := directory / DATABASE_FILE_NAME).exists():
        return has_collection(directory)
    status = path.stat()
    return not _is_file_intact(path, status.st_size, status.st_mtime_ns)


@lru_cache(1)
def _is_file_intact(path: Path, size: int, modified_time: int) -> bool:
    """`modified_time` is part of the cache key."""
    return is_database_intact(path, check_pages=size <= _MAX_CHECKED_BYTES)


def _build_starter(
    starter: Collection, features: Sequence["StoredFeature"], progress: Progress
) -> None:
    # Check a flag, not the work count: an interrupted build resumes, and removals persist.
    with starter.begin_transaction() as database:
        if database.execute("SELECT 1 FROM meta WHERE key = 'built'").fetchone():
            return
    # Imported locally, so that listing collections does not import numpy or the encoders.
    from artsim.collection.adding import add_entries
    from artsim.collection.originals import record_source_directories

    record_source_directories(starter, entries := list_starter_entries())
    add_entries(starter, entries, features, progress)
    with starter.begin_transaction(write=True) as database:
        database.execute("INSERT OR IGNORE INTO meta VALUES ('built', 1)")


def is_starter(name: str) -> bool:
    return name.strip().casefold() == STARTER_NAME


def list_starter_entries() -> list[Entry]:
    directory = get_bundled_directory("assets") / STARTER_NAME
    rows = read_table(directory / "catalogue.csv", ["file"])
    return [Entry(Record(columns={}, **row), directory / row["file"]) for row in rows]
