"""The output of every decoder, and its size."""

import os
from dataclasses import dataclass
from typing import BinaryIO

from PIL import Image

Size = tuple[int, int]

_MAX_FITTED_ASPECT_RATIO = 8  # a longer image, such as a scroll, may exceed `max_size`
_SCROLL_SHORT_SIDE = 256  # enough for the encoders' 224 pixels
_MAX_SCROLL_LENGTH_FACTOR = 12  # times `max_size`


@dataclass(frozen=True)
class DecoderOutput:
    image: Image.Image  # before EXIF orientation and ICC conversion
    size: Size  # before downscaling
    orientation: int = 1
    profile: bytes | None = None
    page_count: int = 1


def compute_scale(size: Size, max_size: int) -> float:
    """Return the factor, at most 1, that fits `size` into `max_size` or keeps a scroll legible."""
    scale = max_size / max(size)
    if max(size) > _MAX_FITTED_ASPECT_RATIO * min(size):
        scroll_scale = min(_SCROLL_SHORT_SIDE, max_size / 4) / min(size)
        scale = min(max(scale, scroll_scale), _MAX_SCROLL_LENGTH_FACTOR * scale)
    return min(1, scale)


def compute_target_size(size: Size, max_size: int) -> Size:
    scale = compute_scale(size, max_size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def estimate_output_bytes(size: Size, max_size: int) -> int:
    """The downscaled image exists in up to three copies, at 4 bytes a pixel."""
    width, height = compute_target_size(size, max_size)
    return 12 * width * height


def get_file_size(file: BinaryIO) -> int:
    position = file.tell()
    byte_count = file.seek(0, os.SEEK_END)
    file.seek(position)
    return byte_count
