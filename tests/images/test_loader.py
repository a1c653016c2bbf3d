import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
import pyvips
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

from artsim.images.formats import ImageError
from artsim.images.loader import load_picture
from tests.images.helpers import compute_mean_difference, encode_image

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture(scope="module")
def painting(starter):
    return Image.open(starter / "vincent-van-gogh_the-harvest.jpg").resize((301, 250))


def convert_to_vips(image):
    return pyvips.Image.new_from_array(np.asarray(image), interpretation="srgb")


def convert_to_16_bit_gray(image):
    return Image.fromarray(np.asarray(image.convert("L"), np.uint16) * 257)


def encode_heic(image):
    pillow_heif.from_pillow(image).save(buffer := io.BytesIO(), quality=90)
    return buffer.getvalue()


def add_transparent_margin(image):
    hidden = np.random.default_rng(0).integers(0, 256, (500, 602, 4), np.uint8)
    hidden[..., 3] = 0
    padded = Image.fromarray(hidden)
    padded.paste(image, (150, 124))
    return padded


ENCODINGS = {
    **{
        k: lambda p, k=k: encode_image(p, k)
        for k in ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "JPEG2000", "GIF", "BMP"]
    },
    "heic": encode_heic,
    "progressive": lambda p: encode_image(p, "JPEG", progressive=True),
    "palette png": lambda p: encode_image(p.quantize(), "PNG"),
    "cmyk jpeg": lambda p: encode_image(p.convert("CMYK"), "JPEG"),
    "cmyk tiff": lambda p: encode_image(p.convert("CMYK"), "TIFF", compression="tiff_lzw"),
    "lab tiff": lambda p: convert_to_vips(p).colourspace("lab").tiffsave_buffer(),
    "8-bit lab tiff": lambda p: convert_to_vips(p).colourspace("labq").tiffsave_buffer(),
    "16-bit tiff": lambda p: convert_to_vips(p).colourspace("rgb16").tiffsave_buffer(),
    "16-bit png": lambda p: convert_to_vips(p).colourspace("rgb16").pngsave_buffer(),
    "tiled pyramid": lambda p: convert_to_vips(p).tiffsave_buffer(
        tile=True, pyramid=True, bigtiff=True
    ),
    "p3 jpeg": lambda p: (
        convert_to_vips(p).icc_transform("p3", input_profile="srgb").jpegsave_buffer()
    ),
    "p3 png": lambda p: (
        convert_to_vips(p).icc_transform("p3", input_profile="srgb").pngsave_buffer()
    ),
    "second page": lambda p: encode_image(p, "TIFF", save_all=True, append_images=[p.reduce(4)]),
    "damaged profile": lambda p: encode_image(p, "JPEG", icc_profile=b"nonsense" * 30),
    "transparent png": lambda p: encode_image(add_transparent_margin(p), "PNG"),
    "transparent webp": lambda p: encode_image(
        add_transparent_margin(p), "WEBP", lossless=True, exact=True
    ),
}
GRAY_ENCODINGS = {
    **{
        k: lambda p, k=k: encode_image(convert_to_16_bit_gray(p), k)
        for k in ("PNG", "TIFF", "JPEG2000")
    },
    "colour profile": lambda p: encode_image(p.convert("L"), "TIFF", icc_profile=SRGB),
    "with alpha": lambda p: encode_image(p.convert("LA"), "PNG"),
}


@pytest.mark.parametrize("max_size", [1024, 120])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_load_picture_preserves_colors_in_every_encoding(painting, encoding, max_size):
    image = load_picture(ENCODINGS[encoding](painting), max_size).image
    assert image.mode == "RGB"
    assert image.size == pytest.approx((301, 250) if max_size > 301 else (120, 100), abs=2)
    assert compute_mean_difference(image, painting) < 2.5


@pytest.mark.parametrize("encoding", GRAY_ENCODINGS)
def test_load_picture_preserves_gray_levels(painting, encoding):
    assert (
        compute_mean_difference(
            load_picture(GRAY_ENCODINGS[encoding](painting)).image, painting.convert("L")
        )
        < 1
    )


def test_load_picture_applies_cmyk_profile(painting):
    cmyk_jpeg = (
        convert_to_vips(painting).icc_transform("cmyk", input_profile="srgb").jpegsave_buffer(Q=95)
    )
    unmanaged = compute_mean_difference(Image.open(io.BytesIO(cmyk_jpeg)), painting)
    assert compute_mean_difference(load_picture(cmyk_jpeg).image, painting) < unmanaged / 2


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_load_picture_applies_exif_orientation(painting, image_format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    expected = painting.copy()
    expected.info["exif"] = exif.tobytes()
    expected = ImageOps.exif_transpose(expected)
    loaded = load_picture(encode_image(painting, image_format, exif=exif))
    assert loaded.size == loaded.image.size == expected.size
    assert compute_mean_difference(loaded.image, expected) < 3


def build_png_header(width, height):
    def build_chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = build_chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n"
        + header
        + build_chunk(b"IDAT" + zlib.compress(bytes(99)))
        + build_chunk(b"IEND")
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "web page"),
        (b"%!PS-Adobe-3.0 EPSF-3.0", "not a JPEG"),
        (build_png_header(200_000, 200_000), "limit is 600 megapixels"),
        (encode_image(Image.new("RGB", (8, 8)), "PNG"), "too small"),
    ],
    ids=range(5),
)
def test_load_picture_error_names_cause(content, cause):
    with pytest.raises(ImageError, match=cause):
        load_picture(content)


@pytest.mark.parametrize(
    "encoding", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "JPEG2000", "GIF", "BMP", "heic"]
)
def test_load_picture_rejects_truncated_file(painting, encoding):
    content = ENCODINGS[encoding](painting)
    with pytest.raises(ImageError, match="truncated or damaged"):
        load_picture(content[: len(content) // 2])


@given(
    st.sampled_from(["JPEG", "PNG", "TIFF", "WEBP", "JPEG2000", "GIF", "BMP"]),
    st.dictionaries(st.integers(4, 200), st.integers(0, 255), min_size=1, max_size=4),
)
def test_load_picture_returns_image_or_user_error_for_corrupt_header(
    painting, image_format, byte_changes
):
    content = bytearray(encode_image(painting.resize((48, 40)), image_format))
    for position, byte in byte_changes.items():
        content[position] = byte
    try:
        assert load_picture(bytes(content)).image.mode == "RGB"
    except ImageError as error:
        assert "\n" not in str(error)


def test_load_picture_ignores_vips_options_in_filename(painting, tmp_path):
    path = tmp_path / "Nuit étoilée [page=2] 星月夜.jpg"
    path.write_bytes(encode_image(painting, "TIFF"))
    assert compute_mean_difference(load_picture(path).image, painting) < 1
    with pytest.raises(ImageError, match="does not exist"):
        load_picture(tmp_path / "missing.jpg")


@pytest.mark.parametrize("name", ["scan.jpg", "scan.tif[compression=packbits]"])
def test_load_picture_decodes_largest_wikiart_scan_within_500_megabytes(tmp_path, name):
    pyvips.Image.black(15_754, 17_768, bands=3).write_to_file(str(tmp_path / name))
    script = (
        "import sys; from artsim.images.loader import load_picture\n"
        "from benchmarks.measurement import get_peak_megabytes\n"
        "print(load_picture(sys.argv[1]).size[0], round(get_peak_megabytes()))"
    )
    path = tmp_path / name.partition("[")[0]
    width, megabytes = subprocess.check_output([sys.executable, "-c", script, path]).split()
    assert int(width) == 15_754
    assert int(megabytes) < 500
