import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from artsim.datasets.protocol import CLASSES, is_relevant
from artsim.datasets.records import DataSet, Item, Pair
from artsim.datasets.triplets import Triplets
from artsim.metrics.export import export_results
from artsim.metrics.overview import build_overview
from artsim.metrics.results import Estimate, Results, Table, load_results, save_results
from artsim.metrics.statistics import (
    compute_average_precisions,
    estimate_balanced_accuracy,
    estimate_mean,
    find_best_threshold,
)
from artsim.pair_similarity.evaluate import score_triplets
from artsim.pipeline.evaluation import load_bundled_results

score_arrays = st.lists(st.integers(-20, 20), min_size=1, max_size=30).map(np.array)


@given(st.integers(0, 10_000))
def test_average_precision_matches_scikit_learn(seed):
    random = np.random.default_rng(seed)
    similarity, relevance = random.normal(size=(3, 20)), random.random((3, 20)) < 0.3
    relevance[:, 0] = True
    expected = [average_precision_score(*row) for row in zip(relevance, similarity, strict=True)]
    assert compute_average_precisions(similarity, relevance) == pytest.approx(expected)


def test_is_relevant_maps_imitation_queries_to_the_artist():
    classes = np.array(CLASSES)  # artist, imitation, other
    assert is_relevant(classes[:, None], classes).tolist() == [[1, 0, 0], [1, 0, 0], [0, 0, 1]]


@given(score_arrays, score_arrays)
def test_find_best_threshold_maximizes_balanced_accuracy(positive, negative):
    def sum_recalls(threshold):
        return (positive > threshold).mean() + (negative <= threshold).mean()

    expected = max(sum_recalls(threshold) for threshold in np.arange(-20.5, 21))
    assert sum_recalls(find_best_threshold(positive, negative)) == pytest.approx(expected)


@given(score_arrays, score_arrays)
def test_find_best_threshold_maximizes_accuracy_if_not_balanced(positive, negative):
    def count_correct(threshold):
        return (positive > threshold).sum() + (negative <= threshold).sum()

    expected = max(map(count_correct, np.arange(-20.5, 21)))
    assert count_correct(find_best_threshold(positive, negative, balanced=False)) == expected


def test_bootstrap_interval_matches_normal_interval_and_counts_a_group_once():
    values = np.random.default_rng(0).normal(size=200)
    ungrouped = estimate_mean(values)
    assert ungrouped.high - ungrouped.low == pytest.approx(
        2 * 1.96 * values.std() / 200**0.5, rel=0.1
    )
    repeated = estimate_mean(np.repeat(values, 4), np.repeat(np.arange(200), 4).tolist())
    assert repeated == pytest.approx(ungrouped)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([False] * 100, (0, 0, 0.0370)),
        ([True] * 100, (1, 0.9630, 1)),
        ([0.0] * 100, (0, 0, 0.0370)),
        ([1.0] * 100, (1, 0.9630, 1)),
        ([True] * 81 + [False] * 182, (0.3080, 0.2553, 0.3662)),  # Newcombe (1998), table II
    ],
)
def test_estimate_mean_gives_proportions_a_wilson_interval(values, expected):
    assert estimate_mean(values) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("success_count", [0, 7, 50])
def test_estimate_mean_counts_a_group_of_identical_outcomes_once(success_count):
    outcomes = np.arange(50) < success_count
    grouped = estimate_mean(np.repeat(outcomes, 4), np.repeat(np.arange(50), 4).tolist())
    assert grouped == pytest.approx(estimate_mean(outcomes))


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=1, max_size=40))
def test_estimate_mean_interval_contains_the_proportion_and_has_width(rows):
    value, low, high = estimate_mean(*zip(*rows, strict=True))
    assert 0 <= low <= value <= high <= 1
    assert high - low > 0.05


def test_balanced_accuracy_interval_has_width_when_all_are_correct():
    labels = np.arange(300) < 100
    estimate = estimate_balanced_accuracy(np.ones(300, bool), labels)
    assert estimate == pytest.approx((1, 1 - np.hypot(0.0370, 0.0188) / 2, 1), abs=1e-4)
    assert estimate_balanced_accuracy(labels, labels).value == 0.5


def test_triplet_metrics_match_hand_computed_values():
    items = [
        Item(
            path=Path(f"{n}"),
            role=("painting", "pair_only")[n // 2],
            family=f"{n % 2}",
            split="test",
        )
        for n in range(4)
    ]
    triplets = Triplets(DataSet("", items, [Pair(items[n], items[n + 2]) for n in (0, 1)]), "test")
    vectors = np.array([[1, 0], [0, 1], [0.6, 0.8], [0.8, -0.6]])
    metrics = score_triplets(triplets, vectors).compute_metrics()
    assert metrics["Triplet accuracy"].value == 0.5  # 0.6 beats 0, and -0.6 does not
    assert metrics["Hardest rival"].value == 0  # each original scores 0.8 with the other's
    assert (metrics["Mean s+"], metrics["Mean s−"]) == (0, 0)


def test_results_round_trip_and_export_to_escaped_csv(tmp_path):
    results = Results([Table("../Triplets", [{"Model": "=cmd()", "Gap": Estimate(0.5, -0.25, 1)}])])
    save_results(results, tmp_path)
    assert load_results(tmp_path) == results
    (path,) = export_results(results, tmp_path)
    assert path.parent == tmp_path
    rows = list(csv.reader(path.read_text("utf-8-sig").splitlines()))
    assert rows == [["Model", "Gap", "Gap low", "Gap high"], ["'=cmd()", "0.5", "-0.25", "1"]]


def test_bundled_results_use_test_split_omit_paths_and_include_baselines():
    bundled = load_bundled_results()
    assert {"siamese", "baseline", "finetune"} <= bundled.keys()
    for results in bundled.values():
        assert results.about["on"] == "test"
        assert not results.mistakes and not results.duplicates
    tables = build_overview([bundled["baseline"], bundled["finetune"]]).tables
    methods = [row["Method"] for row in tables[0].rows if "(control)" not in row["Method"]]
    assert all(method.startswith("Second paper") for method in methods[:2])
    assert set(methods[2:4]) == {"Raw CLIP", "Raw DINOv2 (small)"}
    assert len(methods) == 6


def test_overview_lists_the_control_once_between_models_and_raw_encoders():
    def build_results(name, accuracy):
        accuracies = {name: accuracy, "SVM (control)": 0.9, "Raw CLIP": 0.95, "Published": 0.97}
        rows = [
            {"Method": n, "Balanced accuracy": Estimate(a, 0, 1)} for n, a in accuracies.items()
        ]
        return Results([Table("Recognition", rows)])

    (table,) = build_overview([build_results("Frozen", 0.6), build_results("Tuned", 0.8)]).tables
    expected = ["Tuned", "Frozen", "SVM (control)", "Raw CLIP", "Published"]
    assert [row["Method"] for row in table.rows] == expected
