"""DINOv2 split into frozen lower blocks, whose output is cached, and trainable top blocks."""

import copy
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from artsim.encoders.cache import Sample, get_cached_arrays
from artsim.encoders.encode import preprocess_images
from artsim.encoders.networks import Normalize
from artsim.encoders.precision import enable_autocast, get_torch_device
from artsim.encoders.pretrained import load_dino
from artsim.encoders.registry import get_feature_prefix
from artsim.runtime.concurrency import map_with_prefetch
from artsim.runtime.device import get_core_count
from artsim.runtime.errors import ArtsimError
from artsim.runtime.progress import Progress, ignore_progress

if TYPE_CHECKING:
    from transformers import Dinov2Model


@lru_cache(1)
def load_backbone(encoder: str) -> "Dinov2Model":
    return load_dino(encoder).to(get_torch_device())


def compute_hidden_states(encoder: str, top_block_count: int, pixels: np.ndarray) -> np.ndarray:
    """Return the input tokens of the top blocks, in float16 like the cache."""
    model = load_backbone(encoder)
    with torch.no_grad(), enable_autocast():
        normalized = Normalize()(torch.from_numpy(pixels)).to(get_torch_device())
        hidden = model.embeddings(normalized)
        for block in model.encoder.layer[:-top_block_count]:
            hidden = block(hidden)
    return np.asarray(hidden.half().cpu())


def get_cached_hidden_states(
    encoder: str,
    top_block_count: int,
    samples: Sequence[Sample],
    progress: Progress = ignore_progress,
) -> np.ndarray:
    def encode_batch(indices: list[int]) -> np.ndarray:
        pixels = map_with_prefetch(_load_pixels, [samples[i] for i in indices], get_core_count())
        return compute_hidden_states(encoder, top_block_count, np.concatenate(list(pixels)))

    namespace = f"{get_feature_prefix(['pixels'])} {encoder} below {top_block_count}"
    keys = [sample.compute_key() for sample in samples]
    return get_cached_arrays(namespace, keys, encode_batch, progress, "Running the frozen blocks")


def _load_pixels(sample: Sample) -> np.ndarray:
    return preprocess_images([sample.load_image()])


class TopBlocks(nn.Module):
    """Maps hidden states to the normalized class token. Initialized from the pretrained blocks."""

    def __init__(self, encoder: str, block_count: int) -> None:
        super().__init__()
        model = load_backbone(encoder)
        if block_count > (depth := len(model.encoder.layer)):
            raise ArtsimError(f"blocks must be at most {depth} for {encoder}, got {block_count}.")
        self.head_count = model.config.num_attention_heads
        self.blocks = copy.deepcopy(model.encoder.layer[-block_count:]).requires_grad_()
        self.norm = copy.deepcopy(model.layernorm)

    def forward(self, hidden: Tensor) -> Tensor:
        hidden = hidden.float()
        for block in self.blocks[:-1]:
            hidden = block(hidden)
        last_block = self.blocks[-1]
        token = hidden[:, 0] + last_block.layer_scale1(
            self._compute_class_attention(last_block.attention, last_block.norm1(hidden))
        )
        token = token + last_block.layer_scale2(last_block.mlp(last_block.norm2(token)))
        return nn.functional.normalize(self.norm(token).float(), dim=-1)

    def _compute_class_attention(self, attention: nn.Module, tokens: Tensor) -> Tensor:
        """Compute attention for the class token only, without per-patch keys or values.

        The key matrix is applied to the single query, and the value matrix after the averaging.
        """
        # Select by order, because the attribute names differ between releases of transformers.
        query, key, value, output = (m for m in attention.modules() if isinstance(m, nn.Linear))
        queries = query(tokens[:, 0]).unflatten(1, (self.head_count, -1))
        projected_queries = torch.einsum(
            "nhc,hcd->nhd", queries, key.weight.unflatten(0, (self.head_count, -1))
        )
        weights = (projected_queries @ tokens.mT / queries.shape[-1] ** 0.5).float().softmax(-1)
        value_weights = value.weight.unflatten(0, (self.head_count, -1))
        attended = torch.einsum("nhd,hcd->nhc", weights @ tokens, value_weights)
        return output(attended.flatten(1) + value.bias)

    def embed_hidden_states(self, hidden_states: np.ndarray) -> np.ndarray:
        with torch.no_grad(), enable_autocast():
            return np.asarray(self(torch.from_numpy(hidden_states).to(get_torch_device())).cpu())
