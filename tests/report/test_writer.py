import csv
import json
import shutil
from dataclasses import replace

import pypdfium2 as pdfium
import pytest

from artsim.images import transforms
from artsim.images.formats import Unreadable
from artsim.images.loader import load_picture
from artsim.pipeline.examination import examine
from artsim.pipeline.results import release_image, reload_image
from artsim.report.exports import write_csv, write_json
from artsim.report.writer import write_report
from artsim.runtime.errors import ArtsimError


@pytest.fixture(scope="module")
def result(starter, tmp_path_factory):
    path = tmp_path_factory.mktemp("suspects") / "lot 7.png"
    transforms.hflip_image(
        load_picture(starter / "vincent-van-gogh_the-night-cafe.jpg").image
    ).save(path)
    return examine(path, crop=(0, 0, 0.9, 1))


def replace_source_title(result, title):
    return replace(result, source=replace(result.source, title=title))


def extract_pdf_text(path):
    return " ".join(
        " ".join(p.get_textpage().get_text_range() for p in pdfium.PdfDocument(path)).split()
    )


def test_write_report_includes_findings_evidence_and_credits(result, tmp_path):
    path = tmp_path / "report.pdf"
    write_report(result, path, examiner="Zoë Šťastná", case="2027/14", notes="**Seen** {nb} <b>")

    text = extract_pdf_text(path)
    for expected in (
        *(result.summary, result.caveat, "lot 7.png", result.sha256, "starter (27 works)"),
        *("Zoë Šťastná", "2027/14", "**Seen** {nb} <b>", "0% to 90% of the width"),
        *("The Night Café", "Mirrored", result.origin.error_rates, result.origin.limits),
        *(result.source.credit, result.other_neighbours[0].credit, *result.models),
    ):
        assert expected in text
    images = [
        o
        for p in pdfium.PdfDocument(path)
        for o in p.get_objects()
        if isinstance(o, pdfium.PdfImage)
    ]
    assert len(images) == 1 + 4 + 6 + 6  # the suspect, the evidence and both rows


def test_report_and_exports_include_the_catalog_columns(result, tmp_path):
    columns = {"Storage": "Rack 14", "a": "1/2"}
    result = replace(result, source=replace(result.source, inventory_number="007", columns=columns))
    write_report(result, tmp_path / "report.pdf")
    assert "Inventory number 007 Storage Rack 14" in extract_pdf_text(tmp_path / "report.pdf")
    write_csv([result], tmp_path / "report.csv")
    (row,) = csv.DictReader((tmp_path / "report.csv").read_text("utf-8-sig").splitlines())
    assert (row["source_inventory_number"], row["source: Storage"]) == ("007", "Rack 14")
    write_json([result], tmp_path / "report.json")
    assert json.loads((tmp_path / "report.json").read_bytes())[0]["source"]["columns"] == columns


def test_write_report_renders_non_latin_titles(result, tmp_path):
    titles = ["神奈川沖浪裏", "富春山居图", "인왕제색도", "Богатыри", "Θεοτοκόπουλος", "Thiếu nữ"]
    path = tmp_path / "report.pdf"
    write_report(replace_source_title(result, " ".join([*titles, "شاهنامه"])), path)

    text = extract_pdf_text(path)
    assert all(title in text for title in titles)
    assert "[U+" not in text


def test_write_report_sorts_matches_first_and_lists_unreadable_files(result, tmp_path):
    unmatched = replace(result, file="stranger.jpg", source=None)
    results = [Unreadable("torn.jpg", "The file is empty."), unmatched, release_image(result)]
    write_report(iter(results), path := tmp_path / "batch.pdf", notes="A long note. " * 700)

    text = extract_pdf_text(path)
    assert text.index("lot 7.png") < text.index("stranger.jpg") < text.index("The file is empty.")
    assert "2 pictures examined: 1 with a source" in text
    assert "false accusation" in text
    assert text.count("A long note.") > 690  # a few are split by a page's footer


def test_write_report_rejects_non_pdf_path(result, tmp_path):
    image_path = shutil.copy(result.file, tmp_path)
    with pytest.raises(ArtsimError, match=r"must end in \.pdf"):
        write_report(result, image_path)
    assert load_picture(image_path).sha256 == result.sha256


def test_write_report_refuses_to_overwrite_input(result, tmp_path):
    (path := tmp_path / "dealer.pdf").write_bytes(b"evidence")
    with pytest.raises(ArtsimError, match="would overwrite the input"):
        write_report([result, Unreadable(str(path), "Not a picture.")], path)
    assert path.read_bytes() == b"evidence"


def test_write_report_marks_only_changed_rows_and_escapes_undecodable_name(
    result, starter, tmp_path
):
    replaced_path = shutil.copy(starter / "albrecht-durer_lion.jpg", tmp_path / "swapped.jpg")
    results = [
        replace(result, file="caf\udce9.jpg"),
        release_image(replace(result, file=str(replaced_path))),
        release_image(replace(result, file=str(tmp_path / "deleted.jpg"))),
        replace(result, other_neighbours=(replace(result.other_neighbours[0], sha256="0" * 64),)),
    ]
    write_report(results, path := tmp_path / "batch.pdf", case="\udce9")

    text = extract_pdf_text(path)
    assert text.count("The picture as examined.") == 1
    for expected in (
        r"1. caf\xe9.jpg",
        "swapped.jpg has changed since it was examined",
        "The file does not exist.",
        "was removed from starter or replaced",
    ):
        assert expected in text


def test_examine_rejects_file_that_is_replaced_between_reads(
    result, starter, tmp_path, monkeypatch
):
    def replace_file(context, paths):
        shutil.copy(starter / "albrecht-durer_lion.jpg", paths[0])
        return [result]

    monkeypatch.setattr("artsim.pipeline.examination.run_stages", replace_file)
    with pytest.raises(ArtsimError, match="changed while it was being examined"):
        examine(shutil.copy(result.file, tmp_path))


def test_reload_image_restores_cropped_image(result):
    assert reload_image(release_image(result)).image.tobytes() == result.image.tobytes()


def test_exports_escape_formulas_and_omit_directories(result, tmp_path):
    results = [
        replace_source_title(result, '=SUM(1;2), "x"'),
        Unreadable(str(tmp_path / "@a.jpg"), "Empty."),
    ]
    write_csv(results, tmp_path / "t.csv")
    write_json(results, tmp_path / "t.json")

    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        matched, unreadable = csv.DictReader(file)
    assert matched["source_title"] == '\'=SUM(1;2), "x"'
    assert (unreadable["file"], unreadable["error"]) == ("'@a.jpg", "Empty.")
    exported = json.loads((tmp_path / "t.json").read_bytes())
    assert exported[0]["source"]["title"] == '=SUM(1;2), "x"'
    assert [row["file"] for row in exported] == ["lot 7.png", "@a.jpg"]
