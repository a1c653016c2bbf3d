from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from artsim.ai_detection import inference
from artsim.ai_detection.active_model import load_active_detector
from artsim.ai_detection.comparison import (
    ReferenceComparison,
    compare_with_reference,
    compute_comparison_scores,
)
from artsim.ai_detection.comparison_fitting import fit_comparison
from artsim.ai_detection.training_set import select_pairs
from artsim.artwork_detection.inference import Canvas
from artsim.copy_detection.inference import match_pictures
from artsim.datasets.records import DataSet, Item, Pair
from artsim.encoders.encode import encode_images
from artsim.images.loader import load_picture
from artsim.runtime.home import get_bundled_directory

REGION = np.array([[0.1, 0.1], [0.4, 0.1], [0.4, 0.4]])


@pytest.fixture(scope="module")
def path(starter):
    return starter / "vincent-van-gogh_the-harvest.jpg"


@pytest.fixture(scope="module")
def reference(path):
    return load_picture(path, 512).image


@pytest.fixture(scope="module")
def faithful_match(reference):
    return match_pictures(reference, reference)


@pytest.fixture(scope="module")
def origin(path, reference):
    features = encode_images([reference])
    return inference.find_origins(load_active_detector(), [Canvas(reference)], features, [path])[0]


def compare_images(query, reference):
    match = match_pictures(query, reference)
    return compare_with_reference(load_active_detector(), query, reference, match)


def test_compare_with_reference_skips_faithful_copy(reference, faithful_match):
    assert not compare_with_reference(load_active_detector(), reference, reference, faithful_match)


def test_compare_with_reference_marks_no_region_in_global_repaint(starter):
    query = load_picture(get_bundled_directory("assets") / "cases" / "case-1.jpg").image
    comparison = compare_images(query, load_picture(next(starter.glob("*bazille*")), 512).image)
    assert comparison.changed_regions == []


@pytest.mark.parametrize("edit", ["collage", "sticker"])
def test_compare_with_reference_locates_manual_edit_without_accusing(starter, reference, edit):
    query, (width, height) = reference.copy(), reference.size
    box = (width // 8, height // 2, width // 2, 7 * height // 8)
    if edit == "collage":
        query.paste(Image.open(next(starter.glob("*bazille*"))).resize(query.size).crop(box), box)
    else:
        ImageDraw.Draw(query).ellipse(box, "crimson")
    comparison = compare_images(query, reference)
    assert comparison.score < 1
    center = np.concatenate(comparison.changed_regions).mean(0)
    assert center == pytest.approx([5 / 16, 11 / 16], abs=0.07)


@pytest.mark.parametrize(
    ("finding", "is_repainted", "comparison", "expected"),
    [
        ("ai", False, None, "inconclusive"),
        ("ai", True, None, "ai"),
        ("ai", True, ReferenceComparison(0.2, []), "inconclusive"),
        ("ai", False, ReferenceComparison(0.7, []), "ai"),
        ("no_ai_signs", True, ReferenceComparison(0.2, []), "no_ai_signs"),
        ("no_ai_signs", True, ReferenceComparison(0.7, []), "inconclusive"),
        ("no_ai_signs", True, ReferenceComparison(0.2, [REGION]), "inconclusive"),
        ("no_ai_signs", True, ReferenceComparison(1.2, [REGION]), "ai"),
        ("inconclusive", True, ReferenceComparison(1.2, []), "ai"),
    ],
)
def test_revise_with_reference_combines_both_scores(
    origin, reference, faithful_match, monkeypatch, finding, is_repainted, comparison, expected
):
    monkeypatch.setattr(inference, "compare_with_reference", lambda *_: comparison)
    match = replace(faithful_match, change=replace(faithful_match.change, repainted=is_repainted))
    arguments, before = (reference, reference, match), replace(origin, finding=finding)
    revised = inference.revise_with_reference(load_active_detector(), before, *arguments)
    assert (revised.finding, revised.ai_probability) == (expected, origin.ai_probability)
    assert revised.rests_on_source == (expected != finding)
    assert revised.is_partial == bool(
        expected == "ai" and comparison and comparison.changed_regions
    )
    declared = replace(before, rests_on="metadata")
    assert inference.revise_with_reference(load_active_detector(), declared, *arguments) == declared


def create_pairs(kinds):
    items = [Item(path=Path(str(index)), family=str(index)) for index in range(len(kinds))]
    return [Pair(item, item, kind) for item, kind in zip(items, kinds, strict=True)]


def test_fit_comparison_learns_direction_of_generators():
    rng, labels = np.random.default_rng(0), np.arange(400) % 2 == 0
    references = rng.normal(size=(400, 20))
    queries = references + rng.normal(size=(400, 20)) + 8 * np.outer(labels, np.eye(20)[0])
    logits, pairs = rng.normal(size=400) + 3 * labels, create_pairs(["gan", "version"] * 200)
    weights, metrics = fit_comparison(pairs, queries, references, logits, 0.01)
    scores = compute_comparison_scores(queries, references, logits, weights)
    assert metrics.false_positive_rate.value <= 0.01 and metrics.true_positive_rate.value > 0.9
    assert np.mean((scores >= metrics.threshold) == labels) > 0.95


def test_fit_comparison_needs_hand_painted_versions():
    vectors = np.random.default_rng(0).normal(size=(100, 4))
    pairs = create_pairs(["gan", "reproduction"] * 50)
    assert fit_comparison(pairs, vectors, -vectors, vectors[:, 0], 0.01) == ({}, None)


def test_select_pairs_adds_second_versions_but_not_second_scans():
    works = [("a", "1"), ("a", "1"), ("b", "1"), ("c", "2")]
    items = [Item(path=Path(str(i)), work=w, family=f) for i, (w, f) in enumerate(works)]
    (pair,) = select_pairs(DataSet("data", items, []), 0)
    assert (pair.kind, {pair.original.work, pair.derived.work}) == ("version", {"a", "b"})
