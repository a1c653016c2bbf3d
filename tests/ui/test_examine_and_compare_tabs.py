"""Examine and Compare, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from artsim.images import transforms
from artsim.images.loader import load_picture
from artsim.pipeline.comparison import compare
from tests.browser import open_tab

pytest_plugins = ["tests.browser"]

HARVEST = "vincent-van-gogh_the-harvest.jpg"


@pytest.fixture(scope="module")
def url(server_factory):
    return server_factory(tabs=["examine", "compare"])


def test_examine_tab_shows_findings_and_applies_crop_and_settings(
    page, url, home, starter, tmp_path
):
    (tmp_path / "truncated.jpg").write_bytes((starter / HARVEST).read_bytes()[:3000])
    transforms.hflip_image(load_picture(starter / HARVEST).image).save(tmp_path / "lot 7.tif")
    page.goto(url)
    upload, findings = page.locator("#suspects input[type=file]"), page.locator("#findings")
    expect(page.get_by_text("Only the starter collection is here")).to_be_visible()

    upload.set_input_files(tmp_path / "truncated.jpg")
    expect(findings).to_contain_text("truncated.jpg: The JPEG file is truncated")

    upload.set_input_files(tmp_path / "lot 7.tif")
    expect(findings.locator(".summary")).to_contain_text("The Harvest")
    expect(findings).to_contain_text("Mirrored")
    expect(findings).to_contain_text("human pictures that look like older painting")
    artist_row, other_row = findings.locator(".neighbours").all()
    expect(artist_row.locator(".card")).to_contain_text(["Vincent van Gogh, 1"] * 6)
    expect(artist_row.locator(".card").first).to_contain_text("The source")
    expect(other_row.locator(".card")).to_have_count(6)
    expect(other_row).not_to_contain_text("van Gogh")

    findings.get_by_role("slider", name="Wipe").press("End")
    expect(findings.locator(".wipe")).to_have_css("--wipe-position", "100%")

    dialog = page.get_by_role("dialog", name="Comparison")
    other_row.locator(".card").first.press("Enter")
    expect(dialog).to_contain_text("No part of one picture lines up")
    page.keyboard.press("Escape")
    artist_row.get_by_role("button", name="The Harvest").click()
    expect(dialog.locator(".wipe")).to_be_visible()
    dialog.get_by_role("button", name="Close").click()

    findings.get_by_text("Crop to the canvas", exact=True).click()
    findings.get_by_role("slider", name="Right").fill("60")
    findings.get_by_role("button", name="Examine the crop").click()
    expect(findings).to_contain_text("Cropped to 0% to 60% of the width")
    expect(findings.get_by_role("slider", name="Wipe")).to_have_value("50")

    page.get_by_role("button", name="Settings ·").click()
    page.get_by_role("combobox", name="Artist of interest").click()
    page.get_by_role("option", name="Katsushika Hokusai").click()
    page.get_by_role("spinbutton", name="Neighbours in each row").fill("2")
    page.get_by_text("Plain DINOv2").click()
    page.get_by_role("button", name="Examine again").click()
    expect(artist_row.locator(".card")).to_have_text([re.compile("Hokusai")] * 2)
    expect(other_row.locator(".card").first).to_contain_text("The Harvest")
    expect(findings).to_contain_text("Cropped to 0% to 60% of the width")

    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 375")


def test_compare_tab_scores_uploads_and_paper_cases(page, url, starter, tmp_path):
    transforms.rotate_image(load_picture(starter / HARVEST).image, 90).save(
        rotated_path := tmp_path / "rotated.png"
    )
    page.goto(url)
    tab = open_tab(page, "Compare")
    result, score = tab.locator("#comparison"), tab.locator(".similarity strong")

    tab.locator("#compare-original input[type=file]").set_input_files(starter / HARVEST)
    tab.locator("#compare-suspect input[type=file]").set_input_files(rotated_path)
    expect(score).to_have_text(f"{compare(starter / HARVEST, rotated_path).similarity:.4f}")
    expect(result).to_contain_text(re.compile("turned 90 degrees", re.I))
    expect(result.locator(".chart img")).to_be_visible()

    tab.get_by_role("button", name="Settings:").click()
    tab.get_by_text("The paper's network", exact=True).click()
    expect(score).to_have_text(
        f"{compare(starter / HARVEST, rotated_path, model='paper').similarity:.4f}"
    )

    scores = []
    for case, published_score in enumerate(["close to 1", "0.2841", "0.7489"], 1):
        tab.get_by_role("button", name=f"Case {case}").click()
        expect(result).to_contain_text(published_score)
        scores.append(float(score.inner_text()))
    assert scores[1] < min(scores[0], scores[2])
