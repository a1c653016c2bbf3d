"""Project training images, and two augmented views of each, onto a basis of intermediates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from artsim.datasets.records import Item, build_samples
from artsim.encoders.cache import Augmentation, Sample, get_cached_features, iter_cached_batches
from artsim.encoders.intermediates import (
    INTERMEDIATE_FIELDS,
    concatenate_embeddings,
    project_intermediates,
    split_intermediate_blocks,
)
from artsim.encoders.registry import FeatureField
from artsim.images.augmentations import (
    apply_camera_augmentation,
    apply_resave_augmentation,
    render_wall_scene,
)
from artsim.images.loader import compute_sha256
from artsim.training.context import TrainingContext, compute_sharded

VIEW_COUNT = 3
_EMBEDDING_FIELDS: tuple[FeatureField, ...] = ("clip", "dino")
RESAVE_AUGMENTATIONS = (
    Augmentation("resaved-1a", apply_resave_augmentation),
    Augmentation("resaved-1b", apply_resave_augmentation),
)
WALL_AUGMENTATION = Augmentation("wall-1", render_wall_scene)
CAMERA_AUGMENTATION = Augmentation("camera-1", apply_camera_augmentation)
_COMPONENT_COUNT = 64  # principal components per block; more did not improve the metrics
_MAX_BASIS_IMAGES = 3000
_STD_BLOCK_WEIGHT = 0.7  # standard deviations are less informative than class tokens and means


@dataclass(frozen=True)
class EncodedSamples:
    layers: np.ndarray  # the projected intermediates
    outputs: np.ndarray  # both encoders' final embeddings


def build_augmented_samples(items: Sequence[Item]) -> list[Sample]:
    """Return the originals, then two resaved views; a third of the last are wall scenes instead."""
    first_views = [Sample(item.path, RESAVE_AUGMENTATIONS[0]) for item in items]
    second_views = [
        Sample(item.path, WALL_AUGMENTATION if _has_wall_scene(item) else RESAVE_AUGMENTATIONS[1])
        for item in items
    ]
    return [*build_samples(items), *first_views, *second_views]


def _has_wall_scene(item: Item) -> bool:
    return int(compute_sha256(item.path), 16) % 3 == 0


def fit_basis(context: TrainingContext, items: Sequence[Item]) -> dict[str, np.ndarray]:
    """Fit the basis of `INTERMEDIATE_FIELDS` on `items` and one augmented view of each."""
    selected = np.random.default_rng(context.seed).permutation(len(items))[:_MAX_BASIS_IMAGES]
    samples = build_augmented_samples([items[i] for i in sorted(selected)])[: 2 * len(selected)]
    block_weights = np.array([1, 1, _STD_BLOCK_WEIGHT])
    return fit_sample_basis(context, samples, dict.fromkeys(INTERMEDIATE_FIELDS, block_weights))


def fit_sample_basis(
    context: TrainingContext,
    samples: Sequence[Sample],
    block_weights: Mapping[FeatureField, np.ndarray],
) -> dict[str, np.ndarray]:
    """Fit the weights of `project_intermediates` without labels, rounded like a checkpoint's.

    Each array of `block_weights` is repeated to the number of its field's blocks.
    """
    fields = [*_EMBEDDING_FIELDS, *block_weights]
    features = compute_sharded(
        lambda shard: get_cached_features(shard, fields, context.progress), samples
    )
    weights: dict[str, np.ndarray] = {}
    for field, field_weights in block_weights.items():
        values = split_intermediate_blocks(features, field)
        mean, scale = values.mean(1, keepdims=True), values.std(1, keepdims=True) + 1e-4
        bases, width = [], values.shape[2]
        for index, block in enumerate((values - mean) / scale):
            context.progress(index, len(values), "Finding each layer's main directions")
            axes = compute_principal_axes(block, _COMPONENT_COUNT) * np.sqrt(384 / width)
            bases.append(axes * field_weights[index % len(field_weights)])
        weights |= {
            f"{field}_mean": mean,
            f"{field}_scale": scale,
            f"{field}_basis": np.stack(bases),
        }
    return {name: array.astype(np.float16).astype(np.float32) for name, array in weights.items()}


def compute_principal_axes(centered: np.ndarray, component_count: int) -> np.ndarray:
    width = centered.shape[1]
    index_range = (width - component_count, width - 1)
    return np.asarray(scipy.linalg.eigh(centered.T @ centered, subset_by_index=index_range)[1])


def encode_samples(
    context: TrainingContext,
    samples: Sequence[Sample],
    basis: dict[str, np.ndarray],
    fields: Sequence[FeatureField] = INTERMEDIATE_FIELDS,
) -> EncodedSamples:
    def encode_shard(shard: Sequence[Sample]) -> EncodedSamples:
        batches = iter_cached_batches(shard, [*_EMBEDDING_FIELDS, *fields], context.progress)
        layers, outputs = zip(
            *(
                (project_intermediates(b, basis, fields), concatenate_embeddings(b))
                for b in batches
            ),
            strict=True,
        )
        return EncodedSamples(np.concatenate(layers), np.concatenate(outputs))

    return compute_sharded(encode_shard, samples)
