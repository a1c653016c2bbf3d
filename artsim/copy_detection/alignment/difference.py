"""Locate content differences between two aligned images, ignoring illumination and color."""

import cv2
import numpy as np

from artsim.copy_detection.alignment.pixels import AlignedPair, apply_bandpass

DIFFERENCE_MAP_SIZE = 192
_CHANGE_THRESHOLD = 0.6


def compute_difference_map(aligned: AlignedPair) -> np.ndarray:
    """Return a value from 0 (identical) to 1 for each pixel of `aligned`."""
    first, second = (apply_bandpass(luma, 1.2) for luma in aligned.copy_lumas())
    weight = aligned.mask.astype(np.float32)

    def compute_local_mean(values: np.ndarray, sigma: float) -> np.ndarray:
        blurred = cv2.GaussianBlur(values * weight, (0, 0), sigma)
        return np.asarray(blurred / (cv2.GaussianBlur(weight, (0, 0), sigma) + 1e-3))

    # Adding 0.25 keeps the noise in two flat regions from counting as a texture difference.
    energy = compute_local_mean(first**2 + second**2, 4) + 0.25
    texture = compute_local_mean((first - second) ** 2, 4) / energy
    color = compute_local_mean(np.linalg.norm(_compute_color_residual(aligned), axis=-1), 2) / 70
    return np.asarray(np.clip(np.maximum(texture, color), 0, 1) * weight)


def compute_change_mask(difference_map: np.ndarray) -> np.ndarray:
    """Threshold the map, then open it to remove the small differences that any two scans have."""
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
    mask = (difference_map > _CHANGE_THRESHOLD).astype(np.uint8)
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, kernel) > 0)


def _compute_color_residual(aligned: AlignedPair) -> np.ndarray:
    """Return the query minus a regression that models palette changes and uneven illumination."""
    size = len(aligned.mask)
    y, x = np.indices((size, size), np.float32) / size - 0.5
    color = aligned.reference / 128
    luma, red, yellow = color.transpose(2, 0, 1)
    terms = [np.ones_like(x), luma * luma, np.hypot(red, yellow), x, y, x * x, x * y, y * y]
    predictors = np.dstack([color, *terms])
    inputs, targets = predictors[aligned.mask][::7], aligned.query[aligned.mask][::7]
    if len(inputs) < 50:
        return np.zeros_like(color)
    weights = np.ones((len(inputs), 1))
    for _ in range(3):  # iteratively reweighted, so that an inserted object does not bias the fit
        coefficients = np.linalg.lstsq(inputs * weights, targets * weights, rcond=1e-4)[0]
        weights = 1 / np.sqrt(25 + ((targets - inputs @ coefficients) ** 2).sum(1, keepdims=True))
    return np.asarray(aligned.query - predictors @ coefficients.astype(np.float32))
