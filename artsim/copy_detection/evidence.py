"""Render a match for visual inspection."""

import cv2
import numpy as np
from PIL import Image

from artsim.copy_detection.alignment.difference import DIFFERENCE_MAP_SIZE, compute_difference_map
from artsim.copy_detection.alignment.pixels import align_images
from artsim.copy_detection.results import Evidence, Match
from artsim.images.geometry import Point, warp_image

_IMAGE_SIZE = 720
_PANEL_HEIGHT = 520  # of each image in `Evidence.regions`
_MARGIN = 24
_BACKGROUND_COLOR = (238, 236, 230)
_DIFFERENCE_COLOR = np.array([225, 25, 60])
_REGION_COLOR = (0, 230, 255)
_LINE_COLORS = (
    (255, 225, 25),
    (255, 110, 180),
    (130, 255, 120),
    (255, 160, 50),
    (255, 255, 255),
    (120, 170, 255),
    (255, 70, 70),
)


def evidence(suspect: Image.Image, original: Image.Image, match: Match) -> Evidence:
    """Render `match`, whose query is `suspect` and whose reference is `original`."""
    homography = np.array(match.homography)
    reference = _scale_image(original, _IMAGE_SIZE / max(original.size))
    query_pixels, size = np.asarray(suspect), reference.size
    aligned = align_images(query_pixels, np.asarray(reference), homography, DIFFERENCE_MAP_SIZE)
    difference_map = warp_image(compute_difference_map(aligned), aligned.to_reference, size, (0,))
    tint_alpha = 0.75 * np.clip((difference_map[..., None] - 0.35) / 0.4, 0, 1)
    grayscale = np.asarray(reference.convert("L"))[..., None] * 0.7 + 70
    tinted = grayscale * (1 - tint_alpha) + _DIFFERENCE_COLOR * tint_alpha
    coverage_mask = warp_image(np.ones((64, 64), np.float32), homography, size, (0,))[..., None]
    alpha = 0.25 + 0.75 * coverage_mask  # fades the area that the query does not cover
    blended = tinted * alpha + np.array(_BACKGROUND_COLOR) * (1 - alpha)
    return Evidence(
        original=reference,
        aligned=Image.fromarray(warp_image(query_pixels, homography, size, _BACKGROUND_COLOR)),
        difference=Image.fromarray(blended.astype(np.uint8)),
        regions=_draw_regions(suspect, reference, match),
    )


def _scale_image(image: Image.Image, scale: float) -> Image.Image:
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    return image.resize(size, Image.Resampling.LANCZOS)


def _draw_regions(query: Image.Image, reference: Image.Image, match: Match) -> Image.Image:
    left, right = (
        _scale_image(image, min(_PANEL_HEIGHT / image.height, 2 * _PANEL_HEIGHT / image.width))
        for image in (query, reference)
    )
    size = (left.width + right.width + 3 * _MARGIN, max(left.height, right.height) + 2 * _MARGIN)
    composite = Image.new("RGB", size, _BACKGROUND_COLOR)
    panels = [(left, (_MARGIN, _MARGIN)), (right, (left.width + 2 * _MARGIN, _MARGIN))]
    for image, offset in panels:
        composite.paste(image, offset)
    canvas = np.array(composite)

    def map_to_canvas(panel_index: int, points: tuple[Point, ...]) -> np.ndarray:
        image, offset = panels[panel_index]
        return np.asarray(np.array(points) * image.size + offset).round().astype(np.int32)

    def draw_polyline(
        points: np.ndarray, color: tuple[int, int, int], width: int, is_closed: bool
    ) -> None:
        # The dark outline keeps the line visible on any background.
        cv2.polylines(canvas, [points], is_closed, (20, 20, 20), width + 2, cv2.LINE_AA)
        cv2.polylines(canvas, [points], is_closed, color, width, cv2.LINE_AA)

    for panel_index, region in enumerate((match.suspect_region, match.original_region)):
        draw_polyline(map_to_canvas(panel_index, region), _REGION_COLOR, 3, is_closed=True)
    for index, pair in enumerate(match.correspondences):
        endpoints = np.concatenate([map_to_canvas(i, (point,)) for i, point in enumerate(pair)])
        color = _LINE_COLORS[index % len(_LINE_COLORS)]
        draw_polyline(endpoints, color, 2, is_closed=False)
        for endpoint in endpoints.tolist():
            circle = np.asarray(cv2.ellipse2Poly(endpoint, (8, 8), 0, 0, 360, 20))
            draw_polyline(circle, color, 2, is_closed=True)
    return Image.fromarray(canvas)
