"""Features of the encoders' intermediate layers, which capture texture and generator artifacts."""

from collections.abc import Mapping, Sequence

import numpy as np

from artsim.encoders.head import l2_normalize
from artsim.encoders.registry import FeatureField, Features

Weights = Mapping[str, np.ndarray]

INTERMEDIATE_FIELDS: tuple[FeatureField, ...] = ("clip_layers", "dino_layers")


def split_intermediate_blocks(features: Features, field: FeatureField) -> np.ndarray:
    """Return (blocks, images, width): three statistics per layer, with the std as its logarithm.

    An encoder's final embedding is a single block.
    """
    if features[field].ndim == 2:
        return l2_normalize(features[field])[None]
    first_layer = int(field == "clip_layers")  # CLIP's earliest layer does not improve accuracy
    layers = features[field][:, first_layer:].astype(np.float32)
    layers[:, :, 2] = np.log(layers[:, :, 2] + 1e-6)
    return layers.reshape(len(layers), -1, layers.shape[-1]).swapaxes(0, 1)


def project_intermediates(
    features: Features, weights: Weights, fields: Sequence[FeatureField] = INTERMEDIATE_FIELDS
) -> np.ndarray:
    """Concatenate each block's principal components, and L2-normalize the result."""
    return l2_normalize(np.concatenate([_project_field(features, weights, f) for f in fields], 1))


def _project_field(features: Features, weights: Weights, field: FeatureField) -> np.ndarray:
    centered = split_intermediate_blocks(features, field) - weights[f"{field}_mean"]
    return np.concatenate(centered / weights[f"{field}_scale"] @ weights[f"{field}_basis"], 1)


def compute_score_gradient(
    features: Features, weights: Weights, fields: Sequence[FeatureField], field: FeatureField
) -> np.ndarray:
    """Return the quadratic score's gradient by the blocks of `field`, for one row of `features`."""
    parts = [_project_field(features, weights, name)[0] for name in fields]
    norm = np.linalg.norm(vector := np.concatenate(parts))
    vector, axes = vector / norm, weights["axes"]
    gradient = 2 * axes @ (weights["curvatures"] * (vector @ axes)) + weights["slope"]
    gradient = (gradient - (gradient @ vector) * vector) / norm
    by_field = np.split(gradient, np.cumsum([len(part) for part in parts]))
    basis = weights[f"{field}_basis"]
    by_block = by_field[fields.index(field)].reshape(len(basis), -1, 1)
    return np.asarray((basis @ by_block)[..., 0] / weights[f"{field}_scale"][:, 0])


def compute_quadratic_score(vectors: np.ndarray, weights: Weights) -> np.ndarray:
    """Evaluate a quadratic form whose matrix is stored as its leading eigenpairs."""
    quadratic_term = np.square(vectors @ weights["axes"]) @ weights["curvatures"]
    return np.asarray(quadratic_term + vectors @ weights["slope"] + weights["bias"])


def concatenate_embeddings(features: Features) -> np.ndarray:
    return np.concatenate([l2_normalize(features["clip"]), l2_normalize(features["dino"])], 1)
