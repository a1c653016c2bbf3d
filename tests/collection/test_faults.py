"""Fault injection: kills, full disks, corruption and concurrency must not lose or tear data."""

import errno
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import artsim
from artsim.collection import adding, index
from artsim.collection.browsing import browse_collection
from artsim.collection.database import FORMAT
from artsim.collection.features import list_missing_features, read_features
from artsim.collection.layout import get_staging_root
from artsim.collection.management import list_collection_names
from artsim.collection.records import Entry, Record
from artsim.collection.store import Collection
from artsim.encoders import registry
from artsim.encoders.head import DINO_EMBEDDING
from artsim.pipeline.registry import list_active_features
from artsim.runtime.errors import USER_ERRORS, ArtsimError, Cancelled, format_error
from tests.collection.helpers import (
    count_complete_works,
    create_unindexed_collection,
    write_image_files,
)

# Executes argv[2], and sends itself SIGKILL at SQL write or directory change number argv[1].
KILL_SCRIPT = """
import os, signal, sqlite3, sys
remaining_count = int(sys.argv[1])
def count_write():
    global remaining_count
    if (remaining_count := remaining_count - 1) == 0:
        os.kill(os.getpid(), signal.SIGKILL)
def connect_with_trace(*args, connect=sqlite3.connect, **options):
    database = connect(*args, **options)
    database.execute("PRAGMA cache_size = 1")  # spills uncommitted pages to the file
    verbs = ("INSERT", "DELETE", "UPDATE", "CREATE")
    database.set_trace_callback(lambda sql: sql.lstrip().startswith(verbs) and count_write())
    return database
sqlite3.connect = connect_with_trace
events = ("os.rename", "os.remove", "os.rmdir")
sys.addaudithook(lambda event, args: event in events and count_write())
exec(sys.argv[2])
"""


def run_until_killed(write_count, statement):
    """Run `statement` in a subprocess. Return True if it reached write number `write_count`."""
    command = [sys.executable, "-c", KILL_SCRIPT, str(write_count), statement]
    exit_code = subprocess.run(command).returncode
    assert exit_code in (0, -signal.SIGKILL)
    return bool(exit_code)


def write_images(directory, count, first=0):
    return write_image_files(directory, [f"{first + offset}.jpg" for offset in range(count)], first)


def add_images(name, directory, stored_features):
    entries = [Entry(Record(file=path.name), path) for path in sorted(directory.glob("*.jpg"))]
    adding.add_entries(Collection(name, create=True), entries, stored_features)


def is_own_nearest_neighbor(name, id):
    collection = Collection(name)
    vector = read_features(collection, DINO_EMBEDDING, [id])[id]
    return list(index.search_index(collection, DINO_EMBEDDING, vector[None], 1)[0]) == [id]


def test_add_to_collection_keeps_committed_batches_and_resumes_after_a_kill(home, tmp_path):
    directory, rng, work_counts = write_images(tmp_path, 10), random.Random(1), [0]
    add_statement = (
        "from artsim.collection import adding; adding.get_batch_size = lambda: 2\n"
        f"from artsim import *; add_to_collection('mine', {str(directory)!r})"
    )
    assert run_until_killed(rng.randint(2, 8), add_statement)  # while the tables are being created
    assert list_collection_names() == ["starter"]
    artsim.create_collection("mine")
    batch_write_count = 5 + 3 * len(list_active_features())
    for _ in range(3):
        write_count = rng.randint(batch_write_count, 2 * batch_write_count)
        assert run_until_killed(write_count, add_statement)
        work_counts.append(count_complete_works("mine"))
    assert work_counts == sorted(work_counts) and any(0 < count < 10 for count in work_counts)
    artsim.add_to_collection("mine", directory)
    assert count_complete_works("mine") == 10
    assert is_own_nearest_neighbor("mine", Collection("mine").list_ids()[-1])


def test_remove_works_and_delete_collection_are_atomic_under_a_kill(home, tmp_path):
    artsim.add_to_collection("mine", write_images(tmp_path / "in", 4))
    remove_statement = "from artsim.collection import trash; trash.remove_works('mine', [1, 2, 3])"
    for write_count in random.Random(0).sample(range(1, 9), 3):
        assert run_until_killed(write_count, remove_statement) and count_complete_works("mine") == 4
    delete_statement = "from artsim.collection import trash; trash.delete_collection('mine')"
    outcomes = []
    while (
        run_until_killed(len(outcomes) + 1, delete_statement) and "mine" in list_collection_names()
    ):
        outcomes.append(count_complete_works("mine"))
    assert set(outcomes) == {4} and list_collection_names() == ["starter"]
    assert count_complete_works(artsim.restore_collection("mine")) == 4


def test_rename_collection_is_completed_after_a_kill_before_the_move(home):
    identity, _ = create_unindexed_collection("old", [{}]).get_revision()
    statement = (
        "from artsim.collection import management\n"
        "management.move_collection_directory = lambda *_: os.kill(os.getpid(), signal.SIGKILL)\n"
        "management.rename_collection('old', 'new')"
    )
    assert run_until_killed(0, statement)
    assert list_collection_names() == ["starter", "new"]
    assert Collection("new").get_revision()[0] == identity


def test_export_collection_leaves_no_file_after_a_kill(home, tmp_path):
    create_unindexed_collection("mine", [{}])
    statement = (
        "from artsim.collection.transfer import export_collection\n"
        f"export_collection('mine', {str(tmp_path)!r}, lambda *_: os.kill(os.getpid(), 9))"
    )
    assert run_until_killed(0, statement)
    assert not list(tmp_path.iterdir()) and list(get_staging_root().iterdir())
    artsim.list_collections()
    assert not list(get_staging_root().iterdir())


def test_add_and_export_report_a_full_disk_without_data_loss(home, tmp_path, monkeypatch):
    artsim.add_to_collection("mine", write_images(tmp_path / "a", 2))
    new_images = write_images(tmp_path / "b", 4, first=2)

    def connect_with_size_limit(*args, connect=sqlite3.connect, **options):
        database = connect(*args, **options)
        database.execute("PRAGMA max_page_count = 1")  # the file may not grow
        return database

    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(USER_ERRORS) as add_error:
        patch.setattr(sqlite3, "connect", connect_with_size_limit)
        artsim.add_to_collection("mine", new_images)
    with monkeypatch.context() as patch, pytest.raises(USER_ERRORS) as export_error:
        patch.setattr(os, "fsync", raise_disk_full)
        artsim.export_collection("mine", tmp_path / "out" / "x.artsim")
    assert all("disk is full" in format_error(e.value) for e in (add_error, export_error))
    assert count_complete_works("mine") == 2 and not list((tmp_path / "out").iterdir())
    assert artsim.add_to_collection("mine", new_images).added == 4


@contextmanager
def make_read_only(directory):
    """Remove write permissions. Root ignores them, so it switches its euid to `nobody`."""
    paths, user_id = [directory, *directory.rglob("*")], os.geteuid()
    for path in paths:
        path.chmod(0o555 if path.is_dir() else 0o444)
    os.seteuid(user_id or 65534)
    try:
        yield
    finally:
        os.seteuid(user_id)
        for path in paths:
            path.chmod(0o755)


def test_read_only_home_allows_search_and_rejects_writes(monkeypatch):
    monkeypatch.setattr(index, "_MIN_CHANGE_COUNT_TO_SAVE", 1)
    with tempfile.TemporaryDirectory() as home_path:  # `nobody` cannot access pytest's tmp_path
        monkeypatch.setenv("ARTSIM_HOME", home_path)
        artsim.add_to_collection("mine", write_images(Path(home_path, "a"), 2))
        new_images = write_images(Path(home_path, "b"), 1, first=2)
        with make_read_only(Path(home_path)):
            assert browse_collection("mine").total == 2 and is_own_nearest_neighbor("mine", 2)
            for modify_collection in (
                lambda: artsim.add_to_collection("mine", new_images),
                lambda: artsim.add_to_collection("new", new_images),
                lambda: artsim.remove_works("mine", [1]),
                lambda: artsim.delete_collection("mine"),
            ):
                with pytest.raises(USER_ERRORS) as error:
                    modify_collection()
                assert "No permission" in format_error(error.value)
        assert count_complete_works("mine") == 2


CORRUPTIONS = {
    "empty": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "overwritten": lambda data: random.Random(0).randbytes(len(data)),
    "partly zeroed": lambda data: data[:200] + bytes(len(data) - 400) + data[-200:],
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_search_index_rebuilds_a_corrupt_index_file(home, tmp_path, monkeypatch, corruption):
    monkeypatch.setattr(index, "_MIN_CHANGE_COUNT_TO_SAVE", 1)
    artsim.add_to_collection("mine", write_images(tmp_path, 3))
    assert is_own_nearest_neighbor("mine", 2)
    (file,) = Collection("mine").directory.glob("indexes/*.faiss")
    file.write_bytes(CORRUPTIONS[corruption](file.read_bytes()))
    index._get_cached_index.cache_clear()  # simulates a new process
    assert all(is_own_nearest_neighbor("mine", id) for id in (1, 2, 3))


def test_search_index_reflects_removed_works_and_a_recreated_collection(home, tmp_path):
    artsim.add_to_collection("mine", write_images(tmp_path / "a", 3))
    collection = Collection("mine")
    query = read_features(collection, DINO_EMBEDDING, [1])[1][None]

    def search_collection(**filters):
        return index.search_index(collection, DINO_EMBEDDING, query, 9, **filters)[0]

    assert set(search_collection(included_ids=[2])) == {2} and not search_collection(
        included_ids=[]
    )
    assert set(search_collection(excluded_ids=[2])) == {1, 3}
    artsim.remove_works("mine", [1])
    assert set(search_collection()) == {2, 3}
    artsim.delete_collection("mine")
    artsim.add_to_collection("mine", write_images(tmp_path / "b", 1, first=9))
    assert list(search_collection()) == [1] and search_collection()[1] < 0.9


def test_newer_or_corrupt_collection_is_listed_but_not_opened(home):
    newer, corrupt = (
        create_unindexed_collection("newer", [{}]),
        create_unindexed_collection("corrupt", [{}]),
    )
    with closing(sqlite3.connect(newer.path)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT.version + 1}")
    corrupt.path.write_bytes(b"no database" * 99)
    expected_bytes = newer.path.read_bytes()
    with pytest.raises(ArtsimError, match="Upgrade artsim"):
        artsim.correct_work("newer", 1, title="x")
    problems = {info.name: info.problem for info in artsim.list_collections() if info.problem}
    assert "newer artsim" in problems.pop("newer")
    assert newer.path.read_bytes() == expected_bytes
    assert list_collection_names() == ["starter"]
    artsim.delete_collection(*problems)
    assert not corrupt.directory.exists()


def test_search_index_recomputes_outdated_features_from_the_previews(home, tmp_path, monkeypatch):
    active_features = list_active_features()
    with monkeypatch.context() as patch:
        patch.setattr(registry, "PREPROCESSING_VERSION", "another-version")
        add_images("mine", write_images(tmp_path, 3), active_features)
        query = read_features(Collection("mine"), DINO_EMBEDDING, [2])[2][None]
    shutil.rmtree(tmp_path)
    assert not read_features(Collection("mine"), DINO_EMBEDDING, [2])
    assert list_missing_features(Collection("mine"), active_features) == active_features
    assert index.search_index(Collection("mine"), DINO_EMBEDDING, query, 1)[0][2] > 0.9
    artsim.reindex_collection("mine")
    assert count_complete_works("mine") == 3
    assert not list_missing_features(Collection("mine"), active_features)


def test_collection_supports_two_writers_and_a_concurrent_reader(home, tmp_path):
    artsim.add_to_collection("mine", write_images(tmp_path / "first", 1))
    # The two directories have 6 images in common.
    directories = [write_images(tmp_path / str(first), 12, first) for first in (1, 7)]
    command = [sys.executable, "-m", "artsim", "collection", "add", "mine"]
    writers = [subprocess.Popen([*command, directory]) for directory in directories]
    work_counts = []
    while any(writer.poll() is None for writer in writers):
        work_counts.append(browse_collection("mine").total)
        assert is_own_nearest_neighbor("mine", Collection("mine").list_ids()[-1])
        time.sleep(0.05)
    assert [writer.returncode for writer in writers] == [0, 0]
    assert work_counts == sorted(work_counts) and work_counts[0] == 1
    assert count_complete_works("mine") == 19
    assert all(is_own_nearest_neighbor("mine", id) for id in Collection("mine").list_ids())


def test_correct_work_loses_no_concurrent_update(home):
    create_unindexed_collection("mine", [{}])
    fields = ("artist", "title", "year", "genre", "credit", "licence")
    with ThreadPoolExecutor(len(fields)) as pool:
        list(pool.map(lambda field: artsim.correct_work("mine", 1, **{field: field}), fields))
    (work,) = browse_collection("mine").works
    assert tuple(getattr(work, field) for field in fields) == fields


def test_add_to_collection_stops_on_cancellation_or_deletion(home, tmp_path, monkeypatch):
    monkeypatch.setattr(adding, "get_batch_size", lambda: 1)
    directory = write_images(tmp_path, 6)

    def cancel_add(done, total, message):
        if done == 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        artsim.add_to_collection("mine", directory, progress=cancel_add)
    assert count_complete_works("mine") == 2

    def delete_during_add(done, total, message):
        if done == 3:
            artsim.delete_collection("mine")

    with pytest.raises(USER_ERRORS, match="has been deleted"):
        artsim.add_to_collection("mine", directory, progress=delete_during_add)
    assert list_collection_names() == ["starter"]
