"""Rebuild a corrupt collection from the rows that can still be read."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from artsim.collection.database import (
    DATABASE_FILE_NAME,
    FORMAT,
    create_database,
    is_database_intact,
    open_transaction,
    read_format_version,
)
from artsim.collection.layout import (
    find_collection_directory,
    get_staging_root,
    read_name_file,
    write_name_file,
)
from artsim.collection.originals import read_source_directories, search_original_file
from artsim.collection.records import Work
from artsim.collection.staging import create_staging_directory
from artsim.collection.store import read_stored_name
from artsim.collection.stored_works import (
    StoredWork,
    read_feature_arrays,
    read_last_id,
    read_preview_bytes,
    read_validated_work,
    reserve_ids,
    write_stored_work,
)
from artsim.images.formats import ImageError
from artsim.images.loader import PREVIEW_SIZE, encode_jpeg, load_picture
from artsim.runtime.formatting import format_count
from artsim.runtime.progress import Progress, ignore_progress

_READ_ERRORS = (sqlite3.DatabaseError, ValueError, TypeError)
_MIN_WORK_BYTES = 1000  # bounds the ids of a file whose id counter is lost
_COPIED_TABLES = ("downloads", "distinct_pairs", "deleted_works")


@dataclass(frozen=True)
class RepairReport:
    name: str
    corrupt_file: str = ""  # where the corrupt database is kept; empty if it was intact
    recovered_count: int = 0
    lost_works: list[Work] = field(default_factory=list)  # readable records without a picture

    @property
    def message(self) -> str:
        if not self.corrupt_file:
            return f"{self.name} is intact."
        lost_count = len(self.lost_works)
        return (
            f"Recovered {format_count(self.recovered_count, 'work')} of {self.name}"
            f"{f', and found {lost_count:,} more without a picture' if lost_count else ''}. "
            "To complete it, merge an export into it or add its files again. "
            f"The corrupt file is kept as {self.corrupt_file}."
        )


def repair_collection(name: str, progress: Progress = ignore_progress) -> RepairReport:
    """Check a collection. If it is corrupt, keep its file and recover the works that can be read.

    Works keep their numbers. A lost preview is made again from the work's file, if that exists.
    """
    directory = find_collection_directory(name)
    path, name = directory / DATABASE_FILE_NAME, read_name_file(directory, name)
    progress(0, 0, f"Checking {name}")
    with FileLock(directory / "repair.lock"):
        if is_database_intact(path):
            return RepairReport(name)
        # After a kill between the two renames below, the corrupt file already has its new name.
        kept_paths = sorted(directory.glob("corrupt-*.sqlite"))
        kept_path = directory / f"corrupt-{time.strftime('%Y-%m-%d')}-{time.time_ns()}.sqlite"
        source_path = path if path.exists() or not kept_paths else kept_paths[-1]
        with create_staging_directory(get_staging_root()) as staging_directory:
            new_path = staging_directory / DATABASE_FILE_NAME
            with closing(_open_corrupt_file(source_path)) as source:
                with suppress(*_READ_ERRORS):
                    FORMAT.check_version(read_format_version(source), f"The collection {name!r}")
                    if name == directory.name:  # the database is the only record of the name
                        name = read_stored_name(source)
                create_database(new_path, name)
                with open_transaction(new_path, write=True) as target:
                    count, lost_works = _copy_readable_rows(source, target, source_path, progress)
            if source_path.exists():
                source_path.rename(kept_path)
            else:
                kept_path.touch()
            with suppress(FileNotFoundError):  # SQLite would apply it to the new file
                Path(f"{path}-journal").rename(f"{kept_path}-journal")
            shutil.rmtree(directory / "indexes", ignore_errors=True)
            new_path.rename(path)
        write_name_file(directory, name)
    return RepairReport(name, str(kept_path), count, lost_works)


def _open_corrupt_file(path: Path) -> sqlite3.Connection:
    if not path.exists():
        return sqlite3.connect(":memory:")
    database = sqlite3.connect(f"file:{quote(os.fsencode(path))}?mode=ro&immutable=1", uri=True)
    # With this, SQLite reads a file that is shorter than its header states.
    database.execute("PRAGMA writable_schema = ON")
    return database


def _copy_readable_rows(
    source: sqlite3.Connection, target: sqlite3.Connection, source_path: Path, progress: Progress
) -> tuple[int, list[Work]]:
    """Return the recovered work count and the lost works.

    Each id is looked up separately, since a table scan ends at the first corrupt page.
    """
    last_id, source_directories = 0, []
    with suppress(*_READ_ERRORS):
        last_id = read_last_id(source)
    with suppress(*_READ_ERRORS):
        source_directories = read_source_directories(source)
    size = source_path.stat().st_size if source_path.exists() else 0
    id_count = last_id or size // _MIN_WORK_BYTES
    recovered_count, lost_works = 0, []
    for id in range(1, id_count + 1):
        progress(id, id_count, "Recovering works")
        work = None
        with suppress(*_READ_ERRORS):
            work = read_validated_work(source, id)
        if not work:
            continue
        if stored := _recover_work(source, work, source_path.parent, source_directories):
            recovered_count += write_stored_work(target, stored, id)
        else:
            lost_works.append(work)
    with suppress(*_READ_ERRORS):  # with its identity, a published collection stays published
        rows = source.execute("SELECT key, value FROM meta WHERE key IN ('identity', 'revision')")
        target.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", rows.fetchall())
    for table in _COPIED_TABLES:
        with suppress(*_READ_ERRORS):
            for row in source.execute(f"SELECT * FROM {table}"):
                placeholders = ", ".join("?" * len(row))
                target.execute(f"INSERT OR IGNORE INTO {table} VALUES ({placeholders})", row)
    query = "SELECT id FROM works UNION SELECT id FROM deleted_works"
    used_ids = {id for (id,) in target.execute(query)}
    reserve_ids(target, last_id := max([last_id, *used_ids]))
    lost_ids = sorted(set(range(1, last_id + 1)) - used_ids)  # an import may assign these again
    for key, value in {"folders": source_directories, "lost_ids": lost_ids}.items():
        target.execute("INSERT INTO meta VALUES (?, ?)", [key, json.dumps(value)])
    return recovered_count, lost_works


def _recover_work(
    source: sqlite3.Connection, work: Work, directory: Path, source_directories: list[str]
) -> StoredWork | None:
    """SQLite reads a partly lost page as zeros, so a value that ends in zeros is discarded."""
    jpeg, arrays = b"", {}
    with suppress(*_READ_ERRORS):
        jpeg = read_preview_bytes(source, work.id)
    with suppress(*_READ_ERRORS):
        arrays = read_feature_arrays(source, work.id)
    if not jpeg.endswith(b"\xff\xd9"):
        if not (path := search_original_file(directory, source_directories, work)):
            return None
        try:
            jpeg = encode_jpeg(load_picture(path, PREVIEW_SIZE).image)
        except ImageError:
            return None
    return StoredWork(work, jpeg, {k: v for k, v in arrays.items() if any(v.tobytes()[-4:])})
