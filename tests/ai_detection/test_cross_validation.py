from pathlib import Path

import numpy as np
import pytest

from artsim.ai_detection.cross_validation import (
    compute_domain_weights,
    compute_out_of_fold_scores,
    compute_threshold_at_fpr,
)
from artsim.ai_detection.kernel_ridge import QuadraticKernelRidge
from artsim.datasets.records import Item
from artsim.encoders.head import l2_normalize
from artsim.encoders.intermediates import compute_quadratic_score
from artsim.runtime.progress import ignore_progress


def fit_classifier(vectors, targets):
    weights = np.ones(len(targets))
    return QuadraticKernelRidge(
        vectors,
        targets,
        weights,
        ridge=0.2,
        prior=0.5,
        intercept_variance=1,
        progress=ignore_progress,
    )


def test_out_of_fold_scores_equal_refit_without_domain_and_its_groups():
    rng = np.random.default_rng(0)
    vectors, targets = l2_normalize(rng.normal(size=(60, 12))), rng.random(60) < 0.5
    domains = np.array(["a"] * 20 + ["b"] * 40)
    items = [Item(path=Path(str(i)), family=str(i % 55)) for i in range(60)]  # 5 groups span both
    classifier = fit_classifier(vectors, targets)
    scores = compute_out_of_fold_scores(classifier, items, domains, ["a"], ignore_progress)
    refit = fit_classifier(vectors[20:55], targets[20:55]).export_weights(scale=1, shift=0)
    assert scores[:20] == pytest.approx(compute_quadratic_score(vectors[:20], refit), abs=1e-3)
    assert np.isnan(scores[20:]).all()
    queries, is_held_out = l2_normalize(rng.normal(size=(5, 12))), np.arange(60) % 55 < 20
    assert classifier.predict_without(is_held_out, queries) == pytest.approx(
        compute_quadratic_score(queries, refit), abs=1e-3
    )


@pytest.mark.parametrize("rate", [0, 0.01, 0.3])
def test_threshold_at_fpr_bounds_mean_rate_over_domains_of_unequal_size(rate):
    rng = np.random.default_rng(1)
    scores, domains = rng.normal(size=1100), np.repeat([0, 1, 2], [900, 100, 100])
    weights = 2 * compute_domain_weights(domains == 2, domains)[:1000]
    is_positive = scores[:1000] >= compute_threshold_at_fpr(scores[:1000], weights, rate)
    assert rate - 0.006 < (is_positive[:900].mean() + is_positive[900:].mean()) / 2 <= rate + 1e-9
