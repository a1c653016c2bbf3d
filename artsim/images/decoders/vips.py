"""Downscale with libvips, from a file that it streams or from a decoded array."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
import pyvips
from PIL import Image

from artsim.images.decoders.cicp import Cicp, convert_cicp_to_srgb
from artsim.images.decoders.output import DecoderOutput, compute_scale, estimate_output_bytes
from artsim.images.decoders.windowing import select_window
from artsim.images.formats import check_size
from artsim.images.memory import DEFAULT_REMEDY, reserve_memory

pyvips.cache_set_max(0)  # its cache would keep uploads open and in memory

_CACHED_ROW_COUNT = 3000  # that a sequential downscale holds, at most
_SAMPLE_BYTES = {"uchar": 1, "char": 1, "ushort": 2, "short": 2, "double": 8}
_MAX_VALUES = {"uchar": 255, "ushort": 65535, "short": 32767, "uint": 2**32 - 1, "int": 2**31 - 1}
_MAX_LINEAR_VALUE = 64  # floats above this are detector counts, not linear light
_MAX_STATISTICS_SIZE = 1024


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except pyvips.Error as error:
        raise OSError(str(error)) from error


@contextmanager
def open_image(file: BinaryIO, loader_name: str, **options: int) -> Iterator[pyvips.Image]:
    """Compute pixels only inside the block: libvips aborts once `source`'s callbacks are freed."""
    file.seek(0)
    source = pyvips.SourceCustom()
    source.on_read(file.read)
    source.on_seek(file.seek)
    load = getattr(pyvips.Image, loader_name)
    with _translate_errors():
        yield load(source, access="sequential", fail_on="error", **options)


def decode_stream(
    image: pyvips.Image,
    max_size: int,
    codec_bytes: int = 0,
    cicp: Cicp | None = None,
    remedy: str = DEFAULT_REMEDY,
) -> DecoderOutput:
    """`image` is from `open_image`. `codec_bytes` is the memory that downscaling does not save."""
    size, fields = (image.width, image.height), image.get_fields()
    check_size(*size)
    orientation = image.get("orientation") if "orientation" in fields else 1
    profile = image.get("icc-profile-data") if "icc-profile-data" in fields else None
    cache_bytes = get_pixel_bytes(image) * image.width * min(image.height, _CACHED_ROW_COUNT)
    output_bytes = estimate_output_bytes(size, max_size) * _SAMPLE_BYTES.get(image.format, 4)
    if profile and image.interpretation == "scrgb":  # the profile states the transfer function
        image = image.copy(interpretation="multiband")
    with reserve_memory(codec_bytes + cache_bytes + output_bytes, remedy):
        downscaled = downscale_image(image, compute_scale(size, max_size), cicp)
    return DecoderOutput(downscaled, size, orientation, None if cicp else profile)


def get_pixel_bytes(image: pyvips.Image) -> int:
    return int(image.bands * _SAMPLE_BYTES.get(image.format, 4))


def wrap_array(pixels: np.ndarray) -> pyvips.Image:
    """Share the memory of `pixels`, whose shape is (height, width) or (height, width, bands)."""
    dtype = np.float32 if pixels.dtype == np.float16 else pixels.dtype.newbyteorder("=")
    pixels = np.ascontiguousarray(pixels, dtype)
    return pyvips.Image.new_from_array(pixels, interpretation="multiband")


@_translate_errors()
def downscale_image(image: pyvips.Image, scale: float, cicp: Cicp | None = None) -> Image.Image:
    """Return 8 bits per channel. The first band after the color bands is alpha, except in CMYK."""
    if image.coding != "none" or image.interpretation in ("lab", "labs"):
        image = image.colourspace("srgb")
    max_value = _MAX_VALUES.get(image.format, 1)
    is_8_bit, is_linear = image.format == "uchar", image.interpretation == "scrgb"
    is_cmyk = image.interpretation == "cmyk"
    color_band_count = 4 if is_cmyk else 3 if image.bands >= 3 else 1
    has_alpha = image.bands > color_band_count and not is_cmyk
    image = _resize_image(image[: color_band_count + has_alpha], scale, has_alpha, max_value)
    if not is_8_bit or cicp:
        image = image.copy_memory()  # its statistics need a second pass
    color = image[:color_band_count]
    if cicp:
        color = convert_cicp_to_srgb(color / max_value, cicp) * 255
    elif is_8_bit or is_cmyk:
        color = color * (255 / max_value)
    else:
        step = math.ceil(math.sqrt(color.width * color.height) / _MAX_STATISTICS_SIZE)
        samples = color.subsample(min(step, color.width), min(step, color.height)).numpy()
        black, white = select_window(samples, max_value)
        if is_linear and black == 0 and white < _MAX_LINEAR_VALUE:
            color = color.copy(interpretation="scrgb").colourspace("srgb")
        else:
            color = (color - black) * (255 / (white - black))
    if has_alpha:
        color = color.bandjoin(image[color_band_count] * (255 / max_value))
    pixels = (color + 0.5).cast("uchar").write_to_memory()
    mode = "CMYK" if is_cmyk else ("RGB" if color_band_count == 3 else "L") + "A" * has_alpha
    return Image.frombytes(mode, (image.width, image.height), bytes(pixels))


def _resize_image(
    image: pyvips.Image, scale: float, has_alpha: bool, max_value: int
) -> pyvips.Image:
    if has_alpha:  # premultiply, so that the color of transparent pixels does not bleed in
        premultiplied = image.premultiply(max_alpha=max_value)
        return premultiplied.resize(scale).unpremultiply(max_alpha=max_value)
    if image.format not in ("float", "double"):
        return image.resize(scale)
    # Interpolate over the valid samples only: NaN, infinity and -3.4e38 mark missing data.
    is_valid = image.abs() < 1e30
    resized = is_valid.ifthenelse(image, 0).bandjoin(is_valid / 255).resize(scale)
    values, weights = resized[: image.bands], resized[image.bands :]
    return (weights > 0.25).ifthenelse(values / weights, 0)
