"""Align two images by their patch tokens, which are robust to repainting."""

from dataclasses import dataclass

import cv2
import numpy as np

from artsim.encoders.registry import GRID_SIZE
from artsim.images import geometry

PATCH_CENTERS = geometry.compute_cell_centers(GRID_SIZE).astype(np.float32)
_RANSAC_THRESHOLD = 0.9 / GRID_SIZE


@dataclass(frozen=True)
class TokenMatch:
    homography: np.ndarray  # from the first image to the second
    correspondences: np.ndarray  # (n, 2, 2): each inlier's point on both images, most similar first
    match_score: float  # the sum of the inliers' cosine similarities

    def unwarp_correspondences(self, view_homography: np.ndarray) -> np.ndarray:
        """Return `correspondences` with the first points mapped from a view back to its image."""
        first, second = self.correspondences[:, 0], self.correspondences[:, 1]
        unwarped = geometry.transform_points(np.linalg.inv(view_homography), first)
        return np.stack([unwarped, second], 1)


_NO_MATCH = TokenMatch(geometry.IDENTITY, np.empty((0, 2, 2)), 0.0)


def match_tokens(
    first: np.ndarray, second: np.ndarray, *, allow_perspective: bool = False
) -> TokenMatch:
    """Fit a transform to the mutual nearest neighbors of two (patches, d) unit-vector arrays."""
    similarities = first @ second.T
    neighbors = similarities.argmax(1)
    scores = similarities[np.arange(len(first)), neighbors]
    mutual = np.flatnonzero(scores >= similarities.max(0)[neighbors])
    mutual = mutual[np.argsort(-scores[mutual])]
    if len(mutual) < 6:
        return _NO_MATCH
    source, target = PATCH_CENTERS[mutual], PATCH_CENTERS[neighbors[mutual]]
    affine, inliers = cv2.estimateAffine2D(
        source, target, ransacReprojThreshold=_RANSAC_THRESHOLD, maxIters=250, refineIters=3
    )
    if affine is None:
        return _NO_MATCH
    homography = np.vstack([affine, [0, 0, 1]])
    # With fewer inliers, the two additional degrees of freedom fit noise.
    if allow_perspective and inliers.sum() >= 40:
        perspective, perspective_inliers = cv2.findHomography(
            source, target, cv2.RANSAC, _RANSAC_THRESHOLD, maxIters=250
        )
        if (
            perspective is not None
            and perspective_inliers.sum() > 1.08 * inliers.sum()
            and is_plausible_homography(perspective)
        ):
            homography, inliers = perspective, perspective_inliers
    if not is_plausible_homography(homography):
        return _NO_MATCH
    is_inlier = inliers.ravel().astype(bool)
    correspondences = np.stack([source[is_inlier], target[is_inlier]], 1)
    return TokenMatch(homography, correspondences, float(scores[mutual][is_inlier].sum()))


def is_plausible_homography(homography: np.ndarray) -> bool:
    """Return False if `homography` is self-intersecting, degenerate or has little overlap."""
    depths = geometry.CORNERS @ homography[2, :2] + homography[2, 2]
    if (
        not np.isfinite(homography).all()
        or not (depths * depths.mean()).min() > depths.mean() ** 2 / 4
    ):
        return False
    jacobian = geometry.compute_jacobian(homography, np.array([0.5, 0.5]))
    max_scale, min_scale = np.linalg.svd(jacobian)[1]
    # Both images are resized to squares, so the anisotropy of a true match can be well above 2.
    if not (min_scale > 0.15 and max_scale < 6 and max_scale < 3.5 * min_scale):
        return False
    # Small regions of both images can agree by chance. A true match covers much of one image.
    areas = _compute_overlap_areas(homography)
    return min(areas) > 0.03 and max(areas) > 0.2


def align_tokens(
    first: np.ndarray, second: np.ndarray, homography: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return both images' tokens of the common region, row-aligned and possibly swapped."""
    source_area, target_area = _compute_overlap_areas(homography)
    if target_area < source_area:
        # Interpolate in the image that has more tokens in the common region.
        first, second, homography = second, first, np.linalg.inv(homography)
    positions = geometry.transform_points(homography, PATCH_CENTERS)
    is_common = geometry.is_inside_image(positions)
    return first[is_common], _compute_bilinear_weights(positions[is_common]) @ second


def _compute_overlap_areas(homography: np.ndarray) -> tuple[float, float]:
    """Return the area of the common region in the source image and in the target image."""
    return (
        geometry.compute_area(geometry.compute_source_overlap(homography)),
        geometry.compute_area(geometry.compute_target_overlap(homography)),
    )


def _compute_bilinear_weights(points: np.ndarray) -> np.ndarray:
    """Return the (points, patches) weights that interpolate a token grid at `points`."""
    cells = np.clip(points * GRID_SIZE - 0.5, 0, GRID_SIZE - 1)
    weights = np.maximum(0, 1 - np.abs(cells[..., None] - np.arange(GRID_SIZE))).astype(np.float32)
    return (weights[:, 1, :, None] * weights[:, 0, None, :]).reshape(len(points), GRID_SIZE**2)
