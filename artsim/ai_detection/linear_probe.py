"""The baseline for the origin detector: logistic regression on CLIP's embedding."""

from collections.abc import Sequence

import numpy as np

from artsim.datasets.records import Item
from artsim.encoders.head import CLIP_EMBEDDING
from artsim.runtime.progress import Progress
from artsim.training.embeddings import embed_items

FALSE_POSITIVE_RATE = 0.01  # the default target of the detector's own threshold
_FOLD_COUNT = 5


def can_fit_probe(items: Sequence[Item]) -> bool:
    """Return whether each class has enough domains to leave some out in every fold."""
    return all(
        len({item.source for item in items if item.role == role}) >= _FOLD_COUNT
        for role in ("painting", "generated")
    )


def predict_with_probe(
    training_items: Sequence[Item], queries: Sequence[Item], progress: Progress
) -> np.ndarray:
    """Return which `queries` are predicted generated.

    As for the detector, the threshold is set on scores with whole domains left out.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

    embeddings = embed_items(CLIP_EMBEDDING, training_items, progress)
    labels = np.array([item.role == "generated" for item in training_items])
    probe = LogisticRegression(C=10, class_weight="balanced", max_iter=500)
    out_of_fold_logits = cross_val_predict(
        probe,
        embeddings,
        labels,
        groups=[item.source for item in training_items],
        cv=StratifiedGroupKFold(_FOLD_COUNT),
        method="decision_function",
    )
    threshold = np.quantile(out_of_fold_logits[~labels], 1 - FALSE_POSITIVE_RATE)
    probe.fit(embeddings, labels)
    query_logits = probe.decision_function(embed_items(CLIP_EMBEDDING, queries, progress))
    return np.asarray(query_logits > threshold)
