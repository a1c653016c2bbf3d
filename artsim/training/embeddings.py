"""Embed a data set's images as unit vectors, with a head or a raw encoder."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from artsim.datasets.records import Item, build_samples
from artsim.encoders.cache import Sample, get_cached_arrays, iter_cached_batches
from artsim.encoders.head import CLIP_EMBEDDING, DINO_EMBEDDING, Head, StoredFeature, l2_normalize
from artsim.encoders.registry import get_feature_prefix
from artsim.encoders.text import encode_texts
from artsim.runtime.progress import Progress, ignore_progress

BASELINE_FEATURES = {"Raw CLIP": CLIP_EMBEDDING, "Raw DINOv2 (small)": DINO_EMBEDDING}


@runtime_checkable
class SampleEmbedder(Protocol):
    """A head that runs its own backbone, and caches that backbone's outputs itself."""

    def embed_samples(self, samples: Sequence[Sample], progress: Progress) -> np.ndarray: ...


def get_model_title(head: Head) -> str:
    return head.info.title


def embed_items(
    model: Head | StoredFeature, items: Sequence[Item], progress: Progress = ignore_progress
) -> np.ndarray:
    if isinstance(model, SampleEmbedder):
        return model.embed_samples(build_samples(items), progress)
    feature = model.feature if isinstance(model, Head) else model
    batches = iter_cached_batches(build_samples(items), feature.fields, progress)
    return np.concatenate([l2_normalize(feature.compute(batch)) for batch in batches])


def embed_captions(items: Sequence[Item], progress: Progress = ignore_progress) -> np.ndarray:
    """An item without a caption gets the embedding of the empty string."""
    captions = [item.caption for item in items]

    def encode_captions(indices: list[int]) -> np.ndarray:
        return encode_texts([captions[i] for i in indices])

    return get_cached_arrays(
        f"{get_feature_prefix(['clip'])} caption",
        captions,
        encode_captions,
        progress,
        "Encoding captions",
    )
