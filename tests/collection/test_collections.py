import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import artsim
from artsim.cli import build_app
from artsim.collection import features
from artsim.collection.artists import normalize_artist_name
from artsim.collection.browsing import browse_collection, get_work, list_artists, work_preview
from artsim.collection.layout import get_collection_directory, get_collections_directory
from artsim.collection.management import list_collection_names
from artsim.collection.originals import find_original_file
from artsim.collection.store import Collection
from artsim.runtime.errors import ArtsimError, Cancelled
from tests.collection.helpers import (
    count_complete_works,
    create_jpeg,
    create_unindexed_collection,
    list_works,
    write_image_files,
)

WORKS = [
    {
        "artist": "Paul Cézanne",
        "title": "The Card Players",
        "year": "1895",
        "inventory_number": "RF 1969.2",
    },
    {"artist": "CEZANNE, Paul", "title": "100% <b>apples</b>"},
    {"artist": "Paul Cézanne", "title": "Château Noir", "columns": {"Storage": "Rack 14"}},
    {"artist": "Hokusai", "title": "神奈川沖浪裏"},
    {"title": "Discarded"},
]


def list_titles(name, **query):
    return [work.title for work in browse_collection(name, **query).works]


def test_add_to_collection_skips_present_files_and_outlives_the_originals(home, tmp_path):
    directory = write_image_files(tmp_path / "in", ["Monet/a.jpg", "Monet/b.jpg"])
    (directory / "copy.jpg").write_bytes(create_jpeg(0))
    (directory / "truncated.jpg").write_bytes(create_jpeg(5)[:900])
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.writestr("Degas/c.jpg", create_jpeg(2))
    first = artsim.add_to_collection("mine", [directory, tmp_path / "more.zip"])
    second = artsim.add_to_collection("MINE", directory)
    assert (first.added, first.present, second.added, second.present) == (3, 1, 0, 3)
    assert [(s.file, "truncated" in s.error) for s in first.skipped] == [("truncated.jpg", True)]
    (work,) = browse_collection("mine", words="b.jpg").works
    assert find_original_file(Collection("mine"), work) == directory / "Monet" / "b.jpg"
    (directory / "Monet" / "b.jpg").write_bytes(create_jpeg(9))
    assert find_original_file(Collection("mine"), work) is None
    shutil.rmtree(directory)
    assert count_complete_works("mine") == 3 and work_preview("mine", 1).startswith(b"\xff\xd8")


def test_add_to_collection_creates_nothing_for_an_invalid_source(home, tmp_path):
    with pytest.raises(ArtsimError, match="no file or directory"):
        artsim.add_to_collection("mine", tmp_path / "typo")
    with pytest.raises(ArtsimError, match=r"no (pictures|images)"):
        artsim.add_to_collection("mine", tmp_path)
    assert list_collection_names() == ["starter"]


def test_list_artists_merges_spellings(home):
    create_unindexed_collection("mine", WORKS)
    counts = [(artist.name, artist.works) for artist in list_artists("mine")]
    assert counts == [("Paul Cézanne", 3), ("", 1), ("Hokusai", 1)]
    assert len(list_titles("mine", artist="paul_cezanne")) == 3
    assert list_titles("mine", artist="") == ["Discarded"]
    key = normalize_artist_name("P. S. Krøyer")
    assert key == normalize_artist_name("kroyer-p-s") != normalize_artist_name("Marie Krøyer")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("card", ["The Card Players"]),
        ("CHATEAU cez", ["Château Noir"]),
        ("1895", ["The Card Players"]),
        ("100%", ["100% <b>apples</b>"]),
        ("沖浪", ["神奈川沖浪裏"]),
        ("' OR 1=1 --", []),
        ("?", []),
        ("%", ["100% <b>apples</b>"]),
        ("RF 1969", ["The Card Players"]),
        ("1969.2", ["The Card Players"]),
        ("2.1969", []),
        ("rack", ["Château Noir"]),
    ],
)
def test_browse_collection_filters_by_word_prefixes(home, words, expected):
    create_unindexed_collection("mine", WORKS)
    assert list_titles("mine", words=words) == expected


def test_browse_collection_paginates_without_repeats(home):
    create_unindexed_collection(
        "mine", [{"artist": "AB"[n % 2], "title": "Same"} for n in range(7)]
    )
    pages = [browse_collection("mine", page=number, page_size=3) for number in (0, 2, 99)]
    assert [(p.number, p.pages, p.total) for p in pages] == [(n, 3, 7) for n in (1, 2, 3)]
    assert [work.id for page in pages for work in page.works] == [1, 3, 5, 7, 2, 4, 6]


def test_browse_collection_ranks_by_description():
    def find_best_title(description, **filters):
        return list_titles(None, description=description, **filters)[0]

    assert find_best_title("a huge breaking wave") == "The Great Wave off Kanagawa"
    assert find_best_title("a billiard table under lamps") == "The Night Café"
    assert find_best_title("a drawbridge over a river") == "The Langlois Bridge at Arles"
    assert "Wave" not in find_best_title("a huge breaking wave", artist="Vincent van Gogh")


def test_correct_work_updates_artist_filter_and_word_search(home):
    create_unindexed_collection("mine", WORKS)
    work = artsim.correct_work("mine", 5, artist="Émile\xa0Bernard\0", title="Breton Women")
    assert (work.artist, work.file) == ("Émile Bernard", "4.jpg")
    assert list_titles("mine", artist="emile bernard", words="breton") == ["Breton Women"]
    assert list_titles("mine", words="discarded") == []
    with pytest.raises(ArtsimError, match="got sha256"):
        artsim.correct_work("mine", 5, sha256="x")


def test_rename_artist_matches_every_spelling(home):
    create_unindexed_collection("mine", WORKS)
    assert artsim.rename_artist("mine", "paul cezanne", "Hokusai") == 3
    assert artsim.rename_artist("mine", "", "Monet") == 1
    assert [(a.name, a.works) for a in list_artists("mine")] == [("Hokusai", 4), ("Monet", 1)]
    with pytest.raises(ArtsimError, match="no work by"):
        artsim.rename_artist("mine", "Paul Cézanne", "x")


def test_remove_works_is_atomic(home):
    create_unindexed_collection("mine", WORKS)
    with pytest.raises(ArtsimError, match="no work number"):
        artsim.remove_works("mine", [1, 10**30])
    assert len(Collection("mine")) == 5
    artsim.remove_works("mine", [1, 2, 2])
    assert Collection("mine").list_ids() == [3, 4, 5]


@given(st.text(min_size=1, max_size=120) | st.sampled_from(["..", "../x", "CON", "a/b", ".x"]))
def test_get_collection_directory_prevents_path_traversal(name):
    try:
        directory = get_collection_directory(name)
    except ArtsimError as error:
        assert "name" in str(error)
    else:
        assert directory.parent == get_collections_directory()
        assert directory.name.replace("-", "").isalnum()


def test_collection_can_be_created_listed_and_deleted(home):
    artsim.create_collection("Musée / 1")
    with pytest.raises(ArtsimError, match="already"):
        artsim.create_collection("MUSÉE / 1")
    sizes = [(info.name, info.works) for info in artsim.list_collections()]
    assert sizes == [("starter", 27), ("Musée / 1", 0)]
    artsim.delete_collection("musée / 1")
    assert list_collection_names() == ["starter"]
    with pytest.raises(ArtsimError, match="no collection named"):
        artsim.delete_collection("..")


def test_export_and_import_round_trip_without_encoding(home, tmp_path, monkeypatch):
    artsim.add_to_collection("mine", write_image_files(tmp_path / "in", ["Monet/a.jpg", "b.jpg"]))
    artsim.correct_work("mine", 1, licence="CC0", page="https://museum.example/1")
    expected_records, preview = list_works("mine"), work_preview("mine", 2)
    file = artsim.export_collection("mine", tmp_path / "copy")
    assert file.name == "copy.artsim" and str(tmp_path).encode() not in file.read_bytes()
    artsim.delete_collection("mine")
    monkeypatch.setattr(features, "encode_images", None)
    name, report = artsim.import_collection(file)
    assert (name, report.added, count_complete_works("mine")) == ("mine", 2, 2)
    assert list_works("mine") == expected_records
    assert work_preview("mine", 2) == preview
    assert artsim.add_to_collection("mine", file).present == 2


def test_export_collection_keeps_the_existing_file_when_cancelled(home, tmp_path):
    def cancel_operation(*_):
        raise Cancelled

    create_unindexed_collection("mine", WORKS)
    (file := tmp_path / "copy.artsim").write_bytes(b"earlier")
    with pytest.raises(Cancelled):
        artsim.export_collection("mine", file, cancel_operation)
    assert list(tmp_path.iterdir()) == [file] and file.read_bytes() == b"earlier"


@pytest.mark.parametrize(
    ("sql_script", "expected_message"),
    [
        ("PRAGMA user_version = 99", "newer artsim"),
        ("PRAGMA user_version = 0", "not an exported collection"),
        ("CREATE TRIGGER t AFTER UPDATE ON meta BEGIN SELECT 1; END", "not an exported collection"),
        ("DROP TABLE meta", "not an exported collection"),
        ("CREATE VIEW endless AS SELECT 1", "not an exported collection"),
        ("UPDATE previews SET jpeg = 'a/path.jpg'", "corrupt"),
    ],
)
def test_import_collection_rejects_an_invalid_file(home, tmp_path, sql_script, expected_message):
    create_unindexed_collection("mine", WORKS)
    file = artsim.export_collection("mine", tmp_path)
    with closing(sqlite3.connect(file)) as database:
        database.executescript(sql_script)
    with pytest.raises(ArtsimError, match=expected_message):
        artsim.import_collection(file, "other")
    assert sum(info.works for info in artsim.list_collections() if info.name == "other") == 0


def test_import_collection_skips_corrupt_previews_and_recomputes_corrupt_features(home, tmp_path):
    artsim.add_to_collection("mine", write_image_files(tmp_path / "in", ["a.jpg", "b.jpg"]))
    file = artsim.export_collection("mine", tmp_path)
    with closing(sqlite3.connect(file)) as database:
        database.executescript(
            "UPDATE previews SET jpeg = x'00' WHERE work = 1; UPDATE features SET data = x'000000'"
        )
    _, report = artsim.import_collection(file, "other")
    assert [s.file for s in report.skipped] == ["a.jpg"] and count_complete_works("other") == 1


def test_collection_commands_add_edit_transfer_and_delete(home, tmp_path):
    def run_command(*arguments, exit_code=0, stdin=None):
        result = CliRunner().invoke(build_app(), ["collection", *map(str, arguments)], input=stdin)
        assert result.exit_code == exit_code, result.output
        return result.stdout

    def run_json_command(*arguments, exit_code=0):
        output = run_command(*arguments, "--json", exit_code=exit_code)
        return [json.loads(line) for line in output.splitlines()]

    directory = write_image_files(tmp_path / "in", ["a.jpg", "b.jpg", "notes.txt"])
    output = run_command("add", "mine", directory, "--artist", "Monet")
    assert output == "Added 2 works to mine. Skipped 1.\n"
    (directory / "empty.jpg").touch()
    first, *_, last = run_json_command("add", "mine", directory, exit_code=1)
    assert first == {"file": "empty.jpg", "error": "The file is empty."}
    assert last.pop("notes")[1] == {"file": "b.jpg", "message": "There already as work 2."}
    assert last == {"collection": "mine", "added": 0, "present": 2, "skipped": 2}
    (table := tmp_path / "late.csv").write_text("Foto;Wer;Lot\na.jpg;Degas;7\n")
    mapping = ("--column", "wer=artist")
    assert "a.jpg (Degas)" in run_command("preview-catalog", table, *mapping)
    output = run_command("apply-catalog", "mine", table, *mapping, "--dry-run")
    assert "artist: 'Monet' -> 'Degas'" in output and get_work("mine", 1).artist == "Monet"
    run_command("export-catalog", "mine", tmp_path / "list.csv")
    (update,) = run_json_command("apply-catalog", "mine", tmp_path / "list.csv")
    assert (update["changed_count"], update["unchanged_count"]) == (0, 2)
    assert "do not keep" in run_command("originals", "--no-keep")
    assert run_command("repair", "mine") == "mine is intact.\n"
    run_command("keep-both", "mine", 1, 2)
    run_command("edit", "mine", 2, "--title", "Lilies")
    assert [work["id"] for work in run_json_command("show", "mine", "--words", "lil")] == [2]
    run_command("rename-artist", "mine", "monet", "Claude Monet")
    assert run_json_command("artists", "mine") == [{"name": "Claude Monet", "works": 2}]
    run_command("export", "mine", tmp_path / "x.artsim")
    run_command("import", tmp_path / "x.artsim", "--name", "copy")
    run_command("remove", "mine", 1)
    run_command("delete", "copy", stdin="n\n", exit_code=1)
    sizes = [(info["name"], info["works"]) for info in run_json_command("list")]
    assert sizes[1:] == [("copy", 2), ("mine", 1)]
    run_command("delete", "mine", "--yes")
    assert get_work("copy", 2).title == "Lilies" and "mine" not in run_command("list")
    assert [item["name"] for item in run_json_command("trash")] == ["mine"]
    run_command("restore", "mine")
    run_command("rename", "mine", "ours")
    assert "until" in run_command("trash", "ours")
    run_command("restore", "ours", 1)
    run_command("import", tmp_path / "x.artsim", "--name", "ours", "--merge")
    run_command("empty-trash", "--yes")
    assert [work.id for work in list_works("ours")] == [1, 2]
