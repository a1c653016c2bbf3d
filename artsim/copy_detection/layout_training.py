"""Fit the layout embedding's two projections on real and synthetic derivatives."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from artsim.copy_detection.alignment.tokens import PATCH_CENTERS
from artsim.copy_detection.augmentations import (
    BORDER_CROP,
    DETAIL_CROP,
    REORIENTED,
    GeometricAugmentation,
)
from artsim.copy_detection.layout import (
    FULL_WINDOW,
    QUADRANT_WINDOWS,
    compute_color_grids,
    pool_layouts,
    project_tokens,
)
from artsim.datasets.records import DataSet, Item
from artsim.encoders.cache import Sample, iter_cached_batches
from artsim.encoders.checkpoint import Tensors
from artsim.encoders.registry import GRID_SIZE, FeatureField, Features
from artsim.images import geometry
from artsim.runtime.errors import ArtsimError
from artsim.training.context import TrainingContext
from artsim.training.discriminant import Discriminant

_TOKEN_DIMENSIONS = 128
_PATCHES_PER_PAIR = 32
_MAX_TOKEN_PAIR_COUNT = 2400  # gives far more patch pairs than the projection has weights
_REAL_PAIR_WEIGHT = 2.0
_UNALIGNED_KINDS = ("reproduction", "phone_photo")  # framed differently, with unknown homographies
_WINDOWS = (FULL_WINDOW, *QUADRANT_WINDOWS)


@dataclass(frozen=True)
class TrainingPair:
    original: Item
    derived: Sample
    augmentation: GeometricAugmentation
    kind: str

    @property
    def weight(self) -> float:
        is_real = self.augmentation is BORDER_CROP
        return _REAL_PAIR_WEIGHT if is_real and self.kind not in _UNALIGNED_KINDS else 1

    def compute_homography(self) -> np.ndarray:
        return self.augmentation.compute_homography(self.derived)


def build_real_pairs(data: DataSet, copy_count: int) -> list[TrainingPair]:
    """Crop each derivative randomly, so that a model cannot rely on its being pixel-aligned."""
    return [
        TrainingPair(
            pair.original,
            Sample(pair.derived.path, BORDER_CROP.build_augmentation(copy_index)),
            BORDER_CROP,
            pair.kind,
        )
        for pair in data.pairs
        for copy_index in range(1 if pair.kind in _UNALIGNED_KINDS else copy_count)
    ]


def build_synthetic_pairs(
    items: Sequence[Item], counts: Mapping[GeometricAugmentation, int], seed: int
) -> list[TrainingPair]:
    pairs = []
    for augmentation, count in counts.items():
        rng = random.Random(f"{augmentation.name}{seed or ''}")
        for item in rng.sample(items, min(count, len(items))):
            derived = Sample(item.path, augmentation.build_augmentation())
            pairs.append(TrainingPair(item, derived, augmentation, augmentation.name))
    return pairs


def fit_layout_embedding(
    context: TrainingContext,
    pairs: Sequence[TrainingPair],
    *,
    dimensions: int,
    shrinkage: float,
    eigenvalue_exponent: float = 0,
    match_details_to_windows: bool = False,
) -> Tensors:
    """Return the weights of a `LayoutEmbeddingHead`.

    `match_details_to_windows` pairs a detail crop with the closest window of its original,
    instead of with the full image.
    """
    if not pairs:
        raise ArtsimError(
            "This recipe needs at least 1 real or synthetic training pair, got 0. Add images to "
            "the train split, or set synthetic above 0."
        )
    projection, offsets = _fit_token_projection(context, pairs)
    discriminant = Discriminant()

    def pool_windows(features: Features) -> np.ndarray:
        tokens = project_tokens(features["tokens"], projection, offsets)
        return pool_layouts(tokens, compute_color_grids(features["pixels"]), _WINDOWS)

    batches = _iter_pair_batches(context, pairs, ("tokens", "pixels"), "Learning from layouts")
    for batch, originals, derivatives in batches:
        window_indices = np.zeros(len(batch), int)
        for row, pair in enumerate(batch):
            if match_details_to_windows and pair.augmentation is DETAIL_CROP:
                inverse = np.linalg.inv(pair.compute_homography())
                bounds = geometry.transform_points(inverse, geometry.CORNERS[::2]).ravel()
                window_indices[row] = np.abs(np.array(_WINDOWS) - bounds).sum(1).argmin()
        discriminant.add_pairs(
            pool_windows(originals)[np.arange(len(batch)), window_indices],
            pool_windows(derivatives)[:, 0],
            np.array([pair.weight for pair in batch]),
        )
    layout = discriminant.compute_projection(dimensions, shrinkage, eigenvalue_exponent)
    return {"tokens": projection, "offsets": offsets, "mean": discriminant.mean, "layout": layout}


def _fit_token_projection(
    context: TrainingContext, pairs: Sequence[TrainingPair]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `projection` and `offsets` of `project_tokens`."""
    aligned = [
        p for p in pairs if p.kind not in _UNALIGNED_KINDS and p.augmentation is not REORIENTED
    ]
    selected = random.Random(context.seed).sample(aligned, min(len(aligned), _MAX_TOKEN_PAIR_COUNT))
    if not selected:
        raise ArtsimError(
            "This recipe needs generated or synthetic derivatives to train on, got 0 among "
            f"{len(pairs)} pairs. Set synthetic above 0."
        )
    rng = np.random.default_rng(context.seed)
    rows, token_sum = [], np.zeros(1, np.float32)
    batches = _iter_pair_batches(context, selected, ("tokens",), "Learning from patches")
    for batch, originals, derivatives in batches:
        token_sum = token_sum + originals["tokens"].sum(0, dtype=np.float32)
        for pair, first, second in zip(
            batch, originals["tokens"], derivatives["tokens"], strict=True
        ):
            positions = geometry.transform_points(pair.compute_homography(), PATCH_CENTERS)
            visible_indices = np.flatnonzero(geometry.is_inside_image(positions))
            first_indices = rng.choice(visible_indices, _PATCHES_PER_PAIR)
            second_indices = (positions[first_indices] * GRID_SIZE).astype(int) @ [1, GRID_SIZE]
            first, second = first[first_indices], second[second_indices]
            weights = np.full(_PATCHES_PER_PAIR, pair.weight)
            rows.append((first, first_indices, second, second_indices, weights))
    # Tokens encode their grid position, which would align any two images. Subtract it.
    position_means = token_sum / len(selected)
    discriminant = Discriminant()
    for start in range(0, len(rows), 256):
        first, first_indices, second, second_indices, weights = map(
            np.concatenate, zip(*rows[start : start + 256], strict=True)
        )
        discriminant.add_pairs(
            first - position_means[first_indices], second - position_means[second_indices], weights
        )
    projection = discriminant.compute_projection(_TOKEN_DIMENSIONS, shrinkage=0.03)
    return projection, position_means @ projection


def _iter_pair_batches(
    context: TrainingContext,
    pairs: Sequence[TrainingPair],
    fields: tuple[FeatureField, ...],
    progress_message: str,
) -> Iterator[tuple[Sequence[TrainingPair], Features, Features]]:
    """Yield each batch of `pairs` with the features of its originals and of its derivatives."""
    originals = iter_cached_batches([Sample(pair.original.path) for pair in pairs], fields)
    derivatives = iter_cached_batches([pair.derived for pair in pairs], fields)
    offset = 0
    for first, second in zip(originals, derivatives, strict=True):
        context.progress(offset, len(pairs), progress_message)
        batch_size = len(first["tokens"])
        yield pairs[offset : offset + batch_size], first, second
        offset += batch_size
