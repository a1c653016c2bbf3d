import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pypdfium2 as pdfium
import pytest
import pyvips
from PIL import ExifTags, Image

from artsim.images.formats import ImageError
from artsim.images.loader import load_picture
from artsim.images.metadata import read_text_metadata
from artsim.images.pdf import extract_pdf_images
from artsim.images.pillow_limit import suspend_pillow_limit

MAX_SIZE = (30_000, 20_000)  # 600 megapixels


def encode_image(image_format: str) -> bytes:
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = "Scanner"
    Image.new("RGB", (64, 48)).save(buffer := io.BytesIO(), image_format, exif=exif)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def largest_jpeg(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("scan") / "scan.jpg"
    pyvips.Image.black(*MAX_SIZE).write_to_file(str(path))
    return path


@pytest.fixture
def low_pillow_limit(monkeypatch: pytest.MonkeyPatch) -> None:
    """Puts the output of `encode_image` above Pillow's limit."""
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)


@pytest.mark.filterwarnings("error")
def test_load_picture_accepts_600_megapixel_jpeg(largest_jpeg: Path) -> None:
    assert load_picture(largest_jpeg).size == MAX_SIZE


def test_load_picture_rejects_jpeg_above_600_megapixels() -> None:
    content = bytearray(encode_image("JPEG"))
    size_offset = content.index(b"\xff\xc0") + 5  # height and width in the SOF0 segment
    content[size_offset : size_offset + 4] = (25_000).to_bytes(2) * 2
    with pytest.raises(ImageError, match="limit is 600 megapixels"):
        load_picture(bytes(content))


def test_extract_pdf_images_extracts_600_megapixel_jpeg(largest_jpeg: Path, tmp_path: Path) -> None:
    document = pdfium.PdfDocument.new()
    page, image = document.new_page(300, 200), pdfium.PdfImage.new(document)
    image.load_jpeg(largest_jpeg, inline=True)
    image.set_matrix(pdfium.PdfMatrix().scale(300, 200))
    page.insert_obj(image)
    page.gen_content()
    document.save(path := tmp_path / "scan.pdf")

    (embedded,) = extract_pdf_images(path)

    assert load_picture(embedded.data).size == MAX_SIZE


@pytest.mark.usefixtures("low_pillow_limit")
@pytest.mark.parametrize("image_format", ["JPEG", "TIFF"])
def test_read_texts_reads_exif_above_pillow_limit(image_format: str) -> None:
    assert read_text_metadata(io.BytesIO(encode_image(image_format)))["Software"] == "Scanner"


def test_load_picture_decodes_and_orients_48_megapixel_avif() -> None:
    image, exif = Image.new("L", (8000, 6000)), Image.Exif()
    image.paste(255, (0, 0, 4000, 6000))  # the left half, which orientation 6 displays at the top
    exif[ExifTags.Base.Orientation] = 6
    image.save(buffer := io.BytesIO(), "AVIF", exif=exif, speed=10)

    picture = load_picture(buffer.getvalue(), side=100)

    assert (picture.size, picture.image.size) == ((6000, 8000), (75, 100))
    assert picture.image.getpixel((65, 10)) == (255, 255, 255)
    assert picture.image.getpixel((10, 90)) == (0, 0, 0)


@pytest.mark.usefixtures("low_pillow_limit")
def test_suspend_pillow_limit_affects_only_its_thread_and_block() -> None:
    content = encode_image("JPEG")
    with suspend_pillow_limit(), ThreadPoolExecutor(1) as executor:
        Image.open(io.BytesIO(content))
        with pytest.raises(Image.DecompressionBombError):
            executor.submit(Image.open, io.BytesIO(content)).result()
    with pytest.raises(Image.DecompressionBombError):
        Image.open(io.BytesIO(content))
