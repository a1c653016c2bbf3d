from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from artsim.ai_detection.evaluate import evaluate_origin
from artsim.ai_detection.inference import find_origins
from artsim.ai_detection.model import OriginPrediction
from artsim.artwork_detection.inference import Canvas
from artsim.datasets.records import DataSet, Item
from artsim.encoders.encode import encode_images
from artsim.images.loader import load_picture
from artsim.metrics.statistics import estimate_mean
from artsim.pipeline.registry import build_model, load_bundled_model


def create_items(role, source, image_count, positive_count):
    """`evaluate_items` predicts each item's `title` as its finding."""
    findings = ["ai"] * positive_count + ["no_ai_signs"] * (image_count - positive_count)
    return [
        Item(path=Path(source, str(index)), role=role, source=source, title=finding, split="test")
        for index, finding in enumerate(findings)
    ]


def evaluate_items(items):
    """Return the rows of each table by its title."""

    def predict_items(detector, progress, items, augmentation=None):
        return [(item, OriginPrediction(item.title, 0.5)) for item in items]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("artsim.ai_detection.evaluate._predict_items", predict_items)
        patch.setattr("artsim.ai_detection.evaluate._MAX_MASKED_COUNT", 0)
        results = evaluate_origin(load_bundled_model("origin"), DataSet("fake", items, []), "test")
    return {table.title: table.rows for table in results.tables}


@pytest.fixture(scope="module")
def tables():
    training_domain = load_bundled_model("origin").info.training_domains[0]
    return evaluate_items(
        create_items("painting", training_domain, 30, 0)
        + create_items("painting", "a", 20, 0)
        + create_items("painting", "b", 21, 14)
        + create_items("painting", "c", 19, 1)
        + create_items("generated", "a", 20, 15)
    )


def test_evaluate_origin_reports_unseen_domains_first(tables):
    rows = [(row["Group"], row["Pictures"], row["AI"].value) for row in tables["Findings"][:3]]
    assert rows == [
        ("Paintings, from unseen sources", 60, pytest.approx(15 / 60)),
        ("Generated, from unseen sources", 20, pytest.approx(15 / 20)),
        ("Paintings", 90, pytest.approx(15 / 90)),
    ]


def test_evaluate_origin_lists_large_unseen_domains_worst_first(tables):
    rows = tables["Unseen sources"]
    assert list(rows[0]) == ["Class", "Source", "Pictures", "AI", "No signs"]
    assert [(row["Class"], row["Source"], row["Pictures"], row["AI"].value) for row in rows] == [
        ("Paintings", "b", 21, pytest.approx(14 / 21)),
        ("Paintings", "a", 20, 0),
        ("Generated", "a", 20, pytest.approx(15 / 20)),
    ]


def test_evaluate_origin_clusters_intervals_only_with_several_unseen_domains(tables):
    paintings, generated = (row["AI"] for row in tables["Findings"][:2])
    independent = estimate_mean(np.arange(60) < 15)
    assert paintings.high - paintings.low > 1.5 * (independent.high - independent.low)
    assert generated == estimate_mean(np.arange(20) < 15)


def test_evaluate_origin_omits_unseen_rows_without_unseen_domains():
    training_domain = load_bundled_model("origin").info.training_domains[0]
    tables = evaluate_items(create_items("painting", training_domain, 20, 1))
    assert "Unseen sources" not in tables
    assert tables["Findings"][0]["Group"] == "Paintings"


def test_evaluate_origin_matches_examination_findings(starter, monkeypatch):
    monkeypatch.setattr("artsim.ai_detection.evaluate.CONTROLS", {})
    paths = sorted(starter.glob("*.jpg"))[:3]
    images = [load_picture(path, 512).image for path in paths]
    bundled = load_bundled_model("origin")
    features = encode_images(images, bundled.fields)
    logits = np.sort(bundled.embed(features)[:, 0]).astype(float)
    # One image falls in each of the three ranges that the thresholds define.
    info = bundled.checkpoint.info | {"thresholds": ((logits[:-1] + logits[1:]) / 2).tolist()}
    detector = build_model(replace(bundled.checkpoint, info=info | {"medium_metrics": []}))
    canvases = list(map(Canvas, images))
    findings = [origin.finding for origin in find_origins(detector, canvases, features, paths)]
    data = DataSet("starter", [Item(path=path, split="test") for path in paths], [])
    row = evaluate_origin(detector, data, "test").tables[0].rows[0]
    assert len(set(findings)) > 1
    assert row["AI"].value == pytest.approx(findings.count("ai") / 3)
    assert row["No signs"].value == pytest.approx(findings.count("no_ai_signs") / 3)
