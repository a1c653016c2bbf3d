"""The first paper's network in numpy, for inference. `network.py` has the trainable version.

Attention over one token always gives that token the weight 1, so queries and keys have no effect
on the result and are not stored.
"""

from functools import cached_property

import numpy as np
from pydantic import Field

from artsim.encoders.head import l2_normalize
from artsim.encoders.registry import FeatureField, Features
from artsim.metrics.results import Cell
from artsim.pair_similarity.model import PairHead, PairModelInfo


class SiameseModelInfo(PairModelInfo):
    # The rows of the table "The paper's two splits", which is computed during training.
    split_rows: list[dict[str, Cell]] = Field(default_factory=list, alias="splits")


class SiameseHead(PairHead):
    fields: tuple[FeatureField, ...] = ("clip",)

    @cached_property
    def info(self) -> SiameseModelInfo:
        return SiameseModelInfo.model_validate(self.checkpoint.info)

    @property
    def has_caption_fusion(self) -> bool:
        return "fusion.0.weight" in self.weights

    def embed(self, features: Features) -> np.ndarray:
        return self._apply_transformer(features["clip"])

    def embed_with_captions(self, images: np.ndarray, captions: np.ndarray) -> np.ndarray:
        """`images` and `captions` are CLIP embeddings."""
        concatenated = np.concatenate(
            [self._apply_transformer(images), self._apply_transformer(captions)], 1
        )
        return l2_normalize(self._apply_mlp(concatenated, "fusion.0", "fusion.3"))

    def _apply_transformer(self, embeddings: np.ndarray) -> np.ndarray:
        x = self._apply_layer_norm(embeddings.astype(np.float32), "norm")
        for index in range(sum(name.endswith(".value.bias") for name in self.weights)):
            layer = f"layers.{index}"
            value = self._apply_linear(x, f"{layer}.value")
            x = self._apply_layer_norm(
                x + self._apply_linear(value, f"{layer}.self_attn.out_proj"), f"{layer}.norm1"
            )
            feed_forward = self._apply_mlp(x, f"{layer}.linear1", f"{layer}.linear2")
            x = self._apply_layer_norm(x + feed_forward, f"{layer}.norm2")
        return l2_normalize(self._apply_mlp(x, "projection.0", "projection.3"))

    def _apply_mlp(self, x: np.ndarray, first_layer: str, second_layer: str) -> np.ndarray:
        from scipy.special import ndtr

        hidden = self._apply_linear(x, first_layer)
        return self._apply_linear(hidden * ndtr(hidden), second_layer)  # GELU

    def _apply_linear(self, x: np.ndarray, name: str) -> np.ndarray:
        return np.asarray(x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"])

    def _apply_layer_norm(self, x: np.ndarray, name: str) -> np.ndarray:
        standardized = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return np.asarray(
            standardized * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]
        )
