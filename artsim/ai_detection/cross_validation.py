"""Out-of-fold scores by domain (`Item.source`), since users' images come from unseen domains."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from artsim.ai_detection.kernel_ridge import QuadraticKernelRidge
from artsim.datasets.records import Item
from artsim.runtime.progress import Progress

MIN_DOMAIN_SIZE = 30  # images of one class; smaller domains are pooled as `SMALL_DOMAINS`
SMALL_DOMAINS = "Smaller sources"
FOLD_COUNT = 5


def find_large_domains(items: Sequence[Item]) -> set[tuple[str, str]]:
    """Return each (source, role) that has at least `MIN_DOMAIN_SIZE` of `items`."""
    counts = Counter((item.source, item.role) for item in items)
    return {key for key, count in counts.items() if count >= MIN_DOMAIN_SIZE}


def compute_domain_weights(labels: np.ndarray, domains: np.ndarray) -> np.ndarray:
    """Return sample weights that sum to 0.5 per class, with large domains weighing alike.

    A domain below `MIN_DOMAIN_SIZE` weighs in proportion to its size.
    """
    weights = np.empty(len(labels))
    for mask in (labels, ~labels):
        _, indices, counts = np.unique(domains[mask], return_inverse=True, return_counts=True)
        weights[mask] = 1 / np.maximum(counts, MIN_DOMAIN_SIZE)[indices]
        weights[mask] /= 2 * weights[mask].sum()
    return weights


def assign_group_folds(items: Sequence[Item]) -> np.ndarray:
    """Return a fold index per item, by `Item.family`, for data with too few domains to hold out."""
    return np.unique([item.family for item in items], return_inverse=True)[1] % FOLD_COUNT


def compute_out_of_fold_scores(
    classifier: QuadraticKernelRidge,
    items: Sequence[Item],
    folds: np.ndarray,
    requested_folds: Sequence[object],
    progress: Progress,
) -> np.ndarray:
    """Hold out each of `requested_folds` in turn, and return its scores. Other rows get NaN.

    Rows of other folds that share an `Item.family` with the fold are held out with it.
    """
    groups = np.unique([item.family for item in items], return_inverse=True)[1]
    scores = np.full(len(items), np.nan)
    for index, fold in enumerate(requested_folds):
        progress(index, len(requested_folds), "Leaving each source and generator out")
        fold_mask = folds == fold
        held_out_mask = np.isin(groups, groups[fold_mask])
        scores[fold_mask] = classifier.predict_held_out(held_out_mask)[fold_mask[held_out_mask]]
    return scores


def fit_platt_scaling(
    scores: np.ndarray, labels: np.ndarray, sample_weights: np.ndarray
) -> tuple[float, float]:
    """Return the scale and shift that map a score to a logit. `sample_weights` sum to 1."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=10).fit(scores[:, None], labels, sample_weights * len(labels))
    # A positive scale gives an uninformative classifier logits near 0, and never inverted ones.
    return max(float(model.coef_[0, 0]), 0.01), float(model.intercept_[0])


def compute_threshold_at_fpr(
    negative_scores: np.ndarray, sample_weights: np.ndarray, false_positive_rate: float
) -> float:
    """Return the lowest threshold with a weighted rate of at most `false_positive_rate`."""
    quantile = np.quantile(
        negative_scores, 1 - false_positive_rate, weights=sample_weights, method="inverted_cdf"
    )
    return float(quantile) + 1e-4


def normalize_generator_name(name: str) -> str:
    """Strip add-ons and remarks, and merge the minor versions of one model."""
    for separator in (" (", ":", " + "):
        name = name.partition(separator)[0]
    if name.startswith(("Stable Diffusion 1", "SD 1")) or name == "Stable Diffusion":
        return "Stable Diffusion 1"
    return next(
        (stem for stem in ("FLUX", "CycleGAN", "Gemini") if stem in name), name or "unstated"
    )
