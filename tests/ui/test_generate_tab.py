import json
import re
from pathlib import Path

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from playwright.sync_api import expect

from artsim.ai_detection.provenance import read_provenance
from artsim.jobs.job import list_jobs
from artsim.pipeline.indexing import add_to_collection
from artsim.ui.shell import build_page
from tests.browser import open_tab

pytest_plugins = ["tests.browser"]
pytestmark = pytest.mark.usefixtures("small_output_area")


@pytest.fixture(scope="module")
def url(server_factory):
    return server_factory(tabs=["compare", "generate", "examine"])


@pytest.fixture
def tab(page, url):
    page.goto(url)
    tab = open_tab(page, "Generate")
    tab.get_by_role("button", name="Summertime").click()
    expect(tab.locator("#generate-original")).to_contain_text("Summertime")
    tab.get_by_role("button", name="Settings").click()
    return tab


def set_steps(tab, steps):
    tab.get_by_label("number input for Steps").fill(str(steps))


def select_sdxl(tab, refiner, blip):
    tab.get_by_label("SDXL", exact=True).check()
    expect(tab.get_by_label("number input for Steps")).to_have_value("25")
    set_steps(tab, 3)
    tab.get_by_label("Image model").fill(refiner)
    tab.get_by_label("Caption model").fill(blip)


def test_restyle_can_be_stopped_and_its_result_sent_to_examine(page, tab):
    start_button = tab.get_by_role("button", name="Generate", exact=True)
    set_steps(tab, 200)
    start_button.click()
    expect(tab.locator("#generate-progress")).to_contain_text("Repainting")
    tab.locator("#generate-stop").click()
    expect(tab.locator("#variants")).to_have_text("Stopped.")
    set_steps(tab, 2)
    start_button.click()
    expect(tab.locator("#variants")).to_contain_text("neural style transfer")
    expect(tab.locator("#variants")).to_contain_text("by Vincent van Gogh")
    expect(tab.locator("#variants img")).to_have_count(2)
    tab.get_by_role("button", name="Examine it").click()
    expect(page.locator("#findings")).to_contain_text("artsim restyle")


def test_sdxl_prompt_includes_typed_caption_as_escaped_text(tab, refiner, blip):
    select_sdxl(tab, refiner, blip)
    caption = tab.get_by_placeholder("Type what it shows")
    tab.get_by_role("button", name="Write the caption").click()
    expect(caption).not_to_have_value("")
    caption.fill("a <b>boat</b>")
    prompt = tab.get_by_placeholder("Type your own")
    tab.get_by_role("button", name="Write the prompt").click()
    expect(prompt).to_have_value(re.compile("a <b>boat</b>"))
    tab.get_by_label("Radical").first.check()
    expect(prompt).to_have_value("")
    expect(tab.get_by_label("number input for Strength")).to_have_value("0.75")
    tab.get_by_role("button", name="Generate", exact=True).click()
    for expected in ("tiny-refiner", "Radical", "a <b>boat</b>", "Its own caption", "similarity"):
        expect(tab.locator("#variants")).to_contain_text(expected)


def test_edited_upload_can_be_sent_to_compare(page, tab, starter):
    tab.locator("#generate-upload input").set_input_files(starter / "albrecht-durer_lion.jpg")
    expect(tab.locator("#generate-original")).to_contain_text("lion")
    tab.get_by_label("Plain edit").check()
    tab.get_by_label("Mirror").check()
    tab.get_by_role("button", name="Apply the edit").click()
    expect(tab.locator("#variants")).to_contain_text("Mirrored")
    tab.get_by_role("button", name="Compare the two").click()
    expect(page.locator("#comparison")).to_contain_text("lion_edited.png")


def test_dataset_controls_start_background_job(tab, refiner, blip, painting, tmp_path):
    add_to_collection("one work", painting)
    select_sdxl(tab, refiner, blip)
    tab.get_by_role("button", name="Make a data set").click()
    dataset_controls = tab.locator("#dataset")
    dataset_controls.get_by_label("Collection").fill("one work")
    dataset_controls.get_by_label("Collection").press("Enter")
    dataset_controls.get_by_role("textbox", name="Folder").fill(str(tmp_path))
    expect(dataset_controls).to_contain_text("by tiny-refiner")
    dataset_controls.get_by_role("button", name="Start the data set").click()
    expect(dataset_controls).to_contain_text(
        "1 of 1 works have a generated picture", timeout=240_000
    )
    assert list_jobs("dataset")[0].status().result["folder"] == str(tmp_path)


def test_generate_endpoint_enforces_visitor_limits(server_factory, painting, monkeypatch):
    monkeypatch.setattr("artsim.ui.generate.limits.has_gpu", lambda: False)
    client = Client(
        server_factory(tabs=["generate"], visitors=True), verbose=False, analytics_enabled=False
    )

    def call_generate(**options):
        return client.predict(handle_file(painting), api_name="/generate", **options)

    (record,), (file,) = call_generate(engine="restyle", steps=1, style="poppies", seed=4)
    assert (record["engine"], record["seed"], record["original"]) == ("restyle", 4, painting.name)
    assert record["file"] == Path(file).name
    assert "Poppies" in read_provenance(Path(file)).prompt
    for options, expected in (
        ({"count": 5}, "from 1 to 4"),
        ({"steps": 51}, "from 1 to 50"),
        ({"engine": "sdxl"}, "no GPU"),
        ({"style": str(painting)}, "No work"),
    ):
        with pytest.raises(AppError, match=expected):
            call_generate(**options)


def test_model_fields_and_dataset_controls_are_owner_only():
    for is_owner in (True, False):
        config = json.dumps(build_page(is_owner, tabs=["generate"]).get_config_file(), default=str)
        for expected in ("Image model", "Caption model", "Prompt model", "Start the data set"):
            assert (expected in config) == is_owner
