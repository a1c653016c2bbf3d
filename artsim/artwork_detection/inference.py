"""Find the canvas in an image, and cut it out straightened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from artsim.artwork_detection.model import CanvasSegmenter
from artsim.artwork_detection.quadrilateral import (
    compute_coverage,
    fit_quadrilateral,
    snap_to_edges,
)
from artsim.encoders.encode import encode_pixels
from artsim.encoders.registry import IMAGE_SIZE, Features, select_rows
from artsim.images import geometry
from artsim.images.geometry import Point

# Areas are fractions of the image.
_MIN_AREA = 0.01
_MAX_AREA = 0.85  # a larger canvas has at most a thin border, which changes no finding
_MAX_ZOOM_AREA = 0.2  # a smaller canvas spans too few patches, so its surroundings are re-encoded
_ZOOM_MARGIN = 0.35  # of the canvas's size, on each side
_MIN_EDGE_SUPPORT = 0.7
_MAX_OUTSIDE_COVERAGE = 0.4  # if more of the surroundings looks like canvas, they are the picture
_CUT_SIZE = 448  # pixels on the shorter side: twice the encoders' input
_INSET = 0.015  # of the canvas's size, on each side, so that no sliver of a frame remains


@dataclass(frozen=True)
class Canvas:
    image: Image.Image
    corners: np.ndarray | None = None  # in the examined image; None if `image` is all of it
    is_resampled: bool = False  # if so, the examined image's features are not those of `image`

    @property
    def outline(self) -> tuple[Point, ...] | None:
        return None if self.corners is None else geometry.convert_to_points(self.corners)

    def map_to_image(self, points: np.ndarray) -> np.ndarray:
        if self.corners is None:
            return points
        return geometry.transform_points(geometry.fit_corner_homography(self.corners), points)


def find_canvases(
    segmenter: CanvasSegmenter,
    images: Sequence[Image.Image],
    features: Features,
    load_enlarged: Callable[[int, float], Image.Image] | None = None,
) -> list[Canvas]:
    """Return the canvas of each image, whose row in `features` has the same index.

    `load_enlarged(index, factor)` decodes an image again, at up to `factor` times its size.
    """
    canvases = []
    for index, image in enumerate(images):
        corners = find_canvas_corners(segmenter, image, select_rows(features, [index]))
        size = image.size if corners is None else geometry.measure_quadrilateral(image, corners)
        if load_enlarged and min(size) < _CUT_SIZE:
            image = load_enlarged(index, _CUT_SIZE / min(size))
        if corners is not None:
            image = geometry.rectify_image(image, corners)
        canvases.append(Canvas(image, corners, is_resampled=image is not images[index]))
    return canvases


def find_canvas_corners(
    segmenter: CanvasSegmenter, image: Image.Image, features: Features
) -> np.ndarray | None:
    """Return the largest canvas's corners, or None if it fills `image` or none is found.

    `features` is the one row of `image`.
    """
    mask = segmenter.embed(features)[0]
    if mask.mean() > _MAX_AREA or (corners := fit_quadrilateral(mask)) is None:
        return None
    if (
        np.average(mask, weights=1.001 - compute_coverage(corners, len(mask)))
        > _MAX_OUTSIDE_COVERAGE
    ):
        return None
    pixels = np.asarray(image)
    if geometry.compute_area(corners) < _MAX_ZOOM_AREA:
        corners = _refit_zoomed(segmenter, pixels, corners)
    if corners is None or not _MIN_AREA < geometry.compute_area(corners) < _MAX_AREA:
        return None
    corners, support = snap_to_edges(pixels, corners)
    if support < _MIN_EDGE_SUPPORT:
        return None
    inset = np.abs(geometry.CORNERS - _INSET)
    return geometry.transform_points(geometry.fit_corner_homography(corners), inset).clip(0, 1)


def _refit_zoomed(
    segmenter: CanvasSegmenter, pixels: np.ndarray, corners: np.ndarray
) -> np.ndarray | None:
    margin = _ZOOM_MARGIN * np.ptp(corners, axis=0)
    bounds = np.concatenate([corners.min(0) - margin, corners.max(0) + margin]).clip(0, 1)
    to_image = geometry.build_crop_homography(*bounds)
    view = geometry.warp_image(pixels, np.linalg.inv(to_image), (IMAGE_SIZE, IMAGE_SIZE))
    zoomed = fit_quadrilateral(segmenter.embed(encode_pixels(view[None], segmenter.fields))[0])
    return None if zoomed is None else geometry.transform_points(to_image, zoomed)
