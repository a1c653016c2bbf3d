import shutil

import pytest
from gradio_client import Client, handle_file
from playwright.sync_api import expect

from artsim.collection.management import list_collection_names
from artsim.collection.publishing import publish_collection
from artsim.collection.transfer import read_exported_name
from artsim.images.loader import load_picture
from artsim.ui.shell import build_page
from tests.browser import create_client, open_tab
from tests.collection.helpers import create_unindexed_collection, list_works, write_image_files
from tests.collection.mock_server import mock_wikimedia_api

pytest_plugins = ["tests.browser"]
INJECTION_TITLE = "<img src=x onerror=\"throw 'ran'\"> ${alert(1)} {{x}}"


@pytest.fixture(scope="module")
def url(server_factory):
    return server_factory(tabs=["collections"])


@pytest.fixture
def empty_starter(monkeypatch):
    """Empties the starter collection, which otherwise takes seconds to build."""
    monkeypatch.setattr("artsim.collection.starter.list_starter_entries", list)


def click_button(tab, name):
    tab.get_by_role("button", name=name).first.click()


def select_option(tab, label, option):
    tab.get_by_label(label, exact=True).click()
    tab.page.get_by_role("option", name=option).click()


def drop_path(target, path):
    """Drag and drop `path` through CDP, since a scripted drop event cannot carry a directory."""
    box, session = target.bounding_box(), target.page.context.new_cdp_session(target.page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for event_type in ("dragEnter", "dragOver", "drop"):
        position = {"x": box["x"] + 10, "y": box["y"] + 10}
        session.send("Input.dispatchDragEvent", {"type": event_type, "data": data, **position})


def test_collections_tab_adds_corrects_exports_and_removes_works(page, url, home, tmp_path):
    names = ["Monet/Lilies (1), d'Orsay.jpg", "Monet/1.jpg", "Degas/1.jpg"]
    directory = write_image_files(tmp_path / "Loans", names, first=17)
    (directory / "Degas" / "truncated.jpg").write_bytes(b"\xff\xd8\xff")
    (catalog_path := tmp_path / "list.csv").write_text(
        "File;Sujet;Rack\nLilies (1), d'Orsay.jpg;Water Lilies;North 14\n"
    )
    page.goto(url)
    tab = open_tab(page, "Collections")
    works = tab.locator("#gallery .card")
    expect(works).to_have_count(24)

    click_button(tab, "Add works")
    drop_path(tab.locator(".dropzone"), directory)
    expect(tab.get_by_text("Ready to add: 4 files.")).to_be_visible()
    click_button(tab, "Clear")
    tab.locator("#chosen-folder").set_input_files(directory)
    tab.locator("#chosen-files").set_input_files(catalog_path)
    tab.get_by_label("Add to collection").fill("Loans")
    click_button(tab, "Add these files")
    tab.get_by_label("Read Sujet as").select_option("title")
    expect(tab.locator("#add-review").get_by_role("cell", name="Water Lilies")).to_be_visible()
    click_button(tab, "Add 4 pictures to Loans")
    expect(tab.get_by_text("Added 3 works to Loans.")).to_be_visible()
    expect(tab.get_by_role("row", name="Degas/truncated.jpg")).to_contain_text("damaged")
    expect(works).to_have_count(3)
    expect(tab.get_by_text("Ready to add")).to_have_count(0)
    stored = {(work.artist, work.title) for work in list_works("Loans")}
    assert stored == {("Monet", "Water Lilies"), ("Monet", "1"), ("Degas", "1")}
    assert not list((home / "uploads").iterdir())

    catalog_path.write_text("File;Inventory no.\nMonet/1.jpg;0017\n")
    tab.locator("#chosen-files").set_input_files(catalog_path)
    click_button(tab, "Add these files")
    click_button(tab, "Change 1 work in Loans")
    expect(works.filter(has_text="inv. 0017")).to_have_count(1)
    assert not page.locator(".toast-body.error").count()

    click_button(tab, "Add works")
    works.filter(has_text="Water Lilies").click()
    expect(tab.locator("#work")).to_contain_text("North 14")
    click_button(tab, "Correct the record")
    title = tab.locator("#work").get_by_label("Title")
    expect(title).to_have_value("Water Lilies")
    title.fill("Abandoned")
    click_button(tab, "Close")
    works.filter(has_text="Water Lilies").click()
    expect(title).to_have_value("Water Lilies")
    title.fill(INJECTION_TITLE)
    click_button(tab, "Save the record")
    expect(works.filter(has_text=INJECTION_TITLE)).to_have_count(1)

    click_button(tab, "Manage this collection")
    with page.expect_download() as download:
        click_button(tab, "Export as one file")
    assert download.value.suggested_filename == "Loans.artsim"
    assert read_exported_name(download.value.path()) == "Loans"
    click_button(tab, "Check the AI detector on these works")
    expect(tab.locator("#threshold-check")).to_contain_text("3 works in the collection “Loans”")

    click_button(tab, "Remove this work")
    click_button(tab, "Cancel")
    assert len(list_works("Loans")) == 3
    click_button(tab, "Remove this work")
    click_button(tab, "Remove the work")
    expect(works).to_have_count(2)
    select_option(tab, "Artist", "Degas")
    click_button(tab, "Remove 1 work…")
    tab.get_by_role("dialog").get_by_role("button", name="Remove 1 work").click()
    expect(works).to_have_text(["1Monet, inv. 0017"])
    select_option(tab, "Artist", "Monet")
    tab.get_by_label("New name for the artist").fill("Claude Monet")
    expect(tab.get_by_role("button", name="Remove 1 work…")).to_be_visible()
    click_button(tab, "Rename the artist")
    click_button(tab, "Change the records")
    expect(works).to_have_text(["1Claude Monet, inv. 0017"])
    click_button(tab, "Delete the collection…")
    tab.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(works).to_have_count(24)
    assert list_collection_names() == ["starter"]
    click_button(tab, "Restore what was deleted")
    expect(tab.locator("#trash")).to_contain_text("Deleted collection")
    tab.locator("#trash").get_by_role("button", name="Restore").click()
    expect(works).to_have_count(1)
    click_button(tab, "Restore all 2 works")
    expect(works).to_have_count(3)
    select_option(tab, "Collection", "starter")
    expect(works).to_have_count(24)

    tab.get_by_label("Search", exact=True).fill("cafe")
    tab.get_by_role("button", name="Search", exact=True).click()
    expect(works).to_have_count(2)
    click_button(tab, "a portrait of a man")
    expect(tab.get_by_text("the best fit first")).to_be_visible()
    click_button(tab, "Next")
    expect(works).to_have_count(3)


def test_contemporaries_button_fetches_van_gogh(page, url, service, empty_starter):
    mock_wikimedia_api(
        service, {"Q5582": ("Vincent van Gogh", [0, 2]), "Q7": ("Berthe Morisot", [3, 4])}
    )
    page.goto(url)
    tab = open_tab(page, "Collections")
    click_button(tab, "Add Van Gogh and his contemporaries")
    expect(tab.get_by_text("Added 2 works to Van Gogh and contemporaries.")).to_be_visible()
    expect(tab.locator("#gallery .card")).to_have_count(2)
    tab.locator("#gallery .card").filter(has_text="Painting 2").click()
    expect(tab.locator("#work")).to_contain_text("via Wikimedia Commons")

    click_button(tab, "Add works")
    click_button(tab, "From an open collection")
    tab.get_by_label("Artist's name").fill("morisot")
    tab.get_by_label("At most").fill("1")
    click_button(tab, "Fetch")
    expect(tab.get_by_text("Added 1 work to My collection.")).to_be_visible()
    expect(tab.locator("#work")).to_be_hidden()


def test_duplicate_pair_is_listed_until_one_work_is_removed(
    page, url, home, starter, empty_starter, tmp_path
):
    shutil.copy(wave_path := next(starter.glob("*great-wave*")), tmp_path)
    shutil.copy(next(starter.glob("*mona-lisa*")), tmp_path)
    load_picture(wave_path, 400).image.save(tmp_path / "another scan.jpg")
    page.goto(url)
    tab = open_tab(page, "Collections")
    click_button(tab, "Add works")
    click_button(tab, "From a folder on")
    tab.get_by_label("Path of a folder").fill(f'"{tmp_path}"')
    click_button(tab, "Add from this path")
    expect(tab.locator("#gallery .card")).to_have_count(3)
    click_button(tab, "Manage this collection")
    click_button(tab, "Find duplicates")
    expect(tab.locator("#duplicates .card").first).to_contain_text("another scan")
    expect(tab.locator("#duplicates .card").first).to_contain_text("400 × ")
    click_button(tab, "Remove this one")
    expect(tab.locator("#duplicates .card")).to_have_count(0)
    assert "another scan" not in {work.title for work in list_works("My collection")}


def test_owner_endpoints_add_correct_remove_and_delete(url, home, tmp_path):
    client = create_client(url)
    files = [
        handle_file(path)
        for path in sorted(write_image_files(tmp_path, ["a.jpg", "b.jpg"]).iterdir())
    ]
    assert client.predict("mine", files, "Monet", api_name="/collection_add")["added"] == 2
    client.predict("mine", 1, {"title": "Lilies"}, api_name="/collection_correct")
    client.predict("mine", [2], api_name="/collection_remove")
    (work,) = client.predict("mine", api_name="/collection_browse")["works"]
    assert (work["file"], work["artist"], work["title"]) == ("a.jpg", "Monet", "Lilies")
    client.predict("mine", api_name="/collection_delete")
    assert client.predict(api_name="/collections") == [{"name": "starter", "works": 27}]


def test_visitor_page_only_browses_and_searches(server_factory, home):
    create_unindexed_collection("mine", [{"title": "Lilies"}, {"title": "Dancers"}])
    publish_collection("mine")
    client = Client(
        server_factory(tabs=["collections"], visitors=True), verbose=False, analytics_enabled=False
    )
    assert client.predict("mine", words="lil", api_name="/collection_browse")["total"] == 1
    assert set(client.view_api(print_info=False, return_format="dict")["named_endpoints"]) == {
        "/collections",
        "/collection_browse",
    }

    def get_handler_modules(is_owner):
        handlers = build_page(is_owner, tabs=["collections"]).fns.values()
        return {handler.fn.__module__.rpartition(".")[2] for handler in handlers if handler.fn}

    assert (
        get_handler_modules(False) == {"browser", "view", "endpoints"} < get_handler_modules(True)
    )
