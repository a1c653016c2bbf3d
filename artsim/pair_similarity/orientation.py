"""Fit the classifier that flags rotated images, so that only those are encoded at each rotation."""

from collections.abc import Sequence

import numpy as np

from artsim.copy_detection.layout_training import TrainingPair
from artsim.encoders.cache import Sample, iter_cached_batches
from artsim.encoders.checkpoint import Tensors
from artsim.pair_similarity.model import LayoutPairHead
from artsim.training.context import TrainingContext

_FALSE_POSITIVE_RATE = 0.08  # on held-out upright images; a false positive costs only time


def fit_orientation_classifier(
    context: TrainingContext, model: LayoutPairHead, pairs: Sequence[TrainingPair]
) -> Tensors:
    """`pairs` holds upright originals, with derivatives from the `REORIENTED` augmentation."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    samples = [Sample(pair.original.path) for pair in pairs] + [pair.derived for pair in pairs]
    batches = iter_cached_batches(samples, model.fields, context.progress)
    features = np.concatenate([model.compute_orientation_features(batch) for batch in batches])
    # The direction of each original's y axis in its derivative.
    y_axes = np.stack([pair.compute_homography() for pair in pairs])[:, :2, 1]
    is_rotated = np.concatenate([np.zeros(len(pairs), bool), y_axes[:, 1] < np.abs(y_axes[:, 0])])
    if is_rotated.sum() < 3:  # too few positives to cross-validate, so flag every image
        return {"turned": np.zeros(features.shape[1]), "turned_bias": np.ones(1)}
    classifier = LogisticRegression(C=30, max_iter=500)
    logits = cross_val_predict(classifier, features, is_rotated, cv=3, method="decision_function")
    threshold = np.quantile(logits[: len(pairs)], 1 - _FALSE_POSITIVE_RATE)
    classifier.fit(features, is_rotated)
    return {"turned": classifier.coef_[0], "turned_bias": classifier.intercept_ - threshold}
