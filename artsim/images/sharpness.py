"""Measure how much fine detail an image has at the encoders' resolution."""

import cv2
import numpy as np
from PIL import Image

_SIZE = 224
_TILE_COUNT = 4  # per row and per column


def compute_sharpness(image: Image.Image) -> float:
    """Return the amplitude of the finest band relative to the next, which contrast does not move.

    The median over the more detailed half of the tiles ignores both an empty or defocused
    background and a sharp caption on a blurred image.
    """
    luma = np.asarray(
        image.convert("L").resize((_SIZE, _SIZE), Image.Resampling.BICUBIC), np.float32
    )
    smooth, smoother = (cv2.GaussianBlur(luma, (0, 0), sigma) for sigma in (0.8, 2.4))
    fine, coarse = (
        cv2.resize(np.abs(band), (_TILE_COUNT, _TILE_COUNT), interpolation=cv2.INTER_AREA).ravel()
        for band in (luma - smooth, smooth - smoother)
    )
    is_detailed = coarse >= np.median(coarse)
    return float(np.median(fine[is_detailed] / (coarse[is_detailed] + 1e-3)))
