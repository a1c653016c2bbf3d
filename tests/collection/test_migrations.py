"""Collections and exports under a format that has one more migration than the real one."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import artsim
from artsim.collection.database import FORMAT, create_database, read_format_version
from artsim.collection.layout import get_staging_root
from artsim.collection.store import Collection
from artsim.collection.transfer import import_file, read_exported_name
from artsim.runtime.errors import ArtsimError
from artsim.runtime.migrations import StoredFormat
from artsim.runtime.progress import ignore_progress
from tests.collection.helpers import create_unindexed_collection, list_works

OLD_VERSION = FORMAT.version
OLD_STATE = (OLD_VERSION, ["Lilies", "Dancers"])
MIGRATED_STATE = (OLD_VERSION + 1, ["Lilies!", "Dancers!"])

# Opens the collection "mine" under the test format. argv[1] is "kill" or "synchronize".
OPEN_SCRIPT = """
import os, signal, sys
from artsim.collection import store
from artsim.runtime.migrations import StoredFormat

def migrate_titles(database):
    database.execute("UPDATE works SET title = title || '!'")

def migrate_and_kill(database):
    database.execute("PRAGMA cache_size = 1")  # spills uncommitted pages to the file
    migrate_titles(database)
    database.execute("UPDATE previews SET jpeg = zeroblob(500000)")
    os.kill(os.getpid(), signal.SIGKILL)

def migrate_after_eof(*args, migrate_database=store.migrate_database):
    print("read the old version", flush=True)
    sys.stdin.read()
    migrate_database(*args)

migration = migrate_and_kill
if sys.argv[1] == "synchronize":
    migration, store.migrate_database = migrate_titles, migrate_after_eof
vars(store.FORMAT).update(vars(StoredFormat(*store.FORMAT._migrations, migration)))
store.Collection("mine")
"""
OPEN_COMMAND = [sys.executable, "-c", OPEN_SCRIPT]


def migrate_titles(database):
    """A migration that is not idempotent, and changes both the schema and the rows."""
    database.execute("ALTER TABLE works ADD COLUMN medium TEXT NOT NULL DEFAULT ''")
    database.execute("UPDATE works SET title = title || '!'")


def append_migration(monkeypatch, migration):
    for name, value in vars(StoredFormat(*FORMAT._migrations, migration)).items():
        monkeypatch.setattr(FORMAT, name, value)


def run_query(path, query):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchall()


def read_state(path):
    """Return the format version and the titles, without migrating."""
    with closing(sqlite3.connect(path)) as database:
        titles = [title for (title,) in database.execute("SELECT title FROM works ORDER BY id")]
        return read_format_version(database), titles


@pytest.fixture
def old_path(home):
    return create_unindexed_collection("mine", [{"title": "Lilies"}, {"title": "Dancers"}]).path


def test_collection_is_migrated_once_when_opened(old_path, monkeypatch):
    append_migration(monkeypatch, migrate_titles)
    assert [work.title for work in list_works("mine")] == ["Lilies!", "Dancers!"]
    migrated_bytes = old_path.read_bytes()
    Collection("mine")
    assert read_state(old_path) == MIGRATED_STATE and old_path.read_bytes() == migrated_bytes


def test_create_database_gives_the_schema_of_a_migrated_collection(old_path, monkeypatch):
    append_migration(monkeypatch, migrate_titles)
    create_database(old_path, "mine")  # as if another process had created it first
    assert read_state(old_path) == OLD_STATE
    new_path, query = Collection("new", create=True).path, "SELECT sql FROM sqlite_master"
    assert run_query(new_path, query) == run_query(Collection("mine").path, query)
    assert read_state(new_path) == (OLD_VERSION + 1, [])
    assert run_query(new_path, "PRAGMA page_size") == [(8192,)]


def test_list_collections_includes_an_older_collection_without_migrating(old_path, monkeypatch):
    append_migration(monkeypatch, migrate_titles)
    _, info = artsim.list_collections()
    assert (info.name, info.works, info.problem) == ("mine", 2, "")
    assert read_state(old_path) == OLD_STATE


@pytest.mark.parametrize(
    ("method", "statement", "expected_message"),
    [("execute", "DROP TABLE missing", "no such table"), ("executescript", "", "not authorized")],
)
def test_migration_is_rolled_back_if_it_fails_or_commits(
    old_path, monkeypatch, method, statement, expected_message
):
    def migrate_and_fail(database):
        migrate_titles(database)
        getattr(database, method)(statement)

    append_migration(monkeypatch, migrate_and_fail)
    with pytest.raises(sqlite3.DatabaseError, match=expected_message):
        Collection("mine")
    assert read_state(old_path) == OLD_STATE


def test_migration_can_rebuild_a_table_without_cascading_deletes(old_path, monkeypatch):
    def rebuild_works(database):
        database.execute("CREATE TABLE new_works AS SELECT * FROM works")
        database.execute("DROP TABLE works")
        database.execute("ALTER TABLE new_works RENAME TO works")

    append_migration(monkeypatch, rebuild_works)
    assert Collection("mine").read_preview(2).startswith(b"\xff\xd8")


def test_migration_is_atomic_under_a_kill(old_path, monkeypatch):
    old_bytes = old_path.read_bytes()
    process = subprocess.run([*OPEN_COMMAND, "kill"])
    assert process.returncode == -signal.SIGKILL and old_path.read_bytes() != old_bytes
    append_migration(monkeypatch, migrate_titles)
    assert Collection("mine").read_preview(1).startswith(b"\xff\xd8")
    assert read_state(old_path) == MIGRATED_STATE
    assert run_query(old_path, "PRAGMA integrity_check") == [("ok",)]


def test_migration_runs_once_when_two_processes_open_the_collection(old_path):
    command = [*OPEN_COMMAND, "synchronize"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen(command, **pipes) as first,
        subprocess.Popen(command, **pipes) as second,
    ):
        assert first.stdout.readline() and second.stdout.readline()
        first.stdin.close()
        second.stdin.close()
    assert (first.returncode, second.returncode) == (0, 0)
    assert read_state(old_path) == MIGRATED_STATE


def test_import_file_migrates_a_temporary_copy(old_path, tmp_path, monkeypatch):
    export_path = artsim.export_collection("mine", tmp_path)
    old_bytes = export_path.read_bytes()
    append_migration(monkeypatch, migrate_titles)
    assert read_exported_name(export_path) == "mine"
    target = Collection("other", create=True)
    assert import_file(target.path, export_path, ignore_progress).added == 2
    assert read_state(target.path) == MIGRATED_STATE
    assert export_path.read_bytes() == old_bytes and list(tmp_path.iterdir()) == [export_path]
    assert not list(get_staging_root().iterdir())


def test_import_file_reports_a_failed_migration_as_a_corrupt_file(old_path, tmp_path, monkeypatch):
    export_path = artsim.export_collection("mine", tmp_path)
    run_query(export_path, "DROP TABLE works")
    append_migration(monkeypatch, migrate_titles)
    target = Collection("other", create=True)
    with pytest.raises(ArtsimError, match=r"mine\.artsim is corrupt"):
        import_file(target.path, export_path, ignore_progress)
    assert not list(get_staging_root().iterdir())


def test_export_collection_writes_the_current_format(old_path, tmp_path, monkeypatch):
    append_migration(monkeypatch, migrate_titles)
    assert read_state(artsim.export_collection("mine", tmp_path)) == MIGRATED_STATE
