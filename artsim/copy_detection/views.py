"""Select the warped views of a query to encode. DINOv2 is not invariant to rotations or flips."""

import cv2
import numpy as np

from artsim.images import geometry

_DETECTION_SIZE = 128
_CENTER_CROP = geometry.build_crop_homography(0.17, 0.17, 0.83, 0.83)
_ROTATIONS = [np.linalg.matrix_power(geometry.ROTATION_90, count) for count in range(4)]


def list_view_homographies(pixels: np.ndarray) -> list[np.ndarray]:
    """Return the homography from the query to each view other than the unwarped image."""
    corners = _detect_canvas_corners(pixels)
    if corners is None:
        return [*_ROTATIONS[1:], geometry.HFLIP, np.linalg.inv(_CENTER_CROP)]
    rectification = np.linalg.inv(geometry.fit_corner_homography(corners))
    return [orientation @ rectification for orientation in (*_ROTATIONS, geometry.HFLIP)]


def _detect_canvas_corners(pixels: np.ndarray) -> np.ndarray | None:
    """Return the corners of a quadrilateral on a uniform background, or None."""
    resized = cv2.resize(pixels, (_DETECTION_SIZE, _DETECTION_SIZE), interpolation=cv2.INTER_AREA)
    kernel = np.ones((3, 3), np.uint8)
    edges = cv2.morphologyEx(resized, cv2.MORPH_GRADIENT, kernel).max(-1)
    # A low threshold detects a low-contrast canvas, and a high one ignores a wall's texture.
    for threshold in (8, 16, 32):
        edge_mask = cv2.morphologyEx((edges > threshold).astype(np.uint8), cv2.MORPH_CLOSE, kernel)
        contours, _ = cv2.findContours(edge_mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if not contours:
            return None
        contour = max(contours, key=cv2.contourArea)
        hull = cv2.convexHull(contour)
        if len(hull) < 4 or cv2.contourArea(hull) < 0.04 * _DETECTION_SIZE**2:
            return None
        corners = cv2.approxPolyN(hull, 4).reshape(-1, 2) + 0.5
        area = geometry.compute_area(corners)
        if area < 0.88 * _DETECTION_SIZE**2 and cv2.contourArea(contour) > 0.9 * area:
            return _sort_corners(corners) / _DETECTION_SIZE
    return None


def _sort_corners(corners: np.ndarray) -> np.ndarray:
    """Order `corners` clockwise, starting at the top left."""
    x, y = (corners - corners.mean(0)).T
    clockwise = corners[np.argsort(np.arctan2(y, x))]
    return np.roll(clockwise, -clockwise.sum(1).argmin(), 0)
