"""Files from cameras, detectors and editors, beyond the encodings in `test_loader.py`."""

import io
import struct

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import pyvips
import tifffile
from PIL import Image
from psd_tools import PSDImage

from artsim.images.formats import ImageError
from artsim.images.loader import count_pages, load_page, load_picture
from tests.images.helpers import HARVEST, POPPIES, compute_mean_difference, encode_image

PIXELS, GRAY = np.asarray(HARVEST), np.asarray(HARVEST.convert("L")) / 255
WITH_EMPTY_CHANNEL = np.dstack([PIXELS, np.zeros_like(PIXELS[..., 0])])
LINEAR = np.where(PIXELS <= 10, PIXELS / 255 / 12.92, ((PIXELS / 255 + 0.055) / 1.055) ** 2.4)
SRGB_TO_BT2020 = np.array(
    [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
)


def encode_tiff(*pages):
    """Each page is an array, or an array and tifffile's options."""
    with tifffile.TiffWriter(buffer := io.BytesIO()) as writer:
        for page in pages:
            pixels, options = page if isinstance(page, tuple) else (page, {})
            writer.write(pixels, metadata=None, **options)
    return buffer.getvalue()


def encode_psd(pixels, color_mode=3):
    height, width, channel_count = pixels.shape
    fields = (b"8BPS", 1, channel_count, height, width, 8 * pixels.itemsize, color_mode)
    planes = pixels.transpose(2, 0, 1).astype(pixels.dtype.newbyteorder(">"))
    return struct.pack(">4sH6xHIIHH14x", *fields) + planes.tobytes()


def encode_layered_psd():
    PSDImage.frompil(HARVEST).save(buffer := io.BytesIO())
    return buffer.getvalue()


def encode_pq(linear):
    power = (linear * 203 / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


def encode_hlg(linear):
    display = linear * 203 / 1000
    scene = display * np.maximum(display @ [0.2627, 0.678, 0.0593], 1e-9)[..., None] ** (-1 / 6)
    highlights = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), highlights)


def encode_hdr_heic(encode_signal, transfer):
    samples = (encode_signal(LINEAR @ SRGB_TO_BT2020.T) * 65535).astype(np.uint16)
    pillow_heif.from_bytes("RGB;16", HARVEST.size, samples.tobytes()).save(
        buffer := io.BytesIO(),
        quality=70,
        color_primaries=9,
        transfer_characteristics=transfer,
        matrix_coefficients=9,
        enc_params={"preset": "ultrafast"},
    )
    return buffer.getvalue()


def encode_hdr_avif():
    samples = (encode_pq(LINEAR @ SRGB_TO_BT2020.T) * 1023).round().astype(np.uint16)
    options = {"primaries": 9, "transfer": 16, "matrix": 9, "speed": 10}
    return bytes(imagecodecs.avif_encode(samples, 90, bitspersample=10, **options))


def encode_dng():
    """A Bayer mosaic of `HARVEST` in a SubIFD, behind a thumbnail of another painting."""
    mosaic = LINEAR[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = LINEAR[::2, ::2, 0], LINEAR[1::2, 1::2, 2]
    xyz_to_srgb = [32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570]
    camera_tags = [
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "Test camera"),
        (50721, "2i", 9, [n for value in xyz_to_srgb for n in (value, 10_000)]),
        (50728, "2I", 3, (1, 1) * 3),
    ]
    sensor_tags = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    return encode_tiff(
        (np.asarray(POPPIES.reduce(2)), {"subfiletype": 1, "subifds": 1, "extratags": camera_tags}),
        ((mosaic * 65535).astype(np.uint16), {"photometric": "cfa", "extratags": sensor_tags}),
    )


ENCODINGS = {
    **{
        name: lambda name=name: encode_tiff((PIXELS, {"compression": name}))
        for name in ("zstd", "lzma", "webp", "jpeg2000", "jpegxl")
    },
    "planar zstd tiles": lambda: encode_tiff(
        (PIXELS.transpose(2, 0, 1), {"photometric": "rgb", "compression": "zstd", "tile": (64, 64)})
    ),
    "zstd palette": lambda: encode_image(HARVEST.quantize(), "TIFF", compression="zstd"),
    "zstd cmyk": lambda: encode_image(HARVEST.convert("CMYK"), "TIFF", compression="zstd"),
    "unspecified channel": lambda: encode_tiff((WITH_EMPTY_CHANNEL, {"extrasamples": [0]})),
    "zstd unspecified channel": lambda: encode_tiff(
        (WITH_EMPTY_CHANNEL, {"extrasamples": [0], "compression": "zstd"})
    ),
    "12-bit color": lambda: encode_tiff(PIXELS.astype(np.uint16) * 16),
    "packed 12-bit": lambda: encode_tiff((PIXELS.astype(np.uint16) * 16, {"bitspersample": 12})),
    "linear floats": lambda: encode_tiff((LINEAR.astype(np.float32), {"photometric": "rgb"})),
    "floats to 255": lambda: encode_tiff((PIXELS.astype(np.float32), {"photometric": "rgb"})),
    "thumbnail first": lambda: encode_tiff(
        (np.asarray(POPPIES.reduce(2)), {"subfiletype": 1, "subifds": 1}), PIXELS
    ),
    "no end marker": lambda: encode_image(HARVEST, "JPEG")[:-2],
    "progressive, no end marker": lambda: encode_image(HARVEST, "JPEG", progressive=True)[:-2],
    "jpeg xl": lambda: imagecodecs.jpegxl_encode(PIXELS, distance=1, effort=1),
    "jpeg xl container": lambda: imagecodecs.jpegxl_encode(
        PIXELS.astype(np.uint16) * 257, effort=1, usecontainer=True
    ),
    "jpeg xl from jpeg": lambda: imagecodecs.jpegxl_encode_jpeg(encode_image(HARVEST, "JPEG")),
    "psd": encode_layered_psd,
    "psd with selection": lambda: encode_psd(WITH_EMPTY_CHANNEL),
    "16-bit psd": lambda: encode_psd(PIXELS.astype(np.uint16) * 257),
    "cmyk psd": lambda: encode_psd(255 - np.asarray(HARVEST.convert("CMYK")), color_mode=4),
    "pq heic": lambda: encode_hdr_heic(encode_pq, 16),
    "hlg heic": lambda: encode_hdr_heic(encode_hlg, 18),
    "pq avif": encode_hdr_avif,
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_load_picture_decodes_encoding_at_full_size_with_its_colors(encoding):
    loaded = load_picture(bytes(ENCODINGS[encoding]()))
    assert (loaded.size, loaded.image.size, loaded.page_count) == (HARVEST.size, HARVEST.size, 1)
    assert compute_mean_difference(loaded.image, HARVEST) < 3


@pytest.mark.parametrize(
    "encoding", ["zstd", "jpeg xl", "16-bit psd", "no end marker", "progressive, no end marker"]
)
def test_load_picture_rejects_encoding_without_its_last_tenth(encoding):
    content = bytes(ENCODINGS[encoding]())
    with pytest.raises(ImageError, match="truncated or damaged"):
        load_picture(content[: len(content) * 9 // 10])


def test_load_picture_develops_dng_instead_of_its_thumbnail():
    loaded = load_picture(encode_dng())
    assert loaded.size == HARVEST.size
    assert np.corrcoef(np.asarray(loaded.image).ravel(), PIXELS.ravel())[0, 1] > 0.95


def test_load_picture_names_unsupported_camera_raw():
    with pytest.raises(ImageError, match=r"camera raw file .* Export it"):
        load_picture(b"\0\0\0\x18ftypcrx " + bytes(200))


def test_load_picture_rejects_jpeg_xl_above_size_limit_from_header():
    length = 3 | 99_999 << 2  # the selector for 30 bits, and the length minus 1
    with pytest.raises(ImageError, match="100,000 x 100,000 pixels"):
        load_picture(b"\xff\x0a" + (length << 1 | 1 << 33).to_bytes(14, "little"))


def add_outliers(samples, value):
    samples[::41, ::37] = value
    return samples


PLATES = {
    "12 bits": (GRAY * 4095).astype(np.uint16),
    "14 bits": (GRAY * 16383).astype(np.uint16),
    "narrow": (14_000 + GRAY * 900).astype(np.uint16),
    "narrow with hot pixels": add_outliers((30_000 + GRAY * 900).astype(np.uint16), 65535),
    "signed": (GRAY * 3000 - 1000).astype(np.int16),
    "32-bit counts": (GRAY * 200_000).astype(np.uint32),
    "unit floats": GRAY.astype(np.float32),
    "small floats": (GRAY * 1e-3).astype(np.float32),
    "floats with NaN": add_outliers((500 + GRAY * 80).astype(np.float32), np.nan),
}


@pytest.mark.parametrize("plate", PLATES)
def test_load_picture_displays_plate_with_full_contrast(plate):
    actual = np.asarray(load_picture(encode_tiff(PLATES[plate])).image.convert("L")) / 255
    assert np.corrcoef(actual.ravel(), GRAY.ravel())[0, 1] > 0.97
    assert 0.7 < actual.std() / GRAY.std() < 1.7


def test_load_picture_scales_12_bit_png_without_stretching():
    content = encode_image(Image.fromarray(PLATES["12 bits"]), "PNG")
    assert compute_mean_difference(load_picture(content).image, HARVEST.convert("L")) < 1


def test_load_page_reads_tiff_pages_but_not_thumbnails_or_pyramid_levels():
    level = (np.asarray(HARVEST.reduce(2)), {"subfiletype": 1})
    content = encode_tiff(PIXELS, level, np.asarray(POPPIES), np.asarray(POPPIES.reduce(4)))
    assert count_pages(content) == load_picture(content).page_count == 2
    assert compute_mean_difference(load_page(content, 1, 1024).image, POPPIES) < 1


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize(
    ("size", "expected_size"),
    [((400, 10_000), (256, 6400)), ((150, 4000), (150, 4000)), ((2048, 256), (1024, 128))],
)
def test_load_picture_keeps_short_side_of_scroll(suffix, size, expected_size):
    loaded = load_picture(pyvips.Image.black(*size).write_to_buffer(suffix))
    assert (loaded.size, loaded.image.size) == (size, expected_size)


@pytest.mark.parametrize("max_size", [100, 1024])
def test_load_picture_matches_plain_library_calls_for_jpeg_and_png(max_size):
    """Cached features and the bundled models depend on these exact pixels."""
    jpeg, png = encode_image(HARVEST, "JPEG"), encode_image(HARVEST, "PNG")
    size = (100, 80) if max_size == 100 else HARVEST.size
    (expected := Image.open(io.BytesIO(jpeg))).draft(None, size)
    expected = expected.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)
    assert load_picture(jpeg, max_size).image.tobytes() == expected.tobytes()
    expected = pyvips.Image.new_from_buffer(png, "").resize(size[0] / 300)
    assert load_picture(png, max_size).image.tobytes() == bytes(expected.write_to_memory())
