"""End to end in the browser: import a zip with a catalog, examine a batch, download a report."""

import csv
import zipfile

import pypdfium2 as pdfium
from fpdf import FPDF
from playwright.sync_api import expect

from artsim.images import transforms
from artsim.images.loader import load_picture
from tests.browser import open_tab

pytest_plugins = ["tests.browser"]

TITLE = "=Café <b>${1+1}</b> 夜"  # must be escaped on the page, in the PDF and in the CSV
WORKS = {
    "vincent-van-gogh_the-night-cafe.jpg": ("Vincent van Gogh", TITLE),
    "vincent-van-gogh_the-harvest.jpg": ("Vincent van Gogh", "The Harvest"),
    "mary-cassatt_summertime.jpg": ("Mary Cassatt", "Summertime"),
}


def download_file(page, button_name):
    with page.expect_download() as download:
        page.get_by_role("button", name=button_name).click()
    return download.value.path()


def test_workbench_imports_zip_examines_batch_and_exports_report(
    page, server_factory, starter, home, tmp_path
):
    with zipfile.ZipFile(zip_path := tmp_path / "holdings.zip", "w") as archive:
        rows = ["File;Artist;Title;Credit"]
        for index, (name, (artist, title)) in enumerate(WORKS.items()):
            archive.write(starter / name, f"scans/{index}.jpg")
            rows.append(f"scans/{index}.jpg;{artist};{title};Courtesy of the museum")
        archive.writestr("catalogue.csv", "\r\n".join(rows).encode("utf-8-sig"))
    cafe_image = load_picture(starter / next(iter(WORKS))).image
    query_pdf = FPDF()
    query_pdf.add_page()
    query_pdf.image(starter / "albrecht-durer_lion.jpg", w=80)
    query_pdf.image(transforms.hflip_image(cafe_image), w=80)
    query_pdf.output(tmp_path / "dealer.pdf")
    (tmp_path / "empty.jpg").touch()

    page.goto(server_factory(tabs=["examine", "collections"]))
    page.get_by_role("button", name="in Collections").click()
    tab = page.locator("#collections-tab")
    tab.get_by_role("button", name="Add works").click()
    tab.locator("#chosen-files").set_input_files(zip_path)
    tab.get_by_label("Add to collection").fill("Holdings")
    tab.get_by_role("button", name="Add these files").click()
    tab.get_by_role("button", name="Add 3 pictures to Holdings").click()
    expect(tab).to_contain_text("Added 3 works to Holdings")

    tab = open_tab(page, "Examine")
    expect(tab).to_contain_text("collection: Holdings (3 works)")
    query_paths = [tmp_path / "empty.jpg", tmp_path / "dealer.pdf"]
    tab.locator("#suspects input[type=file]").set_input_files(query_paths)
    batch = tab.locator("#batch")
    expect(batch).to_contain_text("2 pictures examined: 1 with a source")
    expect(batch.locator("tbody tr")).to_contain_text([TITLE, "page 1, picture 1", "file is empty"])

    batch.get_by_role("button", name="With a source").click()
    expect(batch.locator("tbody tr")).to_have_count(1)
    batch.get_by_role("button", name="page 1, picture 2").click()
    expect(tab.locator("#findings .summary")).to_contain_text(TITLE)
    expect(tab.locator("#findings .summary")).to_be_in_viewport()
    expect(tab.locator("#findings .wipe")).to_be_visible()

    assert (
        download_file(page, "Download the report").read_bytes().startswith(b"%PDF")
    )  # no case fields
    tab.get_by_role("button", name="Examiner, case number").click()
    tab.get_by_label("Case number").fill("2027/14")
    report = pdfium.PdfDocument(download_file(page, "Download the report"))
    text = " ".join(
        " ".join(pdf_page.get_textpage().get_text_range() for pdf_page in report).split()
    )
    assert len(report) >= 3
    for expected in (TITLE, "2027/14", "Mirrored", "Holdings (3 works)", "Courtesy of the museum"):
        assert expected in text
    with download_file(page, "Table (CSV)").open(encoding="utf-8-sig", newline="") as file:
        assert [row["source_title"] for row in csv.DictReader(file)] == [f"'{TITLE}", "", ""]
