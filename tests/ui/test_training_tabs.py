import zipfile

import pytest
from gradio_client.exceptions import AppError
from playwright.sync_api import expect

from artsim.encoders.model_store import has_user_model
from artsim.jobs.job import list_jobs
from tests.browser import create_client, open_tab

pytest_plugins = ["tests.browser"]

TABS = ["compare", "train", "evaluate"]


@pytest.fixture
def home(home):
    yield home
    for job in list_jobs():
        job.stop()
        job.wait(90)


def test_train_tab_run_can_be_stopped_resumed_activated_and_evaluated(home, server_factory, page):
    page.goto(server_factory(tabs=TABS))
    tab = open_tab(page, "Train")
    tab.get_by_role("button", name="Start training").click()
    expect(page.get_by_text("Name a data set")).to_be_visible()
    tab.get_by_role("button", name="Settings").click()
    for label, value in {
        "Run name": "trial",
        "Epochs": "30",
        "Patience": "0",
        "Layers": "0",
    }.items():
        tab.get_by_role("textbox", name=label).first.fill(value)
    tab.get_by_role("checkbox", name="Both splits").uncheck()
    tab.get_by_role("button", name="Try it on a toy data set").click()
    tab.get_by_role("button", name="Stop", exact=True).click()
    expect(tab.get_by_text("Stopped. Resume")).to_be_visible()

    page.goto(server_factory(tabs=TABS))  # a second server simulates a restart
    tab = open_tab(page, "Train")
    tab.get_by_role("button", name="Resume").click()
    expect(tab.get_by_alt_text("Loss and accuracy")).to_be_visible(timeout=180_000)
    tab.get_by_role("button", name="Make it the active model").click(timeout=180_000)
    expect(tab.locator("#active-models")).to_contain_text("trial")
    assert has_user_model("pairs")
    tab.get_by_role("button", name="Restore the shipped one").click()
    expect(tab.locator("#active-models")).not_to_contain_text("trial")
    assert not has_user_model("pairs")

    tab = open_tab(page, "Evaluate")
    expect(tab.locator("#results")).to_contain_text("Raw CLIP")
    tab.get_by_role("button", name="Evaluate a model on a data set").click()
    tab.get_by_label("Model").first.click()
    page.get_by_role("option", name="Run trial").click()
    tab.get_by_role("button", name="Start the evaluation").click()
    expect(tab.locator("#results")).to_contain_text("on the test split of example")
    expect(tab.locator(".cases img")).to_have_count(6 * 3)  # every test triplet
    tab.get_by_role("button", name="Download CSV and figures").click()
    with page.expect_download() as download:
        tab.locator("a[download]").click()
    names = zipfile.ZipFile(download.value.path()).namelist()
    assert {"triplets.csv", "histogram-raw-clip.png"} <= set(names)

    tab.get_by_role("button", name="See what one query retrieves").click()
    tab.get_by_role("button", name="Next test picture").click()
    expect(tab.locator("#query h3")).to_have_count(3)
    expect(tab.locator("#query .card.wrong").first).to_be_visible()

    tab = open_tab(page, "Train")
    page.once("dialog", lambda dialog: dialog.dismiss())
    tab.get_by_role("button", name="Remove").click()
    page.wait_for_timeout(500)
    assert (home / "runs" / "trial").exists()
    page.once("dialog", lambda dialog: dialog.accept())
    tab.get_by_role("button", name="Delete it").click()
    expect(tab.locator("#train-jobs")).to_be_hidden()
    assert not (home / "runs" / "trial").exists()


def test_training_endpoints_are_owner_only_and_visitors_get_bundled_results(home, server_factory):
    owner = create_client(server_factory(tabs=TABS))
    response = owner.predict("siamese", "example", name="api-run", api_name="/train")
    assert owner.predict(response["job"], api_name="/job_stop")["state"] in ("stopping", "stopped")
    with pytest.raises(AppError, match=r"epochs .* equal to 1, got -1"):
        owner.predict("siamese", "example", {"epochs": -1}, api_name="/train")

    visitor = create_client(server_factory(tabs=TABS, visitors=True))
    assert set(visitor.view_api(return_format="dict")["named_endpoints"]) == {
        "/compare",
        "/results",
    }
    assert visitor.predict("siamese", api_name="/results")["tables"][0]["title"] == "Triplets"
    for model in ("run:api-run", f"job:{response['job']}", "../siamese"):
        with pytest.raises(AppError, match="must be one of all, "):
            visitor.predict(model, api_name="/results")
