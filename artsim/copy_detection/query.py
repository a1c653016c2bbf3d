"""A query image with its encoded views and the descriptors of their windows."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from artsim.copy_detection.layout import (
    COLOR_GRID_SIZE,
    FULL_WINDOW,
    QUADRANT_WINDOWS,
    Window,
    compute_color_grids,
)
from artsim.copy_detection.model import QUERY_FIELDS, BaseCopyDetector
from artsim.copy_detection.views import list_view_homographies
from artsim.encoders.encode import encode_images, encode_pixels
from artsim.encoders.registry import GRID_SIZE, IMAGE_SIZE, Features
from artsim.images import geometry
from artsim.images.blank import is_blank

_MAX_SIZE = 640  # pixels; enough for a print that fills a third of the image's width
_DEFAULT_WINDOWS: tuple[Window, ...] = (FULL_WINDOW, (0.1, 0.1, 0.9, 0.9))
_FRAME_INTERIOR_WINDOWS: tuple[Window, ...] = ((0.19, 0.19, 0.81, 0.81),)
# The likely positions of a print in a collage or a product mock-up.
_COLLAGE_WINDOWS: tuple[Window, ...] = (
    *QUADRANT_WINDOWS,
    *((x, y, x + 0.7, y + 0.7) for x in (0, 0.3) for y in (0, 0.3)),
    *((x, 0, x + 0.5, 1) for x in (0, 0.25, 0.5)),
    *((x / 3, y / 3, (x + 1) / 3, (y + 1) / 3) for x in range(3) for y in range(3)),
)


@dataclass(frozen=True)
class QueryView:
    homography: np.ndarray  # from the query image to this view
    tokens: np.ndarray
    color_grid: np.ndarray
    is_encoded: bool = True  # False if `tokens` is the flipped grid of another view


@dataclass(frozen=True)
class QueryWindow:
    view: QueryView
    bounds: Window
    descriptor: np.ndarray


class QueryImage:
    def __init__(self, image: Image.Image, model: BaseCopyDetector, features: Features) -> None:
        self.generated_score, self.is_wall_scene = model.classify_query(features)
        self.model = model
        thumbnail = image.copy()
        thumbnail.thumbnail((_MAX_SIZE, _MAX_SIZE))
        self.pixels = np.asarray(thumbnail)
        views = self._build_views([geometry.IDENTITY], features)
        views += self.encode_warped_views(list_view_homographies(self.pixels))
        sideways = [v for v in views if abs(v.homography[0, 1]) > abs(v.homography[0, 0])]
        upside_down = [v for v in views if (v.homography.diagonal()[:2] < -0.5).all()]
        upright = [v for v in views if (v.homography.diagonal()[:2] > 0.5).all()]
        # DINOv2 is far less sensitive to a flip than to a rotation, so flip the rotated views'
        # token grids instead of encoding them again.
        flipped = [_hflip_view(view) for view in sideways + upside_down]
        self.windows = [  # the first is the full, unwarped image
            *self._build_windows(views + flipped, _DEFAULT_WINDOWS),
            *self._build_windows(views[:1], _COLLAGE_WINDOWS),
            *self._build_windows(upright, _FRAME_INTERIOR_WINDOWS),
        ]

    def encode_warped_views(self, homographies: list[np.ndarray]) -> list[QueryView]:
        size = (IMAGE_SIZE, IMAGE_SIZE)
        pixels = np.stack([geometry.warp_image(self.pixels, h, size) for h in homographies])
        return self._build_views(homographies, encode_pixels(pixels, self.model.fields))

    def _build_views(self, homographies: list[np.ndarray], features: Features) -> list[QueryView]:
        tokens = self.model.embed_tokens(features)
        color_grids = compute_color_grids(features["pixels"])
        return [QueryView(*row) for row in zip(homographies, tokens, color_grids, strict=True)]

    def _build_windows(
        self, views: list[QueryView], windows: tuple[Window, ...]
    ) -> list[QueryWindow]:
        tokens = np.stack([view.tokens for view in views])
        color_grids = np.stack([view.color_grid for view in views])
        descriptors = self.model.embed_windows(tokens, color_grids, windows)
        return [
            QueryWindow(view, bounds, descriptor)
            for view, view_descriptors in zip(views, descriptors, strict=True)
            for bounds, descriptor in zip(windows, view_descriptors, strict=True)
        ]


def build_query(
    image: Image.Image, model: BaseCopyDetector, features: Features | None = None
) -> QueryImage | None:
    """Return None if `image` is blank. `features` is its one row, if it is already encoded."""
    if is_blank(image):
        return None
    features = features or encode_images([image], {*model.fields, *QUERY_FIELDS})
    return QueryImage(image, model, features)


def _hflip_view(view: QueryView) -> QueryView:
    def hflip_grid(grid: np.ndarray, size: int) -> np.ndarray:
        return grid.reshape(size, size, -1)[:, ::-1].reshape(grid.shape)

    return QueryView(
        geometry.HFLIP @ view.homography,
        hflip_grid(view.tokens, GRID_SIZE),
        hflip_grid(view.color_grid, COLOR_GRID_SIZE),
        is_encoded=False,
    )
