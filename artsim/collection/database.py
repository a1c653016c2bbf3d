"""The SQLite file of a collection, which is its single source of truth."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from artsim.collection.artists import normalize_artist_name
from artsim.runtime.errors import ArtsimError
from artsim.runtime.migrations import StoredFormat

DATABASE_FILE_NAME = "collection.sqlite"
_LOCK_TIMEOUT_SECONDS = 120

# Previews and features have their own tables, so that scanning `works` reads few pages.
_VERSION_1_SCHEMA = """
CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value NOT NULL);
CREATE TABLE IF NOT EXISTS works (
    id INTEGER PRIMARY KEY AUTOINCREMENT, sha256 TEXT NOT NULL UNIQUE, file TEXT NOT NULL,
    artist TEXT NOT NULL, artist_key TEXT NOT NULL, title TEXT NOT NULL, year TEXT NOT NULL,
    genre TEXT NOT NULL, credit TEXT NOT NULL, licence TEXT NOT NULL, page TEXT NOT NULL,
    words TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS works_by_artist ON works (artist_key, artist);
CREATE INDEX IF NOT EXISTS works_in_order ON works (artist COLLATE NOCASE, title COLLATE NOCASE);
CREATE TABLE IF NOT EXISTS previews (
    work INTEGER PRIMARY KEY REFERENCES works ON DELETE CASCADE, jpeg BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS feature_kinds (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, dtype TEXT NOT NULL, shape TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS features (
    work INTEGER NOT NULL REFERENCES works ON DELETE CASCADE,
    kind INTEGER NOT NULL REFERENCES feature_kinds ON DELETE CASCADE,
    data BLOB NOT NULL, PRIMARY KEY (work, kind)
);
CREATE INDEX IF NOT EXISTS features_by_kind ON features (kind, work);
CREATE TABLE IF NOT EXISTS downloads (address TEXT PRIMARY KEY, sha256 TEXT NOT NULL);
INSERT OR IGNORE INTO meta VALUES ('identity', lower(hex(randomblob(8)))), ('revision', 0);
"""
_VERSION_2_CHANGES = """
ALTER TABLE works ADD COLUMN inventory_number TEXT NOT NULL DEFAULT '';
ALTER TABLE works ADD COLUMN width INTEGER NOT NULL DEFAULT 0;
ALTER TABLE works ADD COLUMN height INTEGER NOT NULL DEFAULT 0;
ALTER TABLE works ADD COLUMN column_words TEXT NOT NULL DEFAULT '';
ALTER TABLE works ADD COLUMN columns TEXT NOT NULL DEFAULT '{}';
CREATE TABLE deleted_works (
    id INTEGER PRIMARY KEY, sha256 TEXT NOT NULL, time REAL NOT NULL, record TEXT NOT NULL,
    jpeg BLOB NOT NULL
);
CREATE TABLE deleted_features (
    work INTEGER NOT NULL REFERENCES deleted_works ON DELETE CASCADE,
    kind INTEGER NOT NULL REFERENCES feature_kinds ON DELETE CASCADE,
    data BLOB NOT NULL, PRIMARY KEY (work, kind)
);
CREATE TABLE distinct_pairs (a TEXT, b TEXT, PRIMARY KEY (a, b)) WITHOUT ROWID;
CREATE TABLE original_chunks (
    sha256 TEXT NOT NULL, position INTEGER NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (sha256, position)
)
"""


def _migrate_to_version_2(database: sqlite3.Connection) -> None:
    """Add catalog columns, sizes and the trash. Artists' keys no longer contain a biography."""
    for statement in _VERSION_2_CHANGES.split(";"):
        database.execute(statement)
    artists = database.execute("SELECT DISTINCT artist_key, artist FROM works").fetchall()
    for old_key, artist in artists:
        if (key := normalize_artist_name(artist)) != old_key:
            query = "UPDATE works SET artist_key = ? WHERE artist_key = ? AND artist = ?"
            database.execute(query, [key, old_key, artist])


# To change the format, append a migration here. It runs on new and existing files, inside one
# transaction, so it cannot call `commit` or `executescript`. Foreign keys are off, so that it can
# rebuild a table without cascading deletes. Listing reads `meta` and `works` without migrating.
FORMAT = StoredFormat[sqlite3.Connection](_migrate_to_version_2)


class CorruptCollectionError(ArtsimError):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(
            f"The collection {name!r} is corrupt ({reason}). Repair it in the Collections tab or "
            "with `artsim collection repair`, or import an export of it. Either keeps the file."
        )


class _InvalidFileError(sqlite3.DatabaseError):
    """Corruption that SQLite does not report."""


@contextmanager
def convert_corruption_errors(name: str) -> Iterator[None]:
    """Raise `CorruptCollectionError` for the collection `name` in place of SQLite's error."""
    try:
        yield
    except _InvalidFileError as error:
        raise CorruptCollectionError(name, f"its database is {error}") from error
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise CorruptCollectionError(name, "its database is truncated or damaged") from error
        raise


def read_intact_version(path: Path) -> int:
    """Return the format version, after the checks that do not read the whole file."""
    if not path.exists():
        raise _InvalidFileError("missing")
    with open_transaction(path) as database:
        if not (version := read_format_version(database)):
            raise _InvalidFileError("empty")
        if path.stat().st_size % database.execute("PRAGMA page_size").fetchone()[0]:
            raise _InvalidFileError("truncated")  # SQLite would read the lost bytes as zeros
    return version


def is_database_intact(path: Path, *, check_pages: bool = True) -> bool:
    """`check_pages` verifies the structure of every page, which reads the whole file."""
    with suppress(CorruptCollectionError), convert_corruption_errors(path.name):
        read_intact_version(path)
        with open_transaction(path) as database:
            return not check_pages or database.execute("PRAGMA quick_check(1)").fetchone() == (
                "ok",
            )
    return False


def create_database(path: Path, name: str) -> None:
    """Create the schema in one transaction. Does nothing if another process created it first."""
    with closing(sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS)) as database, database:
        database.execute("PRAGMA page_size = 8192")
        database.execute("BEGIN IMMEDIATE")
        if read_format_version(database):
            return
        for statement in _VERSION_1_SCHEMA.split(";"):
            database.execute(statement)
        database.execute("INSERT OR IGNORE INTO meta VALUES ('name', ?)", [name])
        _apply_migrations(database, 1, path.name)


def migrate_database(path: Path, subject: str) -> None:
    """Migrate the file in one transaction. If it is newer, raise an error that names `subject`."""
    with open_transaction(path, write=True, foreign_keys=False) as database:
        database.execute("PRAGMA trusted_schema = OFF")  # the file may be a copy of an import
        # Read the version under the write lock, since another process may have migrated first.
        _apply_migrations(database, read_format_version(database), subject)


def read_format_version(database: sqlite3.Connection) -> int:
    """Return 0 if the schema has not been created."""
    return max(0, int(database.execute("PRAGMA user_version").fetchone()[0]))


@contextmanager
def open_transaction(
    path: Path, *, write: bool = False, foreign_keys: bool = True
) -> Iterator[sqlite3.Connection]:
    """Run one transaction on a new connection, so that any thread or process may call this.

    The default rollback journal, unlike WAL, also works on network drives and read-only disks.
    """
    if not path.exists():  # `add_entries` would report an ArtsimError as one skipped image
        raise FileNotFoundError("The collection has been deleted or renamed.")
    # Path.as_uri would turn a Windows UNC path into a URI host, which SQLite rejects.
    uri = f"file:{quote(os.fsencode(path))}?mode=rw"
    database = sqlite3.connect(uri, timeout=_LOCK_TIMEOUT_SECONDS, uri=True)
    with closing(database), database:
        database.execute(f"PRAGMA foreign_keys = {foreign_keys:d}")
        database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield database
        if write:  # invalidates the search indexes of every process
            database.execute("UPDATE meta SET value = value + 1 WHERE key = 'revision'")


def _apply_migrations(database: sqlite3.Connection, stored_version: int, subject: str) -> None:
    # `executescript` commits implicitly, which would let a kill leave a partial migration.
    database.set_authorizer(_deny_transaction_control)
    try:
        FORMAT.migrate(database, stored_version, subject)
    finally:
        database.set_authorizer(None)
    database.execute(f"PRAGMA user_version = {FORMAT.version}")


def _deny_transaction_control(action: int, *_: str | None) -> int:
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_TRANSACTION else sqlite3.SQLITE_OK
