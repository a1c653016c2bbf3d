"""The pair model: the layout embedding, with a classifier that detects rotated images."""

from functools import cached_property

import numpy as np
from pydantic import Field

from artsim.copy_detection.layout import (
    FULL_WINDOW,
    LayoutEmbeddingHead,
    compute_color_grids,
    pool_layouts,
)
from artsim.encoders.checkpoint import StoredRecord
from artsim.encoders.encode import encode_pixels
from artsim.encoders.head import Head, ModelInfo, l2_normalize
from artsim.encoders.registry import TOKEN_WIDTH, Features


class ScoreHistogram(StoredRecord):
    """Cosine similarities of validation pairs."""

    positive: list[float] = Field(min_length=1)
    negative: list[float] = Field(min_length=1)


class PairModelInfo(ModelInfo):
    histogram: ScoreHistogram
    threshold: float  # a pair with at least this similarity scores as derived


class PairHead(Head):
    """Base of the heads that can serve the role `pairs`."""

    @cached_property
    def info(self) -> PairModelInfo:
        return PairModelInfo.model_validate(self.checkpoint.info)


class LayoutPairHead(LayoutEmbeddingHead, PairHead):
    def embed_rotations(self, features: Features) -> np.ndarray:
        """Encode rotations only of the images that the orientation classifier flags as rotated."""
        embeddings = np.repeat(self.embed(features)[:, None], 4, 1)
        orientation_features = self.compute_orientation_features(features)
        logits = orientation_features @ self.weights["turned"] + self.weights["turned_bias"]
        for row in np.flatnonzero(logits > 0):
            rotated = np.stack([np.rot90(features["pixels"][row], -count) for count in (1, 2, 3)])
            embeddings[row, 1:] = self.embed(encode_pixels(rotated, self.fields))
        return embeddings

    def compute_orientation_features(self, features: Features) -> np.ndarray:
        """Return the input of the orientation classifier: the pooled layout and the mean token."""
        color_grids = compute_color_grids(features["pixels"])
        pooled = pool_layouts(self.embed_tokens(features), color_grids, [FULL_WINDOW])[:, 0]
        last_layer = features["tokens"][..., -TOKEN_WIDTH:].mean(1, dtype=np.float32)
        return np.concatenate([pooled, l2_normalize(last_layer)], 1)
