from pathlib import Path

import numpy as np

from artsim.ai_detection import linear_probe
from artsim.datasets.records import Item
from artsim.runtime.progress import ignore_progress


def build_items(role, domain_count, count):
    return [
        Item(path=Path(f"{index}.jpg"), role=role, source=f"{role} {index % domain_count}")
        for index in range(count)
    ]


def test_predict_with_probe_holds_false_positive_rate_on_new_images(monkeypatch):
    rng = np.random.default_rng(0)

    def embed_gaussian(feature, items, progress):
        shifts = np.array([[3.0 * (item.role == "generated"), 0] for item in items])
        return rng.standard_normal(shifts.shape) + shifts

    monkeypatch.setattr(linear_probe, "embed_items", embed_gaussian)
    items = build_items("painting", 5, 3000) + build_items("generated", 5, 1000)
    predicted = linear_probe.predict_with_probe(items, items, ignore_progress)
    assert 0.003 < predicted[:3000].mean() < 0.02
    assert predicted[3000:].mean() > 0.65


def test_can_fit_probe_requires_five_domains_per_class():
    paintings = build_items("painting", 5, 20)
    assert linear_probe.can_fit_probe(paintings + build_items("generated", 5, 20))
    assert not linear_probe.can_fit_probe(paintings + build_items("generated", 4, 20))
