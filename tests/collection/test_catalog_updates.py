"""Catalog values in stored works: embedded records, corrections, exports and URLs."""

import io

import pytest
from PIL import Image

import artsim
from artsim.collection.visibility import restrict_collections
from artsim.pipeline import indexing
from artsim.runtime.errors import ArtsimError
from tests.collection.helpers import (
    add_without_features,
    create_jpeg,
    create_unindexed_collection,
    list_works,
    write_image_files,
)

ARTWORKS = {
    "elements": """<r:li r:parseType="Resource"><i:AOSourceInvNo>007</i:AOSourceInvNo>
        <i:AOTitle><r:Alt><r:li xml:lang="fr">Berceau</r:li><r:li xml:lang="x-default">Cradle</r:li>
        </r:Alt></i:AOTitle><i:AOCreator><r:Seq><r:li>Morisot</r:li></r:Seq></i:AOCreator>
        <i:AOStylePeriod><r:Bag><r:li>Modern</r:li></r:Bag></i:AOStylePeriod></r:li>""",
    "attributes": """<r:li><r:Description i:AOSourceInvNo="007" i:AOTitle="Cradle"
        i:AOCreator="Morisot" i:AOStylePeriod="Modern"/></r:li>""",
}


@pytest.mark.parametrize("syntax", ARTWORKS)
def test_add_reads_an_embedded_artwork_below_the_catalog(home, tmp_path, syntax):
    packet = f"""<?xpacket begin="\ufeff"?><r:RDF xmlns:dc="http://purl.org/dc/elements/1.1/"
        xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
        xmlns:i="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"><r:Description dc:creator="A studio">
        <i:ArtworkOrObject><r:Bag>{ARTWORKS[syntax]}</r:Bag></i:ArtworkOrObject>
        </r:Description></r:RDF><?xpacket end="w"?>"""
    for index, name in enumerate(["a.jpg", "b.jpg"]):
        Image.open(io.BytesIO(create_jpeg(index))).save(tmp_path / name, xmp=packet.encode())
    (tmp_path / "list.csv").write_text("file,title,qualifier\na.jpg,Copy,after\n")
    add_without_features("mine", tmp_path, artist="A default")
    first, second = list_works("mine")
    assert (first.artist, first.title, first.inventory_number) == ("After Morisot", "Copy", "007")
    assert (second.artist, second.title) == ("Morisot", "Cradle")
    assert second.columns == {"Style period": "Modern"}


def test_add_names_identical_files_and_records_that_differ(home, tmp_path):
    write_image_files(tmp_path, ["a.jpg"])
    (tmp_path / "copy.jpg").write_bytes(create_jpeg(0))
    (table := tmp_path / "list.csv").write_text(f"file,title\na.jpg,{'long ' * 1000}end\n")
    (note,) = add_without_features("mine", tmp_path).notes
    assert (note.file, note.message) == ("copy.jpg", "Identical to work 1, a.jpg.")
    table.write_text("file,title\na.jpg,Lilies\n")
    note, _ = add_without_features("mine", tmp_path).notes
    assert note.file == "a.jpg" and "differs from the catalogue in title" in note.message
    assert artsim.browse_collection("mine", words="end").works[0].title == "long " * 1000 + "end"


def test_apply_catalog_counts_changes_and_erases_nothing(home, tmp_path):
    records = [{"artist": "Monet", "title": "Lillies"}, {"inventory_number": "B-2"}, {"year": "1"}]
    create_unindexed_collection("mine", records)
    table = tmp_path / "late.csv"
    table.write_text(
        "file,artist,title,inventory no,Rack,artistRole\n"
        "0.jpg,,Lilies,,14,after\n,Degas,,b 2,,\n2.jpg,,,,,\ngone.jpg,Manet,,,,\n"
    )
    before = list_works("mine")
    planned = artsim.apply_catalog("mine", table, dry_run=True)
    assert list_works("mine") == before
    assert artsim.apply_catalog("mine", table) == planned
    assert (planned.changed_count, planned.unchanged_count) == (2, 1)
    assert [item.file for item in planned.skipped] == ["gone.jpg"]
    first, second, _ = list_works("mine")
    assert (first.artist, first.title, second.artist) == ("After Monet", "Lilies", "Degas")
    assert artsim.apply_catalog("mine", table).changed_count == 0
    table.write_text("file,artist,artistRole\n0.jpg,Monet,\n")
    artsim.apply_catalog("mine", table)
    assert (list_works("mine")[0].artist, list_works("mine")[0].columns) == (
        "Monet",
        {"Rack": "14"},
    )


def test_apply_catalog_identifies_a_picture_by_its_hash(home, tmp_path):
    directories = [write_image_files(tmp_path / str(n), ["1.jpg"], first=n) for n in range(3)]
    add_without_features("mine", *directories[:2])
    for directory in directories[1:]:
        (directory / "list.csv").write_text(f"file,title\n1.jpg,From {directory.name}\n")
    update = artsim.apply_catalog("mine", directories[1:])
    assert [work.title for work in list_works("mine")] == ["1", "From 1"]
    assert len(update.skipped) == 1


def test_export_catalog_round_trips_every_column(home, tmp_path):
    columns = {"artist": "Monet (1840-1926)", "artistRole": "after", "=Note": "=1\n2", "id": "9"}
    create_unindexed_collection("mine", [{"artist": "Monet", "columns": columns}, {"title": "Old"}])
    path = artsim.export_catalog("mine", tmp_path / "list")
    text = path.read_text("utf-8")
    assert "'=Note" in text and "Monet (1840-1926)" in text
    path.write_text(text.replace("Old", "New"), "utf-8")
    (change,) = artsim.apply_catalog("mine", path).changes
    assert (change.id, change.field, change.old, change.new) == (2, "title", "Old", "New")


def test_visitor_neither_reads_nor_searches_other_columns(home):
    create_unindexed_collection("mine", [{"inventory_number": "A7", "columns": {"Value": "9000"}}])
    assert artsim.browse_collection("mine", words="9000").total == 1
    with restrict_collections(lambda path: True):
        assert artsim.browse_collection("mine", words="9000").total == 0
        assert artsim.browse_collection("mine", words="a7").works[0].columns == {}


def test_add_to_collection_fetches_catalog_urls_only_on_request(service, tmp_path, monkeypatch):
    monkeypatch.setattr(indexing, "list_active_features", list)
    service.routes["/a.jpg"] = create_jpeg(0)
    (table := tmp_path / "list.csv").write_text(f"title,Image URL\nCradle,{service.url}/a.jpg\n")
    with pytest.raises(ArtsimError, match="only at URLs"):
        artsim.add_to_collection("mine", table)
    assert not service.requests
    assert artsim.add_to_collection("mine", table, fetch_images=True).added == 1
    assert [(work.file, work.title) for work in list_works("mine")] == [("a.jpg", "Cradle")]
    assert artsim.list_collections()[1].originals_megabytes > 0
