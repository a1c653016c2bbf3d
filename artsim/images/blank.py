"""Detect images with too little detail to match or classify."""

import cv2
import numpy as np
from PIL import Image


def is_blank(image: Image.Image) -> bool:
    """Return True for a flat color, a gradient, an almost empty page, or sensor noise."""
    small = np.asarray(image.convert("L").resize((48, 48), Image.Resampling.BOX), np.float32)
    detail = np.abs(small - cv2.blur(small, (5, 5)))[2:-2, 2:-2]
    return bool((detail > 1.5).mean() < 0.015)
