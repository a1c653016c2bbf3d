"""Pad an image to the square that a generator takes, and remove the padding afterwards."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from PIL import Image

Padding = Literal["zeros", "reflection", "clamping", "repetition"]
Box = tuple[int, int, int, int]  # left, top, right, bottom, in pixels

_NUMPY_MODES: dict[Padding, Literal["constant", "symmetric", "edge", "wrap"]] = {
    "zeros": "constant",
    "reflection": "symmetric",
    "clamping": "edge",
    "repetition": "wrap",
}


@dataclass(frozen=True)
class PaddedImage:
    image: Image.Image
    box: Box  # the original's region in `image`

    def remove_padding(self, square: Image.Image) -> Image.Image:
        """Crop `box` from `square`, an image of any size that was generated from `image`."""
        return square.resize(self.image.size, Image.Resampling.LANCZOS).crop(self.box)


def pad_image(image: Image.Image, image_size: int, padding: Padding = "zeros") -> PaddedImage:
    """Resize an RGB image so that its longer side is `image_size`, and center it in a square."""
    width, height = (max(1, round(length * image_size / max(image.size))) for length in image.size)
    left, top = (image_size - width) // 2, (image_size - height) // 2
    pixels = np.asarray(image.resize((width, height), Image.Resampling.LANCZOS))
    margins = ((top, image_size - height - top), (left, image_size - width - left), (0, 0))
    square = Image.fromarray(np.pad(pixels, margins, _NUMPY_MODES[padding]))
    return PaddedImage(square, (left, top, left + width, top + height))
