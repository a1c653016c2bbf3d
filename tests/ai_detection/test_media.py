from pathlib import Path

import numpy as np
import pytest

from artsim.ai_detection.media import compute_medium_metrics, fit_medium_classifier
from artsim.datasets.records import Item


@pytest.mark.parametrize("media", [["", "digital"], ["", "contemporary", "digital"]])
def test_fit_medium_classifier_exports_weights_that_predict_each_medium(media):
    indices = np.arange(40 * len(media)) % len(media)
    items = [Item(path=Path("a"), medium=media[index]) for index in indices]
    items.append(Item(path=Path("b"), medium="rare"))
    embeddings = np.eye(4)[[*indices, 0]] + np.random.default_rng(0).normal(0, 0.1, (len(items), 4))
    tensors, found, predicted = fit_medium_classifier(embeddings, items, np.arange(len(items)) % 7)
    logits = embeddings @ tensors["medium_slope"] + tensors["medium_bias"]
    assert found == dict.fromkeys(media, 40)
    assert predicted.tolist() == logits.argmax(1).tolist() == [*indices, 0]


def test_compute_medium_metrics_tightens_hard_medium_and_abstains_on_rare_one():
    rng = np.random.default_rng(0)
    indices = np.tile(np.repeat([0, 1, 2], [400, 400, 120]), 2)
    labels = np.repeat([False, True], 920)
    logits = rng.normal(size=len(labels)) + np.where(labels, 5, np.array([-3, 1, -3])[indices])
    folds = np.arange(len(labels)) % 8
    easy, hard, rare = compute_medium_metrics(
        {"easy": 400, "hard": 400, "rare": 40}, indices, logits, labels, folds, (-1, 1), 0.01
    )
    assert easy.threshold == 1 and hard.threshold > 3
    assert 0 < hard.false_positive_rate.value <= 0.01 < hard.false_positive_rate.high
    assert hard.true_positive_rate.value < easy.true_positive_rate.value
    assert [metrics.should_abstain for metrics in (easy, hard, rare)] == [False, False, True]
