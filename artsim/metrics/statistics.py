"""95% confidence intervals, decision thresholds and average precision."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from artsim.metrics.results import Estimate

_RESAMPLE_COUNT = 1000


def estimate_mean(values: ArrayLike, groups: Sequence[object] | None = None) -> Estimate | None:
    """Return the mean with its 95% interval, or None if `values` is empty.

    `groups` holds one label per value; values with the same label are not independent. Booleans,
    and fractions that are all 0 or all 1, get a Wilson interval, because a bootstrap interval has
    zero width when no value differs. Other values get a percentile bootstrap over the groups.
    """
    array = np.asarray(values)
    if not len(array):
        return None
    group_indices = np.arange(len(array)) if groups is None else _index_groups(groups)
    if array.dtype == bool or (array == 0).all() or (array == 1).all():
        sample_size = _compute_effective_sample_size(array, group_indices)
        return _compute_wilson_interval(float(array.mean()), sample_size)
    return _compute_bootstrap_interval(array.astype(float), group_indices)


def estimate_balanced_accuracy(is_correct: np.ndarray, labels: np.ndarray) -> Estimate:
    """Return the mean of the per-class accuracies, with a 95% interval.

    The classes' Wilson margins add in quadrature (Newcombe's square-and-add method).
    """
    by_class = [is_correct[labels == label] for label in np.unique(labels)]
    values, lows, highs = np.array([_compute_wilson_interval(c.mean(), len(c)) for c in by_class]).T
    mean = float(values.mean())
    low_margin, high_margin = (math.dist(values, limits) / len(values) for limits in (lows, highs))
    return Estimate(mean, mean - low_margin, mean + high_margin)


def _index_groups(groups: Sequence[object]) -> np.ndarray:
    """Number the groups in order of first appearance."""
    indices: dict[object, int] = {}
    return np.array([indices.setdefault(group, len(indices)) for group in groups])


def _compute_effective_sample_size(outcomes: np.ndarray, group_indices: np.ndarray) -> float:
    """Return the outcome count divided by the design effect, which is taken to be at least 1."""
    count, proportion = len(outcomes), outcomes.mean()
    group_residuals = np.bincount(group_indices, outcomes - proportion)
    if np.allclose(group_residuals, 0):
        # No between-group variance to estimate from: assume perfect correlation within a group.
        return float(count**2 / np.square(np.bincount(group_indices)).sum())
    design_effect = np.square(group_residuals).sum() / (count * proportion * (1 - proportion))
    return float(count / max(design_effect, 1))


def _compute_wilson_interval(proportion: float, sample_size: float) -> Estimate:
    """scipy takes integer counts, so fractional ones are rounded to widen the interval."""
    from scipy.stats import binomtest

    trial_count = max(1, math.floor(round(sample_size, 6)))
    success_count = round(proportion * trial_count, 6)
    low = binomtest(math.floor(success_count), trial_count).proportion_ci(method="wilson").low
    high = binomtest(math.ceil(success_count), trial_count).proportion_ci(method="wilson").high
    return Estimate(proportion, float(low), float(high))


def _compute_bootstrap_interval(values: np.ndarray, group_indices: np.ndarray) -> Estimate:
    sums, sizes = np.bincount(group_indices, values), np.bincount(group_indices)
    random = np.random.default_rng(0)
    resamples = (random.integers(len(sizes), size=len(sizes)) for _ in range(_RESAMPLE_COUNT))
    means = [sums[resample].sum() / sizes[resample].sum() for resample in resamples]
    low, high = np.nanpercentile(means, [2.5, 97.5])
    return Estimate(float(values.mean()), float(low), float(high))


def find_best_threshold(
    positive: ArrayLike, negative: ArrayLike, *, balanced: bool = True
) -> float:
    """Return the threshold with the highest balanced accuracy, or accuracy if not `balanced`.

    A score above the threshold counts as positive. Candidates lie midway between adjacent scores,
    and of several equally good ones the median is returned.
    """
    from sklearn.metrics import roc_curve

    positive_count, negative_count = np.size(positive), np.size(negative)
    labels = np.repeat([True, False], [positive_count, negative_count])
    curve = roc_curve(labels, np.append(positive, negative), drop_intermediate=False)
    false_positive_rates, true_positive_rates, scores = (array[::-1] for array in curve)
    scores = scores[:-1].astype(float)  # ascending, without the infinite one
    thresholds = [scores[0] - 1e-6, *(scores[1:] + scores[:-1]) / 2, scores[-1] + 1e-6]
    positive_weight = 0.5 if balanced else positive_count / len(labels)
    accuracies = np.average(
        [true_positive_rates, 1 - false_positive_rates], 0, [positive_weight, 1 - positive_weight]
    )
    best_indices = np.flatnonzero(accuracies > accuracies.max() - 1e-13)  # ties up to rounding
    return float(thresholds[best_indices[len(best_indices) // 2]])


def compute_average_precisions(scores: np.ndarray, is_relevant: np.ndarray) -> np.ndarray:
    """Return, per row of `scores`, the mean precision at the ranks of the relevant items."""
    ranked_relevance = np.take_along_axis(
        is_relevant, np.argsort(-scores, axis=1, kind="stable"), 1
    )
    precision = ranked_relevance.cumsum(1) / np.arange(1, ranked_relevance.shape[1] + 1)
    return np.asarray((precision * ranked_relevance).sum(1) / ranked_relevance.sum(1))
