"""Fit the out-of-distribution (OOD) detector and the wall scene classifier."""

from collections.abc import Sequence

import numpy as np

from artsim.ai_detection.model import compute_ood_score
from artsim.datasets.records import Item
from artsim.datasets.sampling import sample_across_domains
from artsim.encoders.cache import Sample, get_cached_features
from artsim.encoders.intermediates import concatenate_embeddings
from artsim.encoders.text import encode_texts
from artsim.training.context import TrainingContext
from artsim.training.intermediates import WALL_AUGMENTATION, compute_principal_axes

_ART_CAPTIONS = (
    *("a painting", "an oil painting", "a watercolour painting", "a drawing", "a pencil sketch"),
    *("an old engraving", "a woodblock print", "an abstract painting", "a portrait painting"),
    *("a landscape painting", "a still life painting", "a fresco", "a religious icon"),
    *("a digital painting", "an illustration", "a poster by an artist", "a realistic painting"),
    *("a framed painting on a wall", "a black and white reproduction of a painting"),
    "a painting in the style of a famous artist",
)
_NON_ART_CAPTIONS = (
    *("a snapshot", "a photo of people", "a selfie", "a photo of a pet", "a photo of food"),
    *("a photo of a wild animal", "a photo of a street", "a photo of a car", "a photo of a room"),
    *("a photo of a building", "a holiday photo of a landscape", "a nature photograph"),
    *("a product photo", "a photo of a flower", "a screenshot", "a screenshot of a web page"),
    *("a screenshot of an app", "a screenshot of source code", "a spreadsheet", "a page of text"),
    *("a chart", "a diagram", "a logo", "a map", "a blank image", "random noise"),
)
_COMPONENT_COUNT = 128
_MAX_WALL_SCENES = 160
_IN_DISTRIBUTION_QUANTILE = 0.995  # of the held-out paintings and generated images


def fit_ood_detector(embeddings: np.ndarray, held_out_mask: np.ndarray) -> dict[str, np.ndarray]:
    """Fit on in-distribution images and captions alone.

    The threshold comes from the rows in `held_out_mask`, since the PCA reconstruction error is
    biased low on the rows that the basis was fitted to.
    """
    training = embeddings[~held_out_mask]
    mean = training.mean(0)
    weights = {
        "art_captions": encode_texts(_ART_CAPTIONS),
        "other_captions": encode_texts(_NON_ART_CAPTIONS),
        "gate_mean": mean,
        "gate_basis": compute_principal_axes(training - mean, min(_COMPONENT_COUNT, len(training))),
    }
    scores = compute_ood_score(embeddings[held_out_mask], weights)
    return weights | {"gate_limit": np.quantile(scores, [_IN_DISTRIBUTION_QUANTILE])}


def fit_wall_classifier(
    context: TrainingContext, items: Sequence[Item], embeddings: np.ndarray
) -> dict[str, np.ndarray]:
    """Fit synthetic frames and walls against `embeddings`, which has a row for each of `items`."""
    from sklearn.linear_model import LogisticRegression

    is_bare = np.array([item.medium != "framed" for item in items])
    bare_items = {item for item in items if item.medium != "framed"}
    selected = sample_across_domains(bare_items, _MAX_WALL_SCENES, context.seed)
    samples = [Sample(item.path, WALL_AUGMENTATION) for item in selected]
    features = get_cached_features(samples, ["clip", "dino"], context.progress)
    inputs = np.concatenate([embeddings[is_bare], concatenate_embeddings(features)])
    model = LogisticRegression(C=10, max_iter=500).fit(
        inputs, np.arange(len(inputs)) >= is_bare.sum()
    )
    return {"wall_slope": model.coef_[0], "wall_bias": model.intercept_}
