"""Renaming, the trash, imports, kept originals and repairs. No encoder runs."""

import os
import sqlite3
import time
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import artsim
from artsim.cli.collection_output import show_add_progress
from artsim.collection import starter, trash
from artsim.collection.database import FORMAT
from artsim.collection.editing import list_distinct_pairs
from artsim.collection.features import write_features
from artsim.collection.management import list_collection_names
from artsim.collection.originals import find_original_file, record_missing_sizes
from artsim.collection.store import Collection
from artsim.pipeline import indexing
from artsim.runtime.errors import ArtsimError
from tests.collection.helpers import (
    add_without_features,
    create_jpeg,
    create_unindexed_collection,
    list_works,
    write_image_files,
)


@pytest.fixture(autouse=True)
def featureless_home(home, monkeypatch):
    monkeypatch.setattr(indexing, "list_active_features", list)


def create_collection(name, work_count):
    records = [{"title": f"Work {n}", "columns": {"Rack": str(n)}} for n in range(work_count)]
    collection = create_unindexed_collection(name, records)
    with collection.begin_transaction(write=True) as database:
        write_features(database, collection.list_ids(), {"test": np.ones((work_count, 4000))})
    return collection


def count_features(name):
    with Collection(name).begin_transaction() as database:
        return database.execute("SELECT count(*) FROM features").fetchone()[0]


def add_zip(name, path, index):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{index}.jpg", create_jpeg(index))
    artsim.add_to_collection(name, path)
    path.unlink()
    return list_works(name)[-1]


def test_rename_collection_keeps_identity_and_works():
    identity, _ = create_collection("Loans", 2).get_revision()
    expected_works = list_works("Loans")
    artsim.create_collection("Other")
    for new_name in ("other", "Starter"):
        with pytest.raises(ArtsimError, match="already exists"):
            artsim.rename_collection("Loans", new_name)
    artsim.rename_collection("loans", "musée")
    artsim.rename_collection("musée", "Musée")
    assert list_collection_names() == ["starter", "Musée", "Other"]
    assert Collection("Musée").get_revision()[0] == identity
    assert list_works("Musée") == expected_works


def test_restore_works_returns_numbers_records_and_features():
    collection, expected_works = create_collection("mine", 3), list_works("mine")
    artsim.remove_works("mine", [1, 3])
    assert [deleted.work.id for deleted in artsim.list_deleted_works("mine")] == [1, 3]
    with pytest.raises(ArtsimError, match="No work number 2 was removed"):
        artsim.restore_works("mine", [1, 2])
    assert collection.list_ids() == [2]
    artsim.restore_works("mine", [3, 1])
    assert list_works("mine") == expected_works and count_features("mine") == 3
    assert collection.read_preview(3) == create_jpeg(2) and not artsim.list_deleted_works("mine")


def test_restore_works_names_the_work_that_has_the_same_file(tmp_path):
    add_without_features("mine", write_image_files(tmp_path, ["a.jpg"]))
    artsim.remove_works("mine", [1])
    add_without_features("mine", tmp_path)
    with pytest.raises(ArtsimError, match="added again as work 2"):
        artsim.restore_works("mine", [1])


def test_restore_collection_never_replaces_a_newer_one():
    create_collection("Loans", 2)
    artsim.delete_collection("Loans")
    create_collection("Loans", 1)
    assert artsim.restore_collection("loans") == "Loans (2)"
    assert (len(Collection("Loans")), len(Collection("Loans (2)"))) == (1, 2)
    assert not artsim.list_deleted_collections()


def test_restore_collection_restores_a_corrupt_one_under_a_new_name():
    path = create_collection("Loans", 12).path
    os.truncate(path, path.stat().st_size - 8192)
    artsim.delete_collection("Loans")
    artsim.restore_collection("Loans", "Old loans")
    assert artsim.repair_collection("Old loans").recovered_count == 12
    assert list_collection_names() == ["starter", "Old loans"]


def test_older_collection_is_readable_on_a_read_only_disk(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(FORMAT, "_migrations", ())
        patch.setattr(FORMAT, "version", 1)
        old_bytes = (path := Collection("old", create=True).path).read_bytes()

    def connect_read_only(name, *args, connect=sqlite3.connect, **options):
        is_original = str(path) in str(name)
        return connect(
            name.replace("mode=rw", "mode=ro") if is_original else name, *args, **options
        )

    monkeypatch.setattr(sqlite3, "connect", connect_read_only)
    assert artsim.browse_collection("old", words="rack").total == 0
    with pytest.raises(sqlite3.OperationalError, match="readonly"):
        artsim.rename_collection("old", "new")
    assert path.read_bytes() == old_bytes


def test_show_add_progress_prints_how_far_an_interrupted_add_got(capsys):
    with pytest.raises(KeyboardInterrupt), show_add_progress() as progress:
        progress(32, 1200, "Adding pictures")
        raise KeyboardInterrupt
    assert "Stopped after 32 of 1,200 (adding pictures)." in capsys.readouterr().err


def test_trash_expires_after_the_retention_period(home, tmp_path, monkeypatch):
    work, now = add_zip("mine", tmp_path / "a.zip", 0), time.time()
    kept_path = find_original_file(Collection("mine"), work)
    artsim.remove_works("mine", [work.id])
    create_collection("old", 1)
    artsim.delete_collection("old")
    for days, expected_count in ((29.9, 1), (30.1, 0)):
        monkeypatch.setattr(trash.time, "time", lambda days=days: now + days * 86400)
        assert len(artsim.list_deleted_collections()) == expected_count
        assert len(artsim.list_deleted_works("mine")) == expected_count == kept_path.exists()
    assert len(list(home.glob("collections/**/collection.sqlite"))) == 1


def test_import_collection_creates_a_new_collection_with_the_same_numbers(tmp_path):
    create_collection("Musée: 1/2", 5)
    artsim.remove_works("Musée: 1/2", [1, 5])
    artsim.mark_distinct_works("Musée: 1/2", 2, 4)
    path = artsim.export_collection("Musée: 1/2", tmp_path)
    assert path.name == "Musée- 1-2.artsim"
    name, _ = artsim.import_collection(path)
    assert name == "Musée: 1/2 (2)" and list_works(name) == list_works("Musée: 1/2")
    assert Collection(name).get_revision()[0] != Collection("Musée: 1/2").get_revision()[0]
    assert list_distinct_pairs(Collection(name)) == {frozenset([2, 4])}
    assert add_zip(name, tmp_path / "a.zip", 9).id == 6  # 5 is not reused


def test_import_collection_merges_only_on_request(tmp_path):
    create_collection("mine", 3), create_collection("other", 1)
    path = artsim.export_collection("mine", tmp_path, include_columns=False)
    assert b"Rack" not in path.read_bytes()
    with pytest.raises(ArtsimError, match="already exists"):
        artsim.import_collection(path, "other")
    _, report = artsim.import_collection(path, "other", merge=True)
    assert [work.title[-1] for work in list_works("other")] == ["0", "1", "2", "0"]
    assert [note.message for note in report.notes] == ["Its number 1 was in use, so it is work 4."]


def test_zipped_work_keeps_its_file_until_that_is_turned_off(tmp_path):
    work = add_zip("mine", tmp_path / "a.zip", 0)
    assert find_original_file(Collection("mine"), work).read_bytes() == create_jpeg(0)
    assert max(work.width, work.height) == 160
    artsim.add_to_collection("mine", write_image_files(tmp_path / "in", ["b.jpg"], first=1))
    artsim.set_keep_originals(False)
    assert not find_original_file(Collection("mine"), add_zip("mine", tmp_path / "a.zip", 2))
    expected_megabytes = pytest.approx(len(create_jpeg(0)) / 1e6, abs=0.001)
    assert artsim.list_collections()[1].originals_megabytes == expected_megabytes
    assert artsim.delete_kept_originals("mine") == expected_megabytes
    assert not find_original_file(Collection("mine"), work) and len(Collection("mine")) == 3


@pytest.mark.parametrize("options", [{}, {"include_originals": True}])
def test_export_collection_includes_originals_only_on_request(tmp_path, options):
    work = add_zip("mine", tmp_path / "a.zip", 0)
    name, _ = artsim.import_collection(artsim.export_collection("mine", tmp_path, **options))
    assert bool(find_original_file(Collection(name), work)) == bool(options)


def test_record_missing_sizes_reads_the_source_file(tmp_path):
    add_without_features("mine", write_image_files(tmp_path, ["a.jpg"]))
    collection, expected_works = Collection("mine"), list_works("mine")
    with collection.begin_transaction(write=True) as database:
        database.execute("UPDATE works SET width = 0, height = 0")
    record_missing_sizes(collection, list_works("mine"))
    assert list_works("mine") == expected_works


CORRUPTIONS = {  # each with the least number of the 12 works that must be recovered
    "empty": (lambda data: b"", 0),
    "overwritten": (lambda data: b"no database" * 99, 0),
    "truncated": (lambda data: data[: len(data) // 3], 3),
    "last page truncated": (lambda data: data[:-100], 12),
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_collection_is_named_kept_recovered_and_restored(tmp_path, corruption):
    corrupt_bytes, min_count = CORRUPTIONS[corruption]
    path, expected_works = create_collection("Musée", 12).path, list_works("Musée")
    backup_path = artsim.export_collection("Musée", tmp_path)
    path.write_bytes(data := corrupt_bytes(path.read_bytes()))
    _, info = artsim.list_collections()
    assert (info.name, info.is_corrupt) == ("Musée", True)
    with pytest.raises(ArtsimError, match="'Musée' is corrupt"):
        add_zip("Musée", tmp_path / "a.zip", 0)
    report = artsim.repair_collection("Musée")
    assert Path(report.corrupt_file).read_bytes() == data
    assert len(list_works("Musée")) == report.recovered_count >= min_count
    assert set(list_works("Musée")) <= set(expected_works)
    path.write_bytes(data)
    assert artsim.import_collection(backup_path)[0] == "Musée"
    assert list_works("Musée") == expected_works


def test_repair_collection_rebuilds_a_lost_preview_from_the_source_file(tmp_path):
    add_without_features("mine", write_image_files(tmp_path, [f"{n}.jpg" for n in range(12)]))
    path, expected_works = Collection("mine").path, list_works("mine")
    (tmp_path / "11.jpg").unlink(), (tmp_path / "9.jpg").unlink()
    os.truncate(path, path.stat().st_size - 3 * 8192)
    report = artsim.repair_collection("mine")
    assert [work.file for work in report.lost_works] == ["9.jpg"]
    assert list_works("mine") == expected_works[:-1]


@pytest.mark.parametrize("corruption", [*CORRUPTIONS, "page zeroed"])
def test_corrupt_starter_is_rebuilt(monkeypatch, corruption):
    entries = starter.list_starter_entries()[:3]
    monkeypatch.setattr(starter, "list_starter_entries", lambda: entries)
    expected_titles = [work.title for work in artsim.browse_collection().works]
    data = bytearray((path := Collection("starter").path).read_bytes())
    if corruption in CORRUPTIONS:
        data = CORRUPTIONS[corruption][0](data)
    else:
        with closing(sqlite3.connect(path)) as database:
            query = "SELECT rootpage FROM sqlite_master WHERE name = 'previews'"
            (page,) = database.execute(query).fetchone()
        data[(page - 1) * 8192 : page * 8192] = bytes(8192)
    path.write_bytes(data)
    assert list_collection_names() == ["starter"]
    works = artsim.browse_collection().works
    assert [work.title for work in works] == expected_titles
    assert all(Collection("starter").load_preview_image(work.id) for work in works)
