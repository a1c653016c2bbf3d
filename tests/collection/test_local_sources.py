import random
import unicodedata
import zipfile
from contextlib import ExitStack
from pathlib import PurePosixPath

import pytest

from artsim.collection.importers import files
from artsim.collection.importers.filename_parsing import infer_records
from artsim.collection.importers.local import SourceScan
from artsim.collection.report import IgnoredItem
from artsim.images.loader import compute_sha256
from artsim.runtime.errors import ArtsimError
from tests.collection.helpers import create_jpeg, write_image_files


def collect_records(*sources, artist=""):
    """Return (artist, title, year) by file name, and the skipped items by file name."""
    with ExitStack() as stack:
        scan = SourceScan(sources, stack)
    entries, skipped = scan.list_entries(artist), scan.skipped
    records = {e.record.file: (e.record.artist, e.record.title, e.record.year) for e in entries}
    assert len(records) == len(entries)
    return records, {item.file: item for item in skipped}


def write_zip(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "Realism/vincent-van-gogh_the-sower-1888(1).jpg",
            ("Vincent van Gogh", "The sower", "1888"),
        ),
        ("Baroque/rembrandt_the-night-watch-1642.jpg", ("Rembrandt", "The night watch", "1642")),
        ("albrecht-durer_lion.jpg", ("Albrecht Durer", "Lion", "")),
        ("Paul Cézanne/Aix/Mont Sainte-Victoire.tif", ("Paul Cézanne", "Mont Sainte-Victoire", "")),
        ("images/claude_monet/1906/lilies.jpg", ("Claude Monet", "lilies", "")),
        ("Van Gogh/starry-night_detail.jpg", ("Van Gogh", "starry-night detail", "")),
        ("scans/img_2019-1.jpg", ("", "img 2019-1", "")),
        ("DSC_0042.JPG", ("", "DSC 0042", "")),
    ],
)
def test_infer_records_parses_file_and_directory_names(name, expected):
    (record,) = infer_records([PurePosixPath(name)])
    assert (record.artist, record.title, record.year) == expected


def test_infer_records_resolves_an_ambiguous_name_from_its_siblings():
    names = ["Baroque/rembrandt_danae.jpg", "Baroque/frans-hals_the-lute-player.jpg"]
    records = infer_records([PurePosixPath(name) for name in names])
    assert [record.artist for record in records] == ["Rembrandt", "Frans Hals"]


def test_source_scan_reports_non_images_and_ignores_hidden_files(tmp_path):
    write_image_files(
        tmp_path, ["Monet/a.JPG", "Monet/._a.JPG", ".git/b.jpg", "notes.txt", "Thumbs.db"]
    )
    (tmp_path / "Monet" / "loop").symlink_to(tmp_path)
    records, skipped = collect_records(tmp_path)
    assert records == {"Monet/a.JPG": ("Monet", "a", "")}
    assert list(skipped) == ["notes.txt"] and isinstance(skipped["notes.txt"], IgnoredItem)


def test_source_scan_prefers_catalog_then_artist_argument_then_directory(tmp_path):
    write_image_files(tmp_path, ["Loans/a.jpg", "Loans/b.jpg", "Loans/c.jpg"])
    (tmp_path / "list.csv").write_text("Filename;Painter;Date\na.jpg;Degas;1874.0\nb.jpg;;\n")
    expected = [("Degas", "a", "1874"), ("", "b", ""), ("Loans", "c", "")]
    assert list(collect_records(tmp_path)[0].values()) == expected
    assert [r[0] for r in collect_records(tmp_path, artist="X")[0].values()] == ["Degas", "X", "X"]


def test_source_scan_resolves_catalog_paths_and_stores_no_absolute_path(tmp_path):
    write_image_files(tmp_path, ["far/a.jpg", "near/sub/b.jpg", "near/C.png", "near/unlisted.jpg"])
    table = tmp_path / "near" / "list.csv"
    table.write_text(f"file,title\n{tmp_path / 'far/a.jpg'},A\nsub\\b.jpg,B\nc,C\ngone.jpg,D\n")
    records, skipped = collect_records(table)
    titles = {file: record[1] for file, record in records.items()}
    assert titles == {"a.jpg": "A", "sub/b.jpg": "B", "C.png": "C"}
    assert "not found" in skipped["gone.jpg"].error


@pytest.mark.parametrize("location", ["inside", "sidecar", "separate"])
def test_source_scan_finds_the_catalog_of_a_zip(tmp_path, location):
    table = "file,artist,title\nC:\\Scans\\café.JPG,Van Gogh,Terrace\nsub/2,Monet,Lilies\n"
    decomposed = unicodedata.normalize("NFD", "café.jpg")
    members = {f"loans/{decomposed}": "x", "loans/sub/2.png": "x", "__MACOSX/loans/._2.png": "x"}
    sources = [tmp_path / "loans.zip"]
    if location == "inside":
        members["loans/catalogue.csv"] = table
    else:
        path = tmp_path / ("loans.csv" if location == "sidecar" else "x.csv")
        path.write_text(table, "utf-8")
        sources += [path] if location == "separate" else []
    write_zip(sources[0], members)
    expected = {decomposed: ("Van Gogh", "Terrace", ""), "sub/2.png": ("Monet", "Lilies", "")}
    assert collect_records(*sources) == (expected, {})


def test_source_scan_sorts_cataloged_images_first(tmp_path):
    write_image_files(tmp_path, ["a copy.jpg", "b.jpg"])
    (tmp_path / "list.csv").write_text("file,title\nb.jpg,Olympia\n")
    assert list(collect_records(tmp_path)[0]) == ["b.jpg", "a copy.jpg"]


def test_source_scan_skips_ambiguous_and_unmatched_rows(tmp_path):
    write_image_files(tmp_path, ["Degas/1.jpg", "Monet/1.jpg"])
    (tmp_path / "list.csv").write_text("file,title\n1.jpg,Which\nManet/1.jpg,Olympia\n")
    records, skipped = collect_records(tmp_path)
    assert [record[1] for record in records.values()] == ["1", "1"]
    assert "matches both" in skipped["1.jpg"].error
    assert "not found" in skipped["Manet/1.jpg"].error


def test_source_scan_rejects_a_catalog_without_file_column_but_ignores_other_tables(tmp_path):
    write_image_files(tmp_path, ["a.jpg"])
    (tmp_path / "prices.csv").write_text("lot,price\n1,2\n")
    assert list(collect_records(tmp_path)[1]) == ["prices.csv"]
    (tmp_path / "list.csv").write_text("Lot,Artist,Title\n7,Monet,Lilies\n")
    with pytest.raises(ArtsimError, match=r"list\.csv needs a header row with file"):
        collect_records(tmp_path)


def test_source_scan_prevents_path_traversal_from_a_zip(tmp_path):
    private = write_image_files(tmp_path, ["private.jpg"]) / "private.jpg"
    (inner := tmp_path / "inner").mkdir()
    members = {"../up.jpg": "x", f"{tmp_path}/root.jpg": "x", "..\\..\\back.jpg": "x"}
    members["list.csv"] = f"file\n{private}\n../private.jpg\n"
    archive = write_zip(inner / "slip.zip", members)
    records, skipped = collect_records(archive)
    assert {PurePosixPath(name).name for name in records} == {"up.jpg", "root.jpg", "back.jpg"}
    assert not any(name.startswith(("/", "..")) for name in records)
    assert set(skipped) == {str(private), "../private.jpg"}
    assert set(tmp_path.rglob("*")) == {private, inner, archive}


def test_source_scan_decodes_unflagged_utf8_zip_names(tmp_path):
    archive = write_zip(tmp_path / "z.zip", {"C__zanne/a.jpg": "x"})
    archive.write_bytes(archive.read_bytes().replace(b"C__zanne", "Cézanne".encode()))
    assert collect_records(archive)[0] == {"Cézanne/a.jpg": ("Cézanne", "a", "")}


@pytest.mark.parametrize(
    ("limit_name", "expected_message"),
    [
        ("MAX_ZIP_FILE_COUNT", "has 1 files; the limit is 0"),
        ("MAX_ZIP_GIGABYTES", "uncompressed; the limit is 0 GB"),
        ("MAX_MEMBER_MEGABYTES", "must be at most 0 MB"),
    ],
)
def test_list_zip_files_enforces_size_limits(tmp_path, monkeypatch, limit_name, expected_message):
    monkeypatch.setattr(files, limit_name, 0)
    with pytest.raises(ArtsimError, match=expected_message), ExitStack() as stack:
        files.list_zip_files(write_zip(tmp_path / "z.zip", {"a.jpg": "x"}), stack)[0].read_bytes()


def test_source_scan_rejects_unreadable_zips(tmp_path):
    with pytest.raises(ArtsimError, match="other than Deflate"):
        collect_records(write_zip(tmp_path / "z.zip", {"a.jpg": "x"}, zipfile.ZIP_LZMA))
    data = bytearray(write_zip(path := tmp_path / "z.zip", {"a.jpg": "x"}).read_bytes())
    data[data.index(b"PK\1\2") + 8] |= 1
    path.write_bytes(data)
    with pytest.raises(ArtsimError, match="password"):
        collect_records(path)
    path.write_bytes(data[:40])
    with pytest.raises(ArtsimError, match="corrupt"):
        collect_records(path)


def test_source_scan_raises_only_user_errors_for_fuzzed_input(tmp_path):
    write_image_files(tmp_path, ["a.jpg", "b/c.jpg"])
    fragments = [
        "a.jpg",
        "b",
        "c",
        "/",
        "\\",
        "..",
        ".",
        "C:",
        "\0",
        "é" * 300,
        ",",
        '"',
        "\n",
        "~",
    ]
    members = {"a.jpg": create_jpeg(0)[:99], "b/c.jpg": "x", "list.csv": "file\na.jpg\n"}
    valid_bytes = write_zip(tmp_path / "z.zip", members).read_bytes()
    rng, outcomes = random.Random(0), set()
    for _ in range(400):
        text = "file,title\n" + "".join(rng.choices(fragments, k=rng.randint(1, 8)))
        (tmp_path / "t.csv").write_text(text, "utf-8")
        corrupt_bytes = bytearray(valid_bytes)
        for _ in range(3):
            corrupt_bytes[rng.randrange(len(corrupt_bytes))] = rng.choice(
                [0, 46, 47, 255, rng.randrange(256)]
            )
        (tmp_path / "bad.zip").write_bytes(corrupt_bytes)
        for sources in (["t.csv"], ["z.zip", "t.csv"], ["bad.zip"]):
            try:
                with ExitStack() as stack:
                    entries = SourceScan([tmp_path / n for n in sources], stack).list_entries()
                    contents = (e.source() for e in entries if callable(e.source))
                    outcomes.update(type(compute_sha256(content)) for content in contents)
            except ArtsimError:
                outcomes.add(ArtsimError)
    assert outcomes == {str, ArtsimError}
