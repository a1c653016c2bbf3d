"""Fit the artist model in closed form: a linear discriminant that retains per-image variance."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import scipy.linalg

from artsim.collection.artists import DEFAULT_ARTIST, normalize_artist_name
from artsim.datasets.records import Item
from artsim.encoders.intermediates import Weights
from artsim.runtime.errors import ArtsimError
from artsim.style_retrieval.model import (
    MIN_REFERENCE_COUNT,
    compute_artist_embeddings,
    extract_style_vectors,
)

RARE_ARTIST_LABEL = "*"  # shared by artists with too few images; no normalized name equals it
_STYLE_DIMENSION, _MAX_CLASS_COUNT = 288, 96  # their sum is 384, the dimension of DINOv2-small
_WITHIN_CLASS_WEIGHT = 0.1  # within-class scatter is retained so that a copy retrieves its work
_TEMPERATURE = 6  # the discriminant's unscaled probabilities are overconfident
_PRIOR_WEIGHT = 0.6  # at 1, every ambiguous image would be assigned to the largest class
_MAX_REFERENCES_PER_ARTIST, _TARGET_REFERENCE_COUNT = 15, 300


def assign_artist_labels(items: Sequence[Item], min_image_count: int) -> np.ndarray:
    """Label an imitation as the artist it imitates, or "" if that artist has no class."""
    default_artist = "" if any(item.imitates for item in items) else DEFAULT_ARTIST
    keys = [
        normalize_artist_name(i.artist if i.role == "painting" else i.imitates or default_artist)
        for i in items
    ]
    keyed_roles = [(key, item.role) for key, item in zip(keys, items, strict=True)]
    counts = Counter(key for key, role in keyed_roles if key and role == "painting")
    labels = [
        key if counts[key] >= min_image_count else RARE_ARTIST_LABEL if role == "painting" else ""
        for key, role in keyed_roles
    ]
    return np.array(labels)


def fit_artist_projection(
    intermediates: np.ndarray,
    labels: np.ndarray,
    *,
    shrinkage: float,
    eigenvalue_power: float,
    probability_weight: float,
) -> dict[str, np.ndarray]:
    """Return the tensors of `compute_artist_embeddings`. Rows labeled "" are ignored.

    A class's weight is proportional to the square root of its size. Each axis is scaled by its
    eigenvalue to the power `eigenvalue_power`, and the class probabilities by `probability_weight`.
    """
    names, counts = np.unique(labels[labels != ""], return_counts=True)
    if len(names) < 2:
        raise ArtsimError(
            f"Training needs at least 2 artist classes, got {len(names)}. Artists with fewer than "
            "min_pictures images share one class. Name a directory after each artist, or lower "
            "min_pictures."
        )
    class_weights = (np.sqrt(counts) / np.sqrt(counts).sum()).astype(np.float32)
    class_means = np.stack([intermediates[labels == name].mean(0) for name in names])
    dimension = intermediates.shape[1]
    within_scatter = np.zeros((dimension, dimension), np.float32)
    for name, class_mean, weight in zip(names, class_means, class_weights, strict=True):
        residuals = intermediates[labels == name] - class_mean
        within_scatter += weight / len(residuals) * (residuals.T @ residuals)
    mean = class_weights @ class_means
    class_means -= mean
    signal = (class_means.T * class_weights) @ class_means + _WITHIN_CLASS_WEIGHT * within_scatter
    ridge = shrinkage * np.trace(within_scatter) / dimension
    noise = within_scatter + ridge * np.eye(dimension, dtype=np.float32)
    eigenvalues, eigenvectors = scipy.linalg.eigh(
        signal, noise, subset_by_index=(dimension - _STYLE_DIMENSION, dimension - 1)
    )
    largest = np.argsort(-counts, kind="stable")[:_MAX_CLASS_COUNT]
    coefficients = scipy.linalg.solve(noise, class_means[largest].T, assume_a="pos") / _TEMPERATURE
    log_priors = _PRIOR_WEIGHT * np.log(counts[largest])
    return {
        "mean": mean,
        "projection": eigenvectors * np.maximum(eigenvalues, 1e-9) ** eigenvalue_power,
        "classes": coefficients,
        "priors": log_priors - (class_means[largest] * coefficients.T).sum(1) / 2,
        "chance_weight": np.array([probability_weight]),
    }


def select_reference_works(items: Sequence[Item]) -> tuple[dict[str, list[int]], np.ndarray]:
    """Return the indices of `StyleScorer`'s reference works by artist, and the training mask.

    Reference works are held out. Fitting on them would lower their similarity to every other
    artist, and so inflate the rank of every new image.
    """
    works: dict[str, dict[str, int]] = {}
    for index, item in enumerate(items):
        if item.role == "painting":
            works.setdefault(normalize_artist_name(item.artist), {}).setdefault(item.family, index)
    candidates = {key: list(indices.values())[::4] for key, indices in sorted(works.items())}
    unattributed = candidates.pop("", [])
    references = {key: indices[:_MAX_REFERENCES_PER_ARTIST] for key, indices in candidates.items()}
    # Unattributed works may be by the queried artist, so they only fill up to the target count.
    missing_count = max(0, _TARGET_REFERENCE_COUNT - sum(map(len, references.values())))
    references[""] = unattributed[:missing_count]
    groups = {items[index].family for indices in references.values() for index in indices}
    if len(groups) < MIN_REFERENCE_COUNT:  # `score_style` could not use them
        references, groups = {}, set()
    return references, np.array([item.family not in groups for item in items])


def compute_reference_styles(
    references: dict[str, list[int]], intermediates: np.ndarray, weights: Weights
) -> np.ndarray:
    selected = intermediates[[index for indices in references.values() for index in indices]]
    return extract_style_vectors(compute_artist_embeddings(selected, weights), weights)
