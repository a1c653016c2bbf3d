"""Tell kinds of art apart, and give each kind its own threshold and error rates."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from artsim.ai_detection.cross_validation import FOLD_COUNT, compute_threshold_at_fpr
from artsim.ai_detection.model_info import MediumMetrics
from artsim.datasets.records import Item
from artsim.encoders.checkpoint import Tensors
from artsim.metrics.statistics import estimate_mean

_MIN_MEDIUM_SIZE = 30  # paintings; a rarer medium is not a class of its own
_MIN_NEGATIVE_COUNT = 100  # of a medium, true or predicted; fewer cannot show a rate under 1%


def fit_medium_classifier(
    embeddings: np.ndarray, items: Sequence[Item], folds: np.ndarray
) -> tuple[Tensors, dict[str, int], np.ndarray]:
    """Return the weights, the painting count by medium, and each item's predicted medium index.

    Only paintings have a true medium. Theirs is predicted out of fold, as for an unseen domain.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GroupKFold, cross_val_predict

    targets = np.array([item.medium for item in items])
    is_labeled = np.array([item.role == "painting" for item in items]) & (targets != "framed")
    counts = Counter(targets[is_labeled].tolist())
    media = sorted(medium for medium, count in counts.items() if count >= _MIN_MEDIUM_SIZE)
    is_labeled &= np.isin(targets, media)
    if len(media) < 2:
        tensors = {"medium_slope": np.zeros((embeddings.shape[1], 1)), "medium_bias": np.zeros(1)}
        return tensors, {"": counts.total()}, np.zeros(len(items), int)
    inputs, labels = embeddings[is_labeled], np.searchsorted(media, targets[is_labeled])
    model = LogisticRegression(C=3, class_weight="balanced", max_iter=300).fit(inputs, labels)
    indices = model.predict(embeddings)
    groups, splitter = folds[is_labeled], GroupKFold(min(FOLD_COUNT, len(set(folds[is_labeled]))))
    if all(len(set(groups[labels == label])) > 1 for label in range(len(media))):
        indices[is_labeled] = cross_val_predict(model, inputs, labels, groups=groups, cv=splitter)
    slope, bias = model.coef_.T, model.intercept_
    if len(media) == 2:  # sklearn stores one logit for two classes
        slope, bias = np.hstack([0 * slope, slope]), np.append(0, bias)
    return {"medium_slope": slope, "medium_bias": bias}, {m: counts[m] for m in media}, indices


def compute_medium_metrics(
    media: Mapping[str, int],
    medium_indices: np.ndarray,
    logits: np.ndarray,
    labels: np.ndarray,
    folds: np.ndarray,
    thresholds: tuple[float, float],
    false_positive_rate: float,
) -> list[MediumMetrics]:
    """Raise each medium's upper threshold until its own rate is at most `false_positive_rate`."""
    metrics = []
    for index, medium in enumerate(media):
        negatives, positives = ((medium_indices == index) & mask for mask in (~labels, labels))
        lower, upper = thresholds
        if len(media) > 1 and negatives.any():
            own_threshold = compute_threshold_at_fpr(
                logits[negatives], np.ones(negatives.sum()), false_positive_rate
            )
            upper = max(upper, own_threshold)
        negative_folds, positive_folds = folds[negatives].tolist(), folds[positives].tolist()
        metrics.append(
            MediumMetrics(
                medium=medium,
                threshold=upper,
                should_abstain=len(media) > 1
                and min(media[medium], len(negative_folds)) < _MIN_NEGATIVE_COUNT,
                negative_count=len(negative_folds),
                domain_count=len(set(negative_folds)),
                positive_count=len(positive_folds),
                false_positive_rate=estimate_mean(logits[negatives] >= upper, negative_folds),
                true_positive_rate=estimate_mean(logits[positives] >= upper, positive_folds),
                false_negative_rate=estimate_mean(logits[positives] <= lower, positive_folds),
            )
        )
    return metrics
