"""Delete collections and works, and restore them within the retention period."""

import json
import shutil
import sqlite3
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from artsim.collection.database import DATABASE_FILE_NAME, is_database_intact
from artsim.collection.layout import (
    find_collection_directory,
    find_unused_name,
    get_collections_directory,
    lock_collections_directory,
    move_collection_directory,
    read_name_file,
    write_name_file,
)
from artsim.collection.management import read_collection_info, require_free_name, store_name
from artsim.collection.originals import get_kept_path, measure_kept_megabytes
from artsim.collection.records import Work
from artsim.collection.starter import open_collection
from artsim.collection.store import Collection, convert_to_row, convert_to_work, insert_work
from artsim.runtime.errors import USER_ERRORS, ArtsimError

RETENTION_DAYS = 30
_RETENTION_SECONDS = RETENTION_DAYS * 86400


@dataclass(frozen=True)
class DeletedCollection:
    id: str  # distinguishes collections that were deleted under the same name
    name: str
    works: int
    megabytes: float  # with its kept originals
    restorable_until: str  # an ISO date


@dataclass(frozen=True)
class DeletedWork:
    work: Work
    restorable_until: str


def delete_collection(name: str) -> None:
    """Move a collection, even a corrupt one, to the trash. `starter` is rebuilt on next use."""
    with lock_collections_directory():
        directory = find_collection_directory(name)
        parent = _get_trash_directory() / f"{time.time():.6f}-{uuid.uuid4().hex[:6]}"
        parent.mkdir(parents=True)
        directory.rename(parent / directory.name)
    _purge_collections(time.time() - _RETENTION_SECONDS)


def list_deleted_collections() -> list[DeletedCollection]:
    """Return the collections that can be restored, the most recently deleted first."""
    expiry_time = time.time() - _RETENTION_SECONDS
    _purge_collections(expiry_time)
    return [
        DeletedCollection(
            directory.parent.name,
            info.name,
            info.works,
            round(info.megabytes + measure_kept_megabytes(directory), 1),
            _format_expiry_date(deletion_time),
        )
        for directory in sorted(_get_trash_directory().glob("[0-9]*/*"), reverse=True)
        if (deletion_time := _parse_deletion_time(directory.parent)) > expiry_time
        and (info := read_collection_info(directory))
    ]


def restore_collection(name: str, new_name: str | None = None) -> str:
    """Restore the collection last deleted as `name`, or the one with that `id`. Return its name.

    Without `new_name`, a name that is in use again gets a number, as in "Loans (2)".
    """
    for deleted in list_deleted_collections():
        if name == deleted.id or name.strip().casefold() == deleted.name.casefold():
            break
    else:
        raise ArtsimError(
            f"No collection named {name!r} was deleted in the last {RETENTION_DAYS} days."
        )
    with lock_collections_directory():
        if new_name is not None:
            require_free_name(new_name)
        restored_name = (new_name or find_unused_name(deleted.name)).strip()
        parent = _get_trash_directory() / deleted.id
        directory = next(path for path in parent.iterdir() if path.is_dir())
        if restored_name != deleted.name:
            write_name_file(directory, restored_name)  # a corrupt collection has only this
            if is_database_intact(directory / DATABASE_FILE_NAME, check_pages=False):
                store_name(directory, restored_name)
        if read_name_file(directory) == directory.name:  # corrupt, and without a readable name
            directory.rename(get_collections_directory() / directory.name)
        else:
            move_collection_directory(directory, restored_name)
        shutil.rmtree(parent, ignore_errors=True)
    return restored_name


def remove_works(name: str, ids: Iterable[int]) -> list[Work]:
    """Move works to the collection's trash. If any of `ids` is unknown, move none."""
    collection = open_collection(name)
    with collection.begin_transaction(write=True) as database:
        works, now = collection.require_works(ids), time.time()
        for work in works:
            row = vars(work) | convert_to_row(work)
            database.execute(
                "INSERT INTO deleted_works SELECT work, ?, ?, ?, jpeg FROM previews WHERE work = ?",
                [work.sha256, now, json.dumps(row), work.id],
            )
            query = "INSERT INTO deleted_features SELECT * FROM features WHERE work = ?"
            database.execute(query, [work.id])
            database.execute("DELETE FROM works WHERE id = ?", [work.id])
    _purge_works(collection, now - _RETENTION_SECONDS)
    return works


def list_deleted_works(name: str) -> list[DeletedWork]:
    """Return the removed works that can be restored, the most recently removed first."""
    collection, expiry_time = open_collection(name), time.time() - _RETENTION_SECONDS
    with suppress(sqlite3.OperationalError):  # on a read-only disk
        _purge_works(collection, expiry_time)
    query = "SELECT record, time FROM deleted_works WHERE time > ? ORDER BY time DESC, id"
    with collection.begin_transaction() as database:
        return [
            DeletedWork(convert_to_work(json.loads(record)), _format_expiry_date(deletion_time))
            for record, deletion_time in database.execute(query, [expiry_time])
        ]


def restore_works(name: str, ids: Iterable[int]) -> list[Work]:
    """Restore removed works under their numbers. If any cannot be restored, restore none."""
    deleted_works = {deleted.work.id: deleted.work for deleted in list_deleted_works(name)}
    collection, unique_ids = open_collection(name), dict.fromkeys(ids)
    with collection.begin_transaction(write=True) as database:
        for id in unique_ids:
            query = "SELECT jpeg FROM deleted_works WHERE id = ?"
            if id not in deleted_works or not (row := database.execute(query, [id]).fetchone()):
                raise ArtsimError(
                    f"No work number {id} was removed from {collection.name!r} in the last "
                    f"{RETENTION_DAYS} days."
                )
            work = deleted_works[id]
            if not insert_work(database, work, work.sha256, row[0], (work.width, work.height), id):
                query = "SELECT id FROM works WHERE sha256 = ?"
                (other_id,) = database.execute(query, [work.sha256]).fetchone()
                raise ArtsimError(
                    f"The file of work {id} was added again as work {other_id}. Remove that first."
                )
            query = "INSERT INTO features SELECT * FROM deleted_features WHERE work = ?"
            database.execute(query, [id])
            database.execute("DELETE FROM deleted_works WHERE id = ?", [id])
    return [deleted_works[id] for id in unique_ids]


def empty_trash(name: str | None = None) -> None:
    """Permanently delete the removed works of `name`, or without it the deleted collections."""
    if name is None:
        _purge_collections(float("inf"))
    else:
        _purge_works(open_collection(name), float("inf"))


def _get_trash_directory() -> Path:
    return get_collections_directory() / ".trash"


def _parse_deletion_time(directory: Path) -> float:
    return float(directory.name.partition("-")[0])


def _format_expiry_date(deletion_time: float) -> str:
    return datetime.fromtimestamp(deletion_time + _RETENTION_SECONDS).date().isoformat()


def _purge_collections(expiry_time: float) -> None:
    """Delete the collections that were moved to the trash before `expiry_time`."""
    root = get_collections_directory()
    for directory in _get_trash_directory().glob("[0-9]*"):
        if _parse_deletion_time(directory) <= expiry_time:
            # The rename is atomic. After a kill, the next call deletes the remaining files.
            with suppress(*USER_ERRORS), lock_collections_directory():
                directory.rename(root / f".deleted-{uuid.uuid4().hex}")
    for directory in root.glob(".deleted-*"):
        shutil.rmtree(directory, ignore_errors=True)


def _purge_works(collection: Collection, expiry_time: float) -> None:
    """Delete the works that were removed before `expiry_time`, with their kept files."""
    with collection.begin_transaction() as database:
        query = "SELECT DISTINCT sha256 FROM deleted_works WHERE time <= ?"
        if not (hashes := [sha256 for (sha256,) in database.execute(query, [expiry_time])]):
            return
    with collection.begin_transaction(write=True) as database:
        database.execute("DELETE FROM deleted_works WHERE time <= ?", [expiry_time])
        query = "SELECT sha256 FROM works UNION SELECT sha256 FROM deleted_works"
        for sha256 in set(hashes) - {sha256 for (sha256,) in database.execute(query)}:
            get_kept_path(collection.directory, sha256).unlink(missing_ok=True)
