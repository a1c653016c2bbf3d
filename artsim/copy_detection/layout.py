"""The layout embedding: a global descriptor of an image's composition, from its patch tokens.

A generator changes the colors, the texture and even the subject, but preserves the layout. Two
learned projections, one of each token and one of the pooled grid, keep the components that a
derivative shares with its original.
"""

import weakref
from collections.abc import Sequence
from contextvars import ContextVar
from functools import cache

import cv2
import numpy as np

from artsim.encoders.checkpoint import Checkpoint
from artsim.encoders.head import Head, l2_normalize
from artsim.encoders.registry import GRID_SIZE, FeatureField, Features

Window = tuple[float, float, float, float]  # left, top, right, bottom

FULL_WINDOW: Window = (0, 0, 1, 1)
QUADRANT_WINDOWS: tuple[Window, ...] = tuple(
    (x, y, x + 0.5, y + 0.5) for y in (0, 0.25, 0.5) for x in (0, 0.25, 0.5)
)
COLOR_GRID_SIZE = 32
_POOLED_TOKEN_SIZE = 4  # cells per axis; a finer grid is not robust to cropped edges
_POOLED_COLOR_SIZE = 8


class LayoutEmbeddingHead(Head):
    fields: tuple[FeatureField, ...] = ("tokens", "pixels")

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        # The last input and output of `embed_tokens`, per thread.
        self._token_cache: ContextVar[tuple[weakref.ref[np.ndarray], np.ndarray] | None]
        self._token_cache = ContextVar("token_cache", default=None)

    def embed(self, features: Features) -> np.ndarray:
        color_grids = compute_color_grids(features["pixels"])
        return self.embed_windows(self.embed_tokens(features), color_grids, [FULL_WINDOW])[:, 0]

    def embed_tokens(self, features: Features) -> np.ndarray:
        """Project the tokens. The last batch is cached, since several stored features need it."""
        raw_tokens, cached = features["tokens"], self._token_cache.get()
        if cached and cached[0]() is raw_tokens:
            return cached[1]
        tokens = project_tokens(raw_tokens, self.weights["tokens"], self.weights["offsets"])
        self._token_cache.set((weakref.ref(raw_tokens), tokens))
        return tokens

    def embed_windows(
        self, tokens: np.ndarray, color_grids: np.ndarray, windows: Sequence[Window]
    ) -> np.ndarray:
        """Return (n, windows, d) unit descriptors, with the most discriminative dimension first."""
        pooled = pool_layouts(tokens, color_grids, windows) - self.weights["mean"]
        projected = pooled.reshape(-1, pooled.shape[-1]) @ self.weights["layout"]
        return l2_normalize(projected.reshape(*pooled.shape[:2], -1))


def project_tokens(tokens: np.ndarray, projection: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return unit vectors. `offsets` is the mean projected token of each grid position."""
    projected = tokens.reshape(-1, tokens.shape[-1]).astype(np.float32, copy=False) @ projection
    return l2_normalize(projected.reshape(*tokens.shape[:-1], -1) - offsets)


def compute_color_grids(pixels: np.ndarray) -> np.ndarray:
    """Return (n, 1024, 4): luma, two chromas and edge energy, which even a heavy repaint keeps."""
    return np.stack([_compute_color_grid(image) for image in pixels])


def _compute_color_grid(pixels: np.ndarray) -> np.ndarray:
    resized = cv2.resize(pixels, (112, 112), interpolation=cv2.INTER_AREA)
    color = cv2.cvtColor(resized, cv2.COLOR_RGB2YCrCb).astype(np.float32)
    edge_energy = 20 * np.log(2 + np.abs(cv2.Laplacian(color[..., 0].copy(), -1)))
    channels = np.dstack([color, edge_energy])
    grid = cv2.resize(channels, (COLOR_GRID_SIZE, COLOR_GRID_SIZE), interpolation=cv2.INTER_AREA)
    return np.asarray(grid.reshape(-1, 4))


def pool_layouts(
    tokens: np.ndarray, color_grids: np.ndarray, windows: Sequence[Window]
) -> np.ndarray:
    """Return (n, windows, d): each window's tokens and color grid, pooled over a coarse grid."""
    shape = (len(tokens), len(windows))
    token_pooling = _build_pooling_matrix(tuple(windows), GRID_SIZE, _POOLED_TOKEN_SIZE)
    color_pooling = _build_pooling_matrix(tuple(windows), COLOR_GRID_SIZE, _POOLED_COLOR_SIZE)
    pooled_tokens = l2_normalize((token_pooling @ tokens).reshape(*shape, -1))
    colors = (color_pooling @ color_grids).reshape(*shape, -1, 4)
    colors -= colors.mean(2, keepdims=True)
    colors /= np.sqrt((colors * colors).mean(2, keepdims=True) + 4)  # + 4 keeps flat channels flat
    pooled_colors = colors.reshape(*shape, -1) / (4 * _POOLED_COLOR_SIZE)
    return np.concatenate([pooled_tokens, pooled_colors], -1)


@cache
def _build_pooling_matrix(
    windows: tuple[Window, ...], input_size: int, output_size: int
) -> np.ndarray:
    """Return (windows x cells, grid points) Gaussian weights, which tolerate small shifts."""
    input_centers = (np.arange(input_size) + 0.5) / input_size

    def compute_axis_weights(start: float, end: float) -> np.ndarray:
        cell_width = (end - start) / output_size
        cell_centers = start + cell_width * (np.arange(output_size) + 0.5)
        weights = np.exp(-0.5 * ((input_centers - cell_centers[:, None]) / (0.4 * cell_width)) ** 2)
        weights *= (input_centers > start) & (input_centers < end)
        return np.asarray(weights / weights.sum(1, keepdims=True))

    rows = [
        np.kron(compute_axis_weights(top, bottom), compute_axis_weights(left, right))
        for left, top, right, bottom in windows
    ]
    return np.concatenate(rows).astype(np.float32)
