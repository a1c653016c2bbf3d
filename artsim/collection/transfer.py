"""Export and import a collection as one SQLite file, which has a collection's schema."""

import hashlib
import json
import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from artsim.collection.database import (
    FORMAT,
    create_database,
    migrate_database,
    open_transaction,
    read_format_version,
)
from artsim.collection.layout import get_staging_root
from artsim.collection.originals import get_kept_path, is_keeping_originals
from artsim.collection.report import AddReport, Note, SkippedItem
from artsim.collection.staging import create_staging_directory
from artsim.collection.starter import open_collection
from artsim.collection.store import read_stored_name, read_work
from artsim.collection.stored_works import (
    BATCH_SIZE,
    StoredWork,
    read_feature_arrays,
    read_last_id,
    read_preview_bytes,
    read_validated_work,
    reserve_ids,
    write_stored_work,
)
from artsim.images.formats import ImageError
from artsim.images.loader import load_picture
from artsim.runtime.concurrency import iter_batches
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import PathLike, write_atomically
from artsim.runtime.overwrite import check_output_paths
from artsim.runtime.progress import Progress, ignore_progress

EXPORT_SUFFIX = ".artsim"
_CHUNK_SIZE = 1 << 24  # bytes of an original in one row; SQLite limits a value to 1 GB
_LINK_QUERIES = {  # by table: its rows that refer to present works
    "downloads": "SELECT address, sha256 FROM downloads JOIN works USING (sha256)",
    "distinct_pairs": "SELECT a, b FROM distinct_pairs JOIN works ON a = sha256",
}

_SourceOpener = Callable[[], AbstractContextManager[sqlite3.Connection]]


def export_collection(
    name: str,
    path: PathLike,
    progress: Progress = ignore_progress,
    *,
    include_originals: bool = False,
    include_columns: bool = True,
) -> Path:
    """Write the records, previews and features to a file with the suffix `.artsim`.

    `include_originals` adds the files that the collection keeps. `include_columns=False` omits
    the catalogue's columns that are not record fields.
    """
    collection, path = open_collection(name, progress), Path(path).expanduser().absolute()
    if path.is_dir():
        path /= format_file_stem(collection.name)
    if path.suffix.lower() != EXPORT_SUFFIX:
        path = path.with_name(path.name + EXPORT_SUFFIX)
    check_output_paths([path], [collection.path])
    path.parent.mkdir(parents=True, exist_ok=True)
    # A kill leaves nothing beside `path`, unless only that directory allows an atomic rename.
    is_same_device = path.parent.stat().st_dev == collection.directory.stat().st_dev
    is_home_usable = is_same_device and os.access(collection.directory, os.W_OK)
    with create_staging_directory(
        get_staging_root() if is_home_usable else path.parent
    ) as directory:
        create_database(staged_path := directory / "export", collection.name)
        _copy_works(collection.begin_transaction, staged_path, progress, include_columns)
        if include_originals:
            _export_originals(collection.directory, staged_path, progress)
        with staged_path.open("r+b") as file:
            os.fsync(file.fileno())
        staged_path.replace(path)
    return path


def format_file_stem(name: str) -> str:
    """Return `name` without what Windows, macOS or Linux forbids in a file name."""
    stem = re.sub(r'[<>:"/\\|?*]', "-", name).encode()[:200].decode(errors="ignore").strip(". ")
    is_reserved = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", stem, re.I)
    return f"collection {stem}".strip() if is_reserved or not stem else stem


def import_file(database_path: Path, path: Path, progress: Progress) -> AddReport:
    """Add the works of the export at `path`. It is untrusted, so only known columns are copied."""
    read_exported_name(path)
    with _open_export(path) as database:
        is_current = read_format_version(database) == FORMAT.version
    if is_current:
        return _import_current_file(database_path, path, progress)
    progress(0, 0, f"Converting {path.name} to the current format")
    # Migrate a copy, never the user's file. The system's temporary directory may be too small.
    with create_staging_directory(get_staging_root()) as directory:
        copy_path = directory / path.name
        with _open_export(path) as database, closing(sqlite3.connect(copy_path)) as copy:
            database.backup(copy)
        with _convert_read_errors(path):
            migrate_database(copy_path, path.name)
        return _import_current_file(database_path, copy_path, progress)


def read_exported_name(path: Path) -> str:
    """Validate that `path` is an export, and return the name of its collection."""
    if not path.is_file():
        raise ArtsimError(f"There is no file {path}.")
    with _open_export(path) as database:
        if not (version := read_format_version(database)):
            raise ValueError("user_version must be at least 1")
        FORMAT.check_version(version, path.name)
        # Reading would run a view, and migrating would run a trigger. Either might not terminate.
        query = "SELECT name FROM sqlite_master WHERE type IN ('view', 'trigger')"
        if row := database.execute(query).fetchone():
            raise ValueError(f"an export must have no views or triggers, got {row[0]!r}")
        return read_stored_name(database)


@contextmanager
def _open_export(path: Path) -> Iterator[sqlite3.Connection]:
    with _convert_read_errors(path), open_transaction(path.absolute()) as database:
        database.execute("PRAGMA trusted_schema = OFF")
        yield database


@contextmanager
def _convert_read_errors(path: Path) -> Iterator[None]:
    """Report the errors that invalid content raises as an `ArtsimError` that names the file."""
    try:
        yield
    except (sqlite3.DatabaseError, ValueError, TypeError) as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_FULL":  # not caused by the content
            raise
        raise ArtsimError(f"{path.name} is corrupt or not an exported collection.") from error


def _import_current_file(database_path: Path, path: Path, progress: Progress) -> AddReport:
    open_source = partial(_open_export, path)
    report = _copy_works(open_source, database_path, progress, validate_previews=True)
    if is_keeping_originals():
        with open_source() as database:
            report.skipped += _import_originals(database, database_path.parent, progress)
    return report


def _copy_works(
    open_source: _SourceOpener,
    target_path: Path,
    progress: Progress,
    include_columns: bool = True,
    *,
    validate_previews: bool = False,
) -> AddReport:
    """A work keeps its id, unless the target has assigned that id before."""
    report = AddReport()
    with open_source() as database:
        ids = [id for (id,) in database.execute("SELECT id FROM works ORDER BY id")]
        source_last_id = read_last_id(database)
    with open_transaction(target_path, write=True) as database:
        free_ids = _claim_ids(database, ids, source_last_id)
    for batch_ids in iter_batches(ids, BATCH_SIZE):
        progress(report.seen, len(ids), "Copying works")
        with open_source() as database:
            batch = [
                StoredWork(
                    work if include_columns else replace(work, columns={}),
                    read_preview_bytes(database, id),
                    read_feature_arrays(database, id),
                )
                for id in batch_ids
                if (work := read_validated_work(database, id))  # else deleted concurrently
            ]
        if validate_previews:
            batch = [stored for stored in batch if _check_preview(stored, report)]
        with open_transaction(target_path, write=True) as database:
            for stored in batch:
                _write_work(database, stored, stored.work.id in free_ids, report)
    with open_source() as database:
        rows = {table: database.execute(query).fetchall() for table, query in _LINK_QUERIES.items()}
    with open_transaction(target_path, write=True) as database:
        for table, table_rows in rows.items():
            database.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", table_rows)
        database.execute("DELETE FROM meta WHERE key = 'lost_ids'")
    return report


def _claim_ids(database: sqlite3.Connection, ids: list[int], last_id: int) -> set[int]:
    """Return those of `ids` that were never assigned, or that were lost in a corrupt file."""
    row = database.execute("SELECT value FROM meta WHERE key = 'lost_ids'").fetchone()
    lost_ids, target_last_id = set(json.loads(row[0]) if row else ()), read_last_id(database)
    lost_ids -= {id for (id,) in database.execute("SELECT id FROM works")}
    reserve_ids(database, last_id)
    return {id for id in ids if target_last_id < id <= last_id or id in lost_ids}


def _check_preview(stored: StoredWork, report: AddReport) -> bool:
    try:
        load_picture(stored.jpeg, side=64)
    except ImageError as error:
        report.skipped.append(SkippedItem(stored.work.file, str(error)))
        return False
    return True


def _write_work(
    database: sqlite3.Connection, stored: StoredWork, keeps_id: bool, report: AddReport
) -> None:
    work = stored.work
    is_new = write_stored_work(database, stored, work.id if keeps_id else None)
    if is_new:
        report.added += 1
    if (is_new and keeps_id) or not (target_work := read_work(database, "sha256", work.sha256)):
        return
    if is_new:
        message = f"Its number {work.id} was in use, so it is work {target_work.id}."
        report.notes.append(Note(work.file, message))
    else:
        report.record_present(work.file, target_work)


def _export_originals(collection_directory: Path, export_path: Path, progress: Progress) -> None:
    with open_transaction(export_path, write=True) as database:
        hashes = [sha256 for (sha256,) in database.execute("SELECT sha256 FROM works")]
        for index, sha256 in enumerate(hashes):
            progress(index, len(hashes), "Copying the original files")
            if (path := get_kept_path(collection_directory, sha256)).exists():
                with path.open("rb") as file:
                    chunks = enumerate(iter(partial(file.read, _CHUNK_SIZE), b""))
                    rows = ((sha256, position, chunk) for position, chunk in chunks)
                    database.executemany("INSERT INTO original_chunks VALUES (?, ?, ?)", rows)


def _import_originals(
    database: sqlite3.Connection, collection_directory: Path, progress: Progress
) -> Iterator[SkippedItem]:
    query = """
        SELECT sha256, file FROM works
        WHERE sha256 IN (SELECT sha256 FROM original_chunks) AND sha256 NOT GLOB '*[^0-9a-f]*'
    """
    rows = database.execute(query).fetchall()
    for index, (sha256, file_name) in enumerate(rows):
        progress(index, len(rows), "Copying the original files")
        path, digest = get_kept_path(collection_directory, sha256), hashlib.sha256()
        query = "SELECT data FROM original_chunks WHERE sha256 = ? ORDER BY position"
        try:
            with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
                for (chunk,) in database.execute(query, [sha256]):
                    digest.update(chunk)
                    file.write(chunk)
                if digest.hexdigest() != sha256:
                    raise ImageError("Its original file is corrupt, so only the preview is kept.")
        except ImageError as error:
            yield SkippedItem(file_name, str(error))
