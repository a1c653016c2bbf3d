"""Locate the regions that raise the detector's logit most, without another forward pass.

The detector reads means and standard deviations of patch tokens, so the gradient of its logit with
respect to them gives each patch's first-order contribution.
"""

import cv2
import numpy as np

from artsim.ai_detection.model import OriginDetector
from artsim.encoders.intermediates import compute_score_gradient
from artsim.encoders.registry import Features

REGION_FRACTION = 0.25  # of the image's area that is marked
_SMOOTHING_SIGMA = 1.0  # in patches
_MASK_SIZE = 112
_MIN_REGION_AREA = 0.015  # of the image


def compute_attribution_mask(detector: OriginDetector, features: Features) -> np.ndarray:
    """Return a square boolean mask. `features` is one row, with `detector.attribution_fields`."""
    gradient = compute_score_gradient(
        features, detector.weights, detector.projected_fields, "siglip_layers"
    )
    tokens = features["siglip_tokens"][0].astype(np.float32, copy=False)
    _, mean, std = features["siglip_layers"][0].astype(np.float32).swapaxes(0, 1)[:, :, None]
    _, mean_gradient, log_std_gradient = gradient.reshape(len(tokens), 3, -1, 1).swapaxes(0, 1)
    deviations = tokens - mean
    contributions = deviations @ mean_gradient + np.square(deviations / std) @ log_std_gradient / 2
    grid = contributions.sum(0).reshape(int(np.sqrt(tokens.shape[1])), -1)
    smoothed = cv2.GaussianBlur(grid, (0, 0), _SMOOTHING_SIGMA, borderType=cv2.BORDER_REFLECT)
    scores = cv2.resize(smoothed, (_MASK_SIZE, _MASK_SIZE), interpolation=cv2.INTER_CUBIC)
    return np.asarray(scores > np.quantile(scores, 1 - REGION_FRACTION))


def trace_regions(mask: np.ndarray) -> list[np.ndarray]:
    """Return the outline of each sizable region of a square mask, in fractions of its size."""
    contours, _ = cv2.findContours(
        mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    return [
        (cv2.approxPolyDP(contour, 0.7, closed=True).reshape(-1, 2) + 0.5) / len(mask)
        for contour in contours
        if cv2.contourArea(contour) > _MIN_REGION_AREA * mask.size
    ]
