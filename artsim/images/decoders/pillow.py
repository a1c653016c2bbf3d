"""Decode with Pillow, which downscales only JPEG and JPEG 2000 while decoding."""

import math
from contextlib import nullcontext
from functools import cache
from typing import Any, BinaryIO

from PIL import ExifTags, Image, ImageFile

from artsim.images.decoders.output import (
    DecoderOutput,
    Size,
    compute_scale,
    compute_target_size,
    estimate_output_bytes,
    get_file_size,
)
from artsim.images.formats import check_size
from artsim.images.memory import reserve_memory
from artsim.images.pillow_limit import suspend_pillow_limit

# The peak for each decoded pixel, with the codec's own buffers. JPEG 2000 uses 32-bit samples.
_BYTES_PER_PIXEL = {"WEBP": 16, "AVIF": 14, "JPEG2000": 20, "GIF": 9}


@cache
def _register_plugins() -> None:
    import pillow_heif

    Image.init()
    pillow_heif.register_heif_opener()


def open_header(file: BinaryIO, image_format: str) -> ImageFile.ImageFile:
    """Parse the header without decoding. `Image.open` would apply its own, lower pixel limit.

    Raises `LookupError` for a format that Pillow does not read.
    """
    _register_plugins()
    # The WebP and GIF plugins allocate pixel buffers on opening, so they keep Pillow's limit.
    with suspend_pillow_limit() if image_format in ("JPEG", "TIFF") else nullcontext():
        return Image.OPEN[image_format][0](file, "")


def decode_with_pillow(
    image: ImageFile.ImageFile, max_size: int, codec_bytes: int = 0
) -> DecoderOutput:
    """`image` is from `open_header`. `codec_bytes` is the memory that downscaling does not save."""
    size = image.size
    check_size(*size)
    target_size = compute_target_size(size, max_size)
    image.draft(None, target_size)
    level_count = _count_skipped_levels(size, max_size) if image.format == "JPEG2000" else 0
    bytes_per_pixel = _BYTES_PER_PIXEL.get(str(image.format), 4 if image.mode != "P" else 9)
    if image.format in ("WEBP", "AVIF", "JPEG2000") and image.fp:
        codec_bytes += get_file_size(image.fp)  # type: ignore[arg-type]
    decoded_bytes = bytes_per_pixel * image.width * image.height // 4**level_count
    with reserve_memory(codec_bytes + decoded_bytes + estimate_output_bytes(size, max_size)):
        try:
            if level_count:
                _load_reduced(image, level_count)
            image.load()
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
            profile = image.info.get("icc_profile")
            return DecoderOutput(resize_to_8_bits(image, target_size), size, orientation, profile)
        finally:
            Image.Image.close(image)  # frees the pixels; `image.close` would close the file too


def resize_to_8_bits(image: Image.Image, target_size: Size) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit gray to white
        import numpy as np  # here, so that listing the collections does not load it

        from artsim.images.decoders.vips import downscale_image, wrap_array

        return downscale_image(wrap_array(np.asarray(image)), target_size[0] / image.width)
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("RGB")
    return image.resize(target_size, Image.Resampling.LANCZOS, reducing_gap=3)


def _count_skipped_levels(size: Size, max_size: int) -> int:
    """Return the JPEG 2000 levels to skip, such that Pillow and the codec round sizes alike."""
    level_count = min(5, int(math.log2(1 / compute_scale(size, max_size))))
    while any(0 < length % 2**level_count < 2**level_count / 2 for length in size):
        level_count -= 1
    return level_count


def _load_reduced(image: Any, level_count: int) -> None:
    image.reduce = level_count
    image.load()
    image.reduce = 0  # a nonzero value shadows the method that `resize` calls
