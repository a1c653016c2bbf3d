"""Fit a quadrilateral to a coarse mask, and move its sides to the image's straight edges.

Corners are (4, 2), clockwise from the top left, in fractions of the width and height.
"""

import cv2
import numpy as np

from artsim.images import geometry

_MASK_THRESHOLD = 0.6  # above 0.5, since real frames and mounts are more often taken for canvas
_STEP_SIZES = (0.06, 0.03, 0.015, 0.008)  # of the coordinate ascent, as fractions of the image
_SKEW_PENALTY = 30  # patches per unit of squared deviation from a parallelogram
_RECTIFIED_SIZE = 192
_SEARCH_RADIUS = 16  # rectified pixels on each side of an initial side
_EDGE_CONTRAST = 5  # the difference across 2 pixels, in 8-bit levels, that counts as an edge
_DISTANCE_PENALTY = 0.45  # edge support given up at `_SEARCH_RADIUS`; a frame has many edges
_BORDER_MARGIN = 0.015  # a side this close to the image's border lies on it


def compute_coverage(corners: np.ndarray, grid_size: int) -> np.ndarray:
    """Return the fraction of each cell of a square grid that the quadrilateral covers."""
    mask = np.zeros((16 * grid_size, 16 * grid_size), np.float32)
    cv2.fillConvexPoly(mask, (corners * len(mask) - 0.5).round().astype(np.int32), (1,))
    return cv2.resize(mask, (grid_size, grid_size), interpolation=cv2.INTER_AREA)


def fit_quadrilateral(mask: np.ndarray) -> np.ndarray | None:
    """Return the corners that enclose the most canvas and the least else, or None if no canvas.

    Unlike the outline of the thresholded mask, they ignore stray patches and holes.
    """
    gains = mask - _MASK_THRESHOLD
    if gains.max() <= 0:
        return None

    def compute_objective(corners: np.ndarray) -> float:
        skew = corners[0] - corners[1] + corners[2] - corners[3]
        return float(
            (compute_coverage(corners, len(mask)) * gains).sum() - _SKEW_PENALTY * skew @ skew
        )

    corners = _find_best_box(gains)
    best_objective = compute_objective(corners)
    for step_size in _STEP_SIZES:
        for move in np.tile(np.concatenate([np.eye(8), -np.eye(8)]), (2, 1)):
            moved = (corners + step_size * move.reshape(4, 2)).clip(0, 1)
            if (objective := compute_objective(moved)) > best_objective:
                corners, best_objective = moved, objective
    return corners if cv2.isContourConvex(corners.astype(np.float32)) else None


def _find_best_box(gains: np.ndarray) -> np.ndarray:
    """Return the corners of the axis-aligned box with the largest sum of `gains`."""
    table = np.pad(gains.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    strips = table[None] - table[:, None]  # top, bottom, column
    sums = strips[:, :, None] - strips[..., None]  # top, bottom, left, right
    is_ordered = np.triu(np.ones(table.shape, bool), 1)
    sums = np.where(is_ordered[..., None, None] & is_ordered, sums, -np.inf)
    top, bottom, left, right = np.unravel_index(sums.argmax(), sums.shape)
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]]) / len(gains)


def snap_to_edges(pixels: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the refined corners, and the fraction of the outline that lies on an edge.

    Sides on the image's border stay there, and do not count toward the fraction.
    """
    margin = (_SEARCH_RADIUS + 1) / _RECTIFIED_SIZE
    to_image = geometry.fit_corner_homography(corners)
    padded = to_image @ geometry.build_crop_homography(-margin, -margin, 1 + margin, 1 + margin)
    size = _RECTIFIED_SIZE + 2 * (_SEARCH_RADIUS + 1)
    rectified = geometry.warp_image(pixels, np.linalg.inv(padded), (size, size)).astype(np.float32)
    lines, supports = [], []
    for side in range(4):  # top, right, bottom and left, each rotated to the top in turn
        ends = corners[[side, (side + 1) % 4]]
        offsets = np.zeros(2)
        if not ((ends < _BORDER_MARGIN).all(0) | (ends > 1 - _BORDER_MARGIN).all(0)).any():
            offsets, support = _find_top_edge(np.rot90(rectified, side))
            supports.append(support)
        rotation = np.linalg.matrix_power(geometry.ROTATION_90, side)
        start, end = np.array([[0, offsets[0], 1], [1, offsets[1], 1]]) @ rotation.T
        lines.append(np.cross(start, end))
    intersections = np.cross(np.roll(lines, 1, 0), lines)
    refined = geometry.transform_points(to_image, intersections[:, :2] / intersections[:, 2:])
    return refined, float(np.mean(supports)) if supports else 0.0


def _find_top_edge(rectified: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the best line's vertical offsets at both ends, as fractions, and its support."""
    padding = _SEARCH_RADIUS + 1
    band = cv2.blur(np.ascontiguousarray(rectified[: 2 * padding + 1, padding:-padding]), (5, 1))
    contrast = np.abs(band[2:] - band[:-2]).max(2)
    strength = contrast / (contrast + 2 * _EDGE_CONTRAST)
    rows, columns = np.arange(len(contrast)), np.arange(_RECTIFIED_SIZE)
    ends = np.stack(np.meshgrid(rows, rows), -1).reshape(-1, 2)
    lines = np.linspace(ends[:, 0], ends[:, 1], len(columns), axis=1).round().astype(int)
    distances = np.abs(ends - _SEARCH_RADIUS).mean(1) / _SEARCH_RADIUS
    best = int((strength[lines, columns].mean(1) - _DISTANCE_PENALTY * distances**2).argmax())
    support = (contrast[lines[best], columns] > _EDGE_CONTRAST).mean()
    return (ends[best] - _SEARCH_RADIUS) / _RECTIFIED_SIZE, float(support)
