from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pypdfium2 as pdfium
import pytest
from fpdf import FPDF
from PIL import Image

from artsim.images import pdf as pdf_module
from artsim.images.formats import ImageError, Unreadable
from artsim.images.loader import load_picture
from artsim.images.pdf import extract_pdf_images
from artsim.pipeline.batch import collect_inputs
from artsim.runtime.errors import ArtsimError
from tests.images.helpers import compute_mean_difference
from tests.images.pdf_builder import PdfBuilder

HARVEST, POPPIES = "vincent-van-gogh_the-harvest.jpg", "katsushika-hokusai_poppies.jpg"


def create_single_page_pdf():
    pdf = FPDF()
    pdf.add_page()
    return pdf


def test_collect_inputs_extracts_distinct_large_images_in_reading_order(starter, tmp_path):
    pdf = create_single_page_pdf()
    pdf.image(starter / POPPIES, y=150, w=80)
    pdf.image(starter / HARVEST, y=20, w=80)
    pdf.image(Image.new("RGB", (60, 60), "red"), x=150, y=5, w=10)
    pdf.add_page()
    pdf.image(starter / POPPIES, w=120)
    pdf.output(path := tmp_path / "Sale no. 4.pdf")

    first, second = collect_inputs([path], tmp_path)

    assert first.endswith("Sale no. 4.pdf, page 1, picture 1.jpg")
    assert load_picture(first).sha256 == load_picture(starter / HARVEST).sha256
    assert load_picture(second).sha256 == load_picture(starter / POPPIES).sha256


def test_extract_pdf_images_preserves_cmyk_colors(starter, tmp_path):
    original = Image.open(starter / HARVEST)
    original.convert("CMYK").save(path := tmp_path / "press.pdf")
    (extracted,) = extract_pdf_images(path)
    rendered = pdfium.PdfDocument(path)[0].render().to_pil()
    assert compute_mean_difference(load_picture(extracted.data).image, rendered) < 4


def test_collect_inputs_reports_cause_for_unusable_pdf(starter, tmp_path):
    create_single_page_pdf().output(tmp_path / "empty.pdf")
    locked = create_single_page_pdf()
    locked.set_encryption("owner", "user")
    locked.output(tmp_path / "locked.pdf")
    (tmp_path / "torn.pdf").write_bytes(b"%PDF-1.7\n" + bytes(200))

    *errors, image_path = collect_inputs([*sorted(tmp_path.iterdir()), starter / POPPIES], tmp_path)

    assert image_path == str(starter / POPPIES)
    assert all(isinstance(error, Unreadable) for error in errors)
    for error, cause in zip(errors, ["no picture", "password", "damaged"], strict=True):
        assert cause in error.error


def test_collect_inputs_rejects_batch_over_limit(starter, tmp_path):
    paths = sorted(starter.glob("*.jpg"))
    assert len(collect_inputs(paths, tmp_path, limit=27)) == 27
    with pytest.raises(ArtsimError, match="up to 26 pictures"):
        collect_inputs(paths, tmp_path, limit=26)


def test_extract_pdf_images_does_not_block_while_another_pdf_is_open(
    starter, tmp_path, monkeypatch
):
    pdf = create_single_page_pdf()
    pdf.image(starter / HARVEST, w=80)
    pdf.image(starter / POPPIES, w=80)
    pdf.output(path := tmp_path / "two.pdf")
    with closing(extract_pdf_images(path)) as paused, ThreadPoolExecutor(1) as executor:
        next(paused)
        monkeypatch.setattr(pdf_module, "_MAX_UNRESERVED_BYTES", 0)  # suspends and resumes it
        assert len(executor.submit(list, extract_pdf_images(path)).result(120)) == 2


@pytest.mark.parametrize(
    ("limit_name", "limit", "cause"),
    [("MAX_CPU_SECONDS", 0.5, "0.5 seconds"), ("MAX_DECODING_BYTES", 120_000_000, "120 MB")],
)
def test_extract_pdf_images_stops_at_worker_limit(tmp_path, monkeypatch, limit_name, limit, cause):
    pdf, content = PdfBuilder(), "0 0 9 9 re f "
    for _ in range(8):  # 10 ** 8 rectangles
        content = f"/R{pdf.add_form(content)} Do " * 10
    (path := tmp_path / "nested.pdf").write_bytes(pdf.add_page(content).build())
    monkeypatch.setattr(pdf_module, limit_name, limit)
    with pytest.raises(ImageError, match=f"Page 1 of the PDF .* more than {cause}"):
        list(extract_pdf_images(path))
