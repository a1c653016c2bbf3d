"""Segment the canvas: a small network classifies each of DINOv2's patch tokens."""

import numpy as np
from scipy.special import expit

from artsim.encoders.head import Head
from artsim.encoders.model_store import get_active_model_directory, load_head
from artsim.encoders.registry import GRID_SIZE, FeatureField, Features


class CanvasSegmenter(Head):
    fields: tuple[FeatureField, ...] = ("tokens",)

    def embed(self, features: Features) -> np.ndarray:
        """Return (n, rows, columns): the fraction of each patch that shows the canvas."""
        weights, tokens = self.weights, features["tokens"].astype(np.float32, copy=False)
        hidden = np.maximum(0, tokens @ weights["hidden_weight"] + weights["hidden_bias"])
        logits = hidden @ weights["output_weight"] + weights["output_bias"]
        return np.asarray(expit(logits)).reshape(-1, GRID_SIZE, GRID_SIZE)


def load_active_segmenter() -> CanvasSegmenter:
    return load_head(get_active_model_directory("canvas"), {"canvas": CanvasSegmenter})
