"""A named collection of works with their previews."""

import atexit
import io
import json
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from PIL import Image

from artsim.collection.artists import normalize_artist_name, tokenize_text
from artsim.collection.database import (
    DATABASE_FILE_NAME,
    FORMAT,
    convert_corruption_errors,
    create_database,
    migrate_database,
    open_transaction,
    read_intact_version,
)
from artsim.collection.layout import (
    CollectionExistsError,
    get_collection_directory,
    get_staging_root,
    has_collection,
    lock_collections_directory,
    move_collection_directory,
    write_name_file,
)
from artsim.collection.records import RECORD_FIELDS, Record, Work, sanitize_record
from artsim.collection.staging import create_staging_directory
from artsim.collection.visibility import is_restricted, is_visible
from artsim.images.formats import ImageError
from artsim.runtime.errors import ArtsimError

WORK_COLUMNS = [column.name for column in fields(Work)]
_SEARCHED_FIELDS = ("title", "artist", "year", "genre", "file", "inventory_number")


class Collection:
    """A handle that holds no connection. Constructing it migrates an older collection."""

    def __init__(self, name: str, *, create: bool = False) -> None:
        self.name = name.strip()
        self.directory = get_collection_directory(self.name)
        self.path = self._read_path = self.directory / DATABASE_FILE_NAME
        is_present = has_collection(self.directory)
        if not is_visible(self.path) or not (is_present or create):  # one message for both
            raise ArtsimError(f"There is no collection named {self.name!r}.")
        if not is_present:
            with suppress(CollectionExistsError), stage_collection(self.name):
                pass  # it stays empty; another process may have created it first
        subject = f"The collection {self.name!r}"
        with convert_corruption_errors(self.name):
            version = read_intact_version(self.path)
            FORMAT.check_version(version, subject)
            if version < FORMAT.version:
                self._migrate_database(subject)

    @contextmanager
    def begin_transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        path = self.path if write else self._read_path
        with convert_corruption_errors(self.name), open_transaction(path, write=write) as database:
            yield database

    def __len__(self) -> int:
        with self.begin_transaction() as database:
            return int(database.execute("SELECT count(*) FROM works").fetchone()[0])

    def get_revision(self) -> tuple[str, int]:
        """Return the collection's random identity and a counter that every write increments."""
        with self.begin_transaction() as database:
            query = "SELECT key, value FROM meta WHERE key IN ('identity', 'revision')"
            meta = dict(database.execute(query))
        return meta["identity"], meta["revision"]

    def get_works(self, ids: Iterable[int]) -> list[Work]:
        """Return the works in the order of `ids`, omitting unknown ids.

        For a visitor, `columns` is empty: a catalog may list values, lenders and locations.
        """
        with self.begin_transaction() as database:
            valid_ids = (int(id) for id in ids if 0 < id < 2**63)  # SQLite integers are 64-bit
            works = [work for id in valid_ids if (work := read_work(database, "id", id))]
        return [replace(work, columns={}) for work in works] if is_restricted() else works

    def require_works(self, ids: Iterable[int]) -> list[Work]:
        """Return the work for each distinct id. Raises `ArtsimError` if any id is unknown."""
        unique_ids = dict.fromkeys(ids)
        works = self.get_works(unique_ids)
        if missing := unique_ids.keys() - {work.id for work in works}:
            raise ArtsimError(f"The collection {self.name!r} has no work number {min(missing)}.")
        return works

    def list_ids(self, artist: str | None = None) -> list[int]:
        query, parameters = "SELECT id FROM works", []
        if artist is not None:
            query, parameters = f"{query} WHERE artist_key = ?", [normalize_artist_name(artist)]
        with self.begin_transaction() as database:
            return sorted(id for (id,) in database.execute(query, parameters))

    def find_work(self, sha256: str) -> Work | None:
        with self.begin_transaction() as database:
            return read_work(database, "sha256", sha256)

    def read_preview(self, id: int) -> bytes:
        """Return an uncropped JPEG whose longer side is at most 512 pixels."""
        with self.begin_transaction() as database:
            row = database.execute("SELECT jpeg FROM previews WHERE work = ?", [int(id)]).fetchone()
        if not row:
            raise ArtsimError(f"The collection {self.name!r} has no work number {id}.")
        return bytes(row[0])

    def load_preview_image(self, id: int) -> Image.Image:
        """Decode with Pillow, since `load_picture` rejects a handscroll's preview as too narrow."""
        try:
            return Image.open(io.BytesIO(self.read_preview(id))).convert("RGB")
        except OSError as error:
            message = f"The preview of work {id} is corrupt. Remove the work and add it again."
            raise ImageError(message) from error

    def _migrate_database(self, subject: str) -> None:
        try:
            migrate_database(self.path, subject)
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_READONLY"):
                raise
            self._read_path = _create_migrated_copy(self.path, self.path.stat().st_mtime_ns)
            return
        with open_transaction(self.path) as database:
            write_name_file(self.directory, read_stored_name(database))


@contextmanager
def stage_collection(name: str) -> Iterator[Path]:
    """Yield the path of an empty database, which becomes the collection `name` in one step."""
    with create_staging_directory(get_staging_root()) as directory:
        create_database(directory / DATABASE_FILE_NAME, name)
        write_name_file(directory, name)
        yield directory / DATABASE_FILE_NAME
        with lock_collections_directory():
            move_collection_directory(directory, name)


def read_stored_name(database: sqlite3.Connection) -> str:
    return str(database.execute("SELECT value FROM meta WHERE key = 'name'").fetchone()[0])


def read_work(database: sqlite3.Connection, key_column: str, key: int | str) -> Work | None:
    query = f"SELECT {', '.join(WORK_COLUMNS)} FROM works WHERE {key_column} = ?"
    row = database.execute(query, [key]).fetchone()
    return convert_to_work(dict(zip(WORK_COLUMNS, row, strict=True))) if row else None


def convert_to_work(row: Mapping[str, Any]) -> Work:
    """`row` has columns of the table `works`, in any format version."""
    values = {name: row[name] for name in WORK_COLUMNS if name in row}
    return Work(**values | {"columns": json.loads(row.get("columns", "{}"))})


def insert_work(
    database: sqlite3.Connection,
    record: Record,
    sha256: str,
    jpeg: bytes,
    size: tuple[int, int] = (0, 0),
    id: int | None = None,
) -> int | None:
    """Return the id of the new work, or None if a work with this `sha256` or `id` exists."""
    row = {
        **convert_to_row(record),
        "sha256": sha256,
        "width": size[0],
        "height": size[1],
        "id": id,
    }
    cursor = database.execute(
        f"INSERT OR IGNORE INTO works ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})",
        list(row.values()),
    )
    if not cursor.rowcount:
        return None
    database.execute("INSERT INTO previews VALUES (?, ?)", [cursor.lastrowid, jpeg])
    return cursor.lastrowid


def update_work(database: sqlite3.Connection, id: int, record: Record) -> None:
    row = convert_to_row(record)
    assignments = ", ".join(f"{column} = ?" for column in row)
    database.execute(f"UPDATE works SET {assignments} WHERE id = ?", [*row.values(), id])


def convert_to_row(record: Record) -> dict[str, str]:
    """Return the sanitized columns of `record`, plus the derived ones that searches read."""

    def join_tokens(texts: Iterable[str]) -> str:
        return " " + " ".join(tokenize_text(" ".join(texts)))

    record = sanitize_record(record)
    row = {name: getattr(record, name) for name in RECORD_FIELDS}
    return row | {
        "columns": json.dumps(record.columns, ensure_ascii=False),
        "artist_key": normalize_artist_name(record.artist),
        "words": join_tokens(row[name] for name in _SEARCHED_FIELDS),
        "column_words": join_tokens(record.columns.values()),
    }


@cache
def _create_migrated_copy(path: Path, modified_time: int) -> Path:
    """Let this process read an older collection on a read-only disk."""
    directory = tempfile.mkdtemp(prefix="artsim-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    migrate_database(copy_path := shutil.copyfile(path, Path(directory, path.name)), path.name)
    return copy_path
