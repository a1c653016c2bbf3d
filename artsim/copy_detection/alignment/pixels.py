"""Refine an alignment by block matching, and measure how well the aligned textures correlate."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from artsim.copy_detection.alignment.tokens import is_plausible_homography
from artsim.images import geometry

_BLOCK_GRID_SIZE = 7
_MIN_PEAK_CURVATURE = 0.015
_RGB_TO_LUMA_CHROMA = np.array([[0.3, 0.59, 0.11], [0.5, -0.5, 0], [0.25, 0.25, -0.5]], np.float32)


@dataclass(frozen=True)
class AlignedPair:
    """The common region of two images, warped to one square, as luma and two chroma channels."""

    query: np.ndarray
    reference: np.ndarray
    mask: np.ndarray  # True where both images have pixels
    to_reference: np.ndarray  # the homography from the square to the reference image

    def copy_lumas(self) -> list[np.ndarray]:
        return [self.query[..., 0].copy(), self.reference[..., 0].copy()]


@dataclass(frozen=True)
class Refinement:
    homography: np.ndarray
    inlier_fraction: float  # of all blocks, with each inlier weighted by its correlation
    # Same format as `TokenMatch.correspondences`.
    correspondences: np.ndarray = field(default_factory=lambda: np.empty((0, 2, 2)))


def align_images(
    query: np.ndarray, reference: np.ndarray, homography: np.ndarray, size: int
) -> AlignedPair:
    region = geometry.compute_target_overlap(homography)
    to_reference = geometry.build_crop_homography(*region.min(0), *region.max(0))
    to_square = np.linalg.inv(to_reference)
    outline = geometry.transform_points(to_square, region) * size - 0.5
    mask = cv2.fillConvexPoly(np.zeros((size, size), np.uint8), outline.round().astype(np.int32), 1)
    # Exclude the border, where any two images have a matching edge.
    kernel = np.ones((2 * (size // 40) + 1,) * 2, np.uint8)
    mask = cv2.erode(mask, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    first, second = (
        cv2.transform(
            geometry.warp_image(pixels, matrix, (size, size)).astype(np.float32),
            _RGB_TO_LUMA_CHROMA,
        )
        for pixels, matrix in ((query, to_square @ homography), (reference, to_square))
    )
    return AlignedPair(first, second, mask.astype(bool), to_reference)


def apply_bandpass(channel: np.ndarray, sigma: float) -> np.ndarray:
    """Return the detail at scale `sigma`, with local contrast normalization."""
    blurred = cv2.GaussianBlur(channel, (0, 0), sigma)
    width = 2 * round(3.5 * max(sigma, 0.7)) + 1
    detail = blurred - cv2.blur(cv2.blur(channel, (width, width)), (width, width))
    energy = cv2.blur(detail * detail, (2 * width + 1,) * 2)
    return np.asarray(detail / np.sqrt(energy + 0.25 * energy.mean() + 0.3))


def refine_homography(
    query: np.ndarray, reference: np.ndarray, homography: np.ndarray, size: int, radius: int
) -> Refinement:
    """Match blocks of `query` within `radius` pixels of their position under `homography`."""
    aligned = align_images(query, reference, homography, size)
    block_size = size // _BLOCK_GRID_SIZE + 2
    block_matches = _match_blocks(aligned, block_size, radius)
    if len(block_matches) < 8:
        return Refinement(homography, 0)
    rows = np.array(sorted(block_matches, key=lambda match: -match[-1]), np.float32)
    centers = (rows[:, :4] + block_size / 2) / size
    source, target = centers.reshape(-1, 2, 2).transpose(1, 0, 2).copy()
    correction, inliers = cv2.findHomography(source, target, cv2.RANSAC, 1.3 / size, maxIters=200)
    if correction is None:
        return Refinement(homography, 0)
    is_inlier, to_reference = inliers.ravel() > 0, aligned.to_reference
    inlier_fraction = float(rows[is_inlier, 4].sum() / _BLOCK_GRID_SIZE**2)
    refined = to_reference @ correction @ np.linalg.inv(to_reference) @ homography
    # Any four blocks fit a homography, and a few more are inliers by chance.
    if inliers.sum() < 9 or not all(map(is_plausible_homography, (correction, refined))):
        return Refinement(homography, inlier_fraction)
    query_points = geometry.transform_points(np.linalg.inv(homography) @ to_reference, source)
    correspondences = np.stack([query_points, geometry.transform_points(to_reference, target)], 1)
    return Refinement(refined, inlier_fraction, correspondences[is_inlier])


def _match_blocks(aligned: AlignedPair, block_size: int, radius: int) -> list[tuple[float, ...]]:
    """Return (query x, query y, reference x, reference y, correlation) for each matched block."""
    moving, fixed = (apply_bandpass(luma, 0.8) for luma in aligned.copy_lumas())
    fixed = cv2.copyMakeBorder(fixed, radius, radius, radius, radius, cv2.BORDER_CONSTANT)
    starts = np.linspace(2, len(moving) - block_size - 2, _BLOCK_GRID_SIZE).astype(int).tolist()
    half_size, search_size = block_size // 2, block_size + 2 * radius
    corners = [(x, y) for y in starts for x in starts if aligned.mask[y + half_size, x + half_size]]
    matches: list[tuple[float, ...]] = []
    for x, y in corners:
        search_area = fixed[y : y + search_size, x : x + search_size]
        block = moving[y : y + block_size, x : x + block_size]
        scores = cv2.matchTemplate(search_area, block, cv2.TM_CCOEFF_NORMED)
        _, peak, _, (dx, dy) = cv2.minMaxLoc(scores)
        if peak > 0.2 and 0 < dx < 2 * radius and 0 < dy < 2 * radius:
            row, column = scores[dy, dx - 1 : dx + 2], scores[dy - 1 : dy + 2, dx]
            # The aperture problem: a single straight edge matches anywhere along its length.
            if 2 * peak - max(row[::2].sum(), column[::2].sum()) > _MIN_PEAK_CURVATURE:
                matched_x = x + dx - radius + _interpolate_peak_offset(*row)
                matched_y = y + dy - radius + _interpolate_peak_offset(*column)
                matches.append((x, y, matched_x, matched_y, peak))
    return matches


def _interpolate_peak_offset(before: float, peak: float, after: float) -> float:
    """Return the subpixel offset from `peak` of the parabola's vertex through the three samples."""
    return float((after - before) / (4 * peak - 2 * before - 2 * after))


def compute_pixel_features(
    query: np.ndarray, reference: np.ndarray, homography: np.ndarray
) -> dict[str, float]:
    """Return the match features that correlate the aligned pixels, by their stored names."""
    aligned = align_images(query, reference, homography, 160)
    lumas = aligned.copy_lumas()

    def correlate_masked(first: np.ndarray, second: np.ndarray) -> float:
        return _compute_correlation(first[aligned.mask], second[aligned.mask])

    features = {
        name: correlate_masked(*(apply_bandpass(luma, sigma) for luma in lumas))
        for name, sigma in (("fine", 0.7), ("medium", 1.5), ("coarse", 3.5))
    }
    features["edges"] = correlate_masked(*map(_compute_edge_orientations, lumas))
    features["tone"] = correlate_masked(*lumas)
    chroma = [correlate_masked(aligned.query[..., c], aligned.reference[..., c]) for c in (1, 2)]
    features["colour"] = float(np.mean(chroma))
    return features


def _compute_correlation(first: np.ndarray, second: np.ndarray) -> float:
    if first.size < 16:
        return 0.0
    first, second = (values.ravel() - values.mean() for values in (first, second))
    return float(first @ second / np.sqrt((first @ first) * (second @ second) + 1e-6))


def _compute_edge_orientations(luma: np.ndarray) -> np.ndarray:
    """Return the gradient with its angle doubled, which is invariant to contrast inversion."""
    blurred = cv2.GaussianBlur(luma, (0, 0), 1)
    x, y = cv2.Sobel(blurred, -1, 1, 0), cv2.Sobel(blurred, -1, 0, 1)
    energy = x * x + y * y
    doubled = np.dstack([x * x - y * y, 2 * x * y]) / (energy + 0.3 * energy.mean() + 1)[..., None]
    # Subtract the local mean, since horizontal edges dominate in all landscapes.
    return np.asarray(doubled - cv2.blur(doubled, (25, 25)))
