"""Fit the classifier that tells a generator's repaint of a reference from a person's."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from artsim.ai_detection.cross_validation import compute_threshold_at_fpr
from artsim.ai_detection.model_info import ComparisonMetrics
from artsim.ai_detection.training_set import VERSION_KIND, is_generated_pair
from artsim.datasets.records import Pair
from artsim.encoders.checkpoint import Tensors
from artsim.encoders.head import l2_normalize
from artsim.metrics.results import Estimate
from artsim.metrics.statistics import estimate_mean

# Without hand-painted versions among the negatives, every repaint would count as generated.
_MIN_VERSION_COUNT = _MIN_POSITIVE_COUNT = 30
_RIDGE = 2.0
_PAINTING_WEIGHT = 3  # of a generator's repaint of a painting, the rarest and most relevant kind
_FOLD_COUNT = 10


def fit_comparison(
    pairs: Sequence[Pair],
    queries: np.ndarray,
    references: np.ndarray,
    query_logits: np.ndarray,
    false_positive_rate: float,
) -> tuple[Tensors, ComparisonMetrics | None]:
    """Return the weights of `compute_comparison_scores`, or nothing if there are too few pairs."""
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GroupKFold, cross_val_predict

    labels, kinds = np.array(list(map(is_generated_pair, pairs))), np.array([p.kind for p in pairs])
    if (kinds == VERSION_KIND).sum() < _MIN_VERSION_COUNT or labels.sum() < _MIN_POSITIVE_COUNT:
        return {}, None
    directions, groups = (
        l2_normalize(queries - references),
        np.array([p.original.family for p in pairs]),
    )
    weights = np.where(kinds == "diffusion_of_painting", _PAINTING_WEIGHT, 1)
    # No intercept: swapping two human versions negates their direction, so they must score 0.
    model = Ridge(_RIDGE, fit_intercept=False).fit(directions, labels, weights)
    splitter = GroupKFold(min(_FOLD_COUNT, len(set(groups))))
    direction_scores = cross_val_predict(
        model, directions, labels, groups=groups, cv=splitter, params={"sample_weight": weights}
    )
    # Both terms get unit variance on the negatives, and their sum a mean of 0.
    direction_scale, logit_scale = (1 / x[~labels].std() for x in (direction_scores, query_logits))
    scores = direction_scale * direction_scores + logit_scale * query_logits
    scores += (bias := -scores[~labels].mean())
    threshold = compute_threshold_at_fpr(scores[~labels], weights[~labels], false_positive_rate)
    tensors = {
        "comparison_slope": direction_scale * model.coef_,
        "comparison_logit_weights": np.array([logit_scale, bias]),
    }
    false_positives, true_positives = (
        cast(Estimate, estimate_mean(scores[mask] >= threshold, groups[mask].tolist()))
        for mask in (~labels, labels)
    )
    return tensors, ComparisonMetrics(
        threshold=threshold,
        negative_count=int((~labels).sum()),
        positive_count=int(labels.sum()),
        false_positive_rate=false_positives,
        true_positive_rate=true_positives,
    )
