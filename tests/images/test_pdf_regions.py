"""Each page displays `HARVEST` in another way, which must not change the extracted image."""

from itertools import pairwise, product
from unittest.mock import patch

import pypdfium2 as pdfium
import pytest
from PIL import Image, ImageDraw, ImageOps

from artsim.ai_detection.provenance import read_provenance
from artsim.images.loader import load_picture
from artsim.images.pdf.rendering import PageRenderer
from artsim.images.pdf.worker import iter_page_images
from tests.ai_detection.test_credentials import sign_jpeg
from tests.ai_detection.test_provenance import A1111_SETTINGS, PROMPT
from tests.images.helpers import HARVEST, POPPIES, compute_mean_difference, encode_image
from tests.images.pdf_builder import PdfBuilder

DIPTYCH = Image.new("RGB", (600, 240))
DIPTYCH.paste(HARVEST)
DIPTYCH.paste(POPPIES, (300, 0))


def extract_files(pdf):
    seen_keys, document = set(), pdfium.PdfDocument(pdf.build())
    return [data for page in document for _, data in iter_page_images(page, seen_keys)]


def assert_images(pdf, *expected_images):
    images = [load_picture(data).image for data in extract_files(pdf)]
    assert [image.size for image in images] == [
        pytest.approx(expected.size, abs=2) for expected in expected_images
    ]
    for image, expected in zip(images, expected_images, strict=True):
        assert compute_mean_difference(image, expected, (60, 48)) < 2.5


def draw_tiles(pdf, columns, rows, scale=0.24, overlap=0, is_flipped=False):
    content = ""
    for (left, right), (top, bottom) in product(pairwise(columns), pairwise(rows)):
        tile = HARVEST.crop((left, top, min(300, right + overlap), min(240, bottom + overlap)))
        x, y = 100 + left * scale, 700 - (top + tile.height) * scale
        if is_flipped:
            content += f"q 1 0 0 -1 0 {2 * y + tile.height * scale} cm"
            content += pdf.draw_image(ImageOps.flip(tile), x, y, scale) + "Q "
        else:
            content += pdf.draw_image(tile, x, y, scale)
    return content


def draw_masked(pdf):
    masked = DIPTYCH.convert("RGBA")
    masked.paste((255, 0, 0, 0), (300, 0, 600, 240))
    return pdf.draw_image(masked, scale=0.5)


def draw_clipped_forms(pdf):
    inner = pdf.add_form(pdf.draw_image(DIPTYCH, 0, 0), "/BBox [0 0 300 240] /Matrix [2 0 0 2 0 0]")
    return f"0.25 0 0 0.25 90 300 cm /R{pdf.add_form(f'1 0 0 1 30 40 cm /R{inner} Do')} Do"


def draw_pattern(pdf, cell, width, height):
    entries = f"/PatternType 1 /PaintType 1 /TilingType 1 /BBox [0 0 {width} {height}]"
    entries += f" /XStep {width} /YStep {height} /Resources 3 0 R"
    return f"/Pattern cs /R{pdf.add_object(entries, cell, 'Pattern')} scn 0 0 300 240 re f"


def draw_triangles(pdf):
    image = pdf.draw_image(HARVEST, 0, 0)
    return "".join(
        f"q 0 0 m {corner} l 300 240 l h W n {image} Q " for corner in ("300 0", "0 240")
    )


LAYOUTS = {
    "grid": lambda pdf: draw_tiles(pdf, [0, 100, 200, 300], [0, 80, 160, 240]),
    "large tiles": lambda pdf: draw_tiles(pdf, [0, 170, 300], [0, 120, 240]),
    "overlapping tiles": lambda pdf: draw_tiles(pdf, [0, 150, 300], [0, 120, 240], overlap=2),
    "columns": lambda pdf: draw_tiles(pdf, range(0, 301, 50), [0, 240]),
    "flipped strips": lambda pdf: draw_tiles(pdf, [0, 300], range(0, 241, 60), is_flipped=True),
    "one-pixel strips": lambda pdf: draw_tiles(pdf, [0, 300], range(241)),
    "negative": lambda pdf: pdf.draw_image(
        ImageOps.invert(HARVEST), entries="/Decode [1 0 1 0 1 0]"
    ),
    "clipped": lambda pdf: "100 400 150 120 re W n" + pdf.draw_image(DIPTYCH, scale=0.5),
    "clipped twice": draw_triangles,
    "clipped by forms": draw_clipped_forms,
    "off the page": lambda pdf: pdf.draw_image(DIPTYCH, left=295.3),
    "covered": lambda pdf: pdf.draw_image(DIPTYCH, scale=0.5) + "1 g 250 390 200 200 re f",
    "soft mask": draw_masked,
    "caption": lambda pdf: pdf.draw_image(HARVEST) + "BT /F 90 Tf 110 450 Td (Lot 7) Tj ET",
    "shadow": lambda pdf: pdf.draw_image(POPPIES, 106, 394) + pdf.draw_image(HARVEST),
    "paper": lambda pdf: (
        pdf.draw_image(Image.new("RGB", (150, 211), "ivory"), 0, 0, 4) + pdf.draw_image(HARVEST)
    ),
    "hatching": lambda pdf: pdf.draw_image(HARVEST) + draw_pattern(pdf, "0 0 3 30 re f", 30, 30),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_iter_page_images_returns_displayed_image_once_at_its_resolution(layout):
    pdf = PdfBuilder()
    assert_images(pdf.add_page(LAYOUTS[layout](pdf)), HARVEST)


@pytest.mark.parametrize("page_rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_iter_page_images_applies_page_rotation_and_crop_box(page_rotation, is_mirrored):
    pdf, stored = PdfBuilder(), HARVEST.rotate(page_rotation, expand=True)
    content = pdf.draw_image(ImageOps.mirror(stored) if is_mirrored else stored)
    content = "-1 0 0 1 550 0 cm" * is_mirrored + content
    pdf.add_page(content, f"/Rotate {page_rotation} /CropBox [50 300 500 800]")
    assert_images(pdf, HARVEST)


def test_iter_page_images_finds_image_in_stamp_annotation():
    pdf = PdfBuilder()
    appearance = pdf.add_form(pdf.draw_image(HARVEST, 0, 0), "/BBox [0 0 300 240]")
    stamp = pdf.add_object(f"/Subtype /Stamp /Rect [50 60 200 180] /AP << /N {appearance} 0 R >>")
    assert_images(pdf.add_page("", f"/Annots [{stamp} 0 R]"), HARVEST)


def test_iter_page_images_finds_image_in_tiling_pattern():
    pdf = PdfBuilder()
    pdf.add_page(draw_pattern(pdf, pdf.draw_image(HARVEST, 0, 0), 300, 240))
    assert_images(pdf, HARVEST.resize((1024, 819)))


def test_iter_page_images_draws_transparent_overlay_without_listing_it():
    stamp = Image.new("RGBA", (120, 120), (200, 0, 0, 0))
    ImageDraw.Draw(stamp).ellipse((0, 0, 119, 119), outline=(200, 0, 0, 255), width=12)
    (expected := HARVEST.copy()).paste(stamp, (20, 100), stamp)
    pdf = PdfBuilder()
    assert_images(pdf.add_page(pdf.draw_image(HARVEST) + pdf.draw_image(stamp, 120, 420)), expected)


def test_iter_page_images_separates_paintings_printed_edge_to_edge():
    pdf = PdfBuilder()
    pdf.add_page(pdf.draw_image(HARVEST, bottom=400) + pdf.draw_image(POPPIES, bottom=160))
    assert_images(pdf, HARVEST, POPPIES)


def test_iter_page_images_separates_painting_from_page_background():
    pdf = PdfBuilder()
    content = pdf.draw_image(POPPIES, 0, 0, 2) + pdf.draw_image(HARVEST, 100, 100)
    assert_images(pdf.add_page(content, size=(600, 480)), POPPIES, HARVEST)


def test_iter_page_images_finds_translucent_image_on_repeated_background():
    (translucent := HARVEST.convert("RGBA")).putalpha(240)
    pdf = PdfBuilder()
    pdf.add_page(background := pdf.draw_image(POPPIES, 0, 0, 2), size=(600, 480))
    pdf.add_page(background + pdf.draw_image(translucent, 100, 100), size=(600, 480))
    assert_images(
        pdf, POPPIES, Image.blend(HARVEST, Image.new("RGB", (300, 240), "white"), 15 / 255)
    )


def test_iter_page_images_does_not_render_repeated_background_again():
    pdf = PdfBuilder()
    background = pdf.draw_image(HARVEST, 0, 0, 2)
    for index in range(200):
        pdf.add_page(f"{background} {index} 9 9 9 re f", size=(600, 480))
    render_layers = PageRenderer.render_layers
    with patch.object(PageRenderer, "render_layers", autospec=True) as spy:
        spy.side_effect = render_layers
        assert len(extract_files(pdf)) == 1
    assert spy.call_count < 10


def test_iter_page_images_returns_embedded_jpeg_only_if_displayed_unchanged():
    jpeg, patch_image = encode_image(HARVEST, "JPEG"), Image.new("RGB", (8, 8), "black")
    pdf = PdfBuilder()
    pdf.add_page(pdf.draw_image(HARVEST, 33.3, 47.7, 0.37, jpeg=jpeg))
    pdf.add_page(pdf.draw_image(HARVEST, jpeg=jpeg) + pdf.draw_image(patch_image, 200, 500))
    unchanged, patched = extract_files(pdf)
    assert unchanged == jpeg
    assert load_picture(patched).image.getpixel((104, 136)) == (0, 0, 0)


def test_iter_page_images_keeps_metadata_of_rendered_jpeg(tmp_path):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x8769: {0x9286: b"ASCII\0\0\0" + A1111_SETTINGS.encode()}})
    jpeg = sign_jpeg("trainedAlgorithmicMedia", jpeg=encode_image(DIPTYCH, "JPEG", exif=exif))
    pdf = PdfBuilder()
    pdf.add_page("100 400 150 120 re W n" + pdf.draw_image(DIPTYCH, scale=0.5, jpeg=jpeg))
    assert_images(pdf, HARVEST)
    (path := tmp_path / "rendered.png").write_bytes(*extract_files(pdf))
    provenance = read_provenance(path)
    assert (provenance.generator, provenance.prompt) == ("Dreamer 2", PROMPT)
    assert not provenance.signature.intact
