"""Evaluate the source search: its error rates, and the calibration of its confidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import numpy as np

from artsim.copy_detection.cosine_baseline import search_by_cosine
from artsim.copy_detection.inference import is_match
from artsim.copy_detection.model import CopyDetector
from artsim.copy_detection.trials import (
    LabeledQuery,
    SearchTrial,
    build_labeled_queries,
    run_trials,
    select_reference_works,
)
from artsim.datasets.records import DataSet, Item
from artsim.encoders.head import Head
from artsim.metrics.results import (
    MAX_MISCLASSIFICATIONS,
    Cell,
    Histogram,
    Misclassification,
    Results,
    Table,
)
from artsim.metrics.statistics import estimate_mean
from artsim.runtime.errors import ArtsimError
from artsim.runtime.progress import Progress
from artsim.training.embeddings import BASELINE_FEATURES

_NEGATIVE_QUERY_COUNT = 300
_SUBSET_SIZES = (5, 300, 1000)  # smaller collections whose false positive rate is also measured


@dataclass(frozen=True)
class TrialOutcome:
    query: LabeledQuery
    work_count: int
    best_work: Item | None  # None if the search returned no candidate
    confidence: float
    is_match: bool
    is_repainted: bool

    @property
    def is_correct(self) -> bool:
        return self.best_work is not None and self.best_work.family == self.query.group

    @property
    def is_true_positive(self) -> bool:
        return self.is_match and self.is_correct

    @property
    def is_false_positive(self) -> bool:
        return self.is_match and not self.is_correct


def evaluate_copy_detector(head: Head, data: DataSet, split: str, progress: Progress) -> Results:
    model, works = cast(CopyDetector, head), select_reference_works(data, split)
    if not (
        queries := build_labeled_queries(data.select_splits(split), works, _NEGATIVE_QUERY_COUNT)
    ):
        raise ArtsimError(f"The {split} split needs at least 1 image to examine, got 0.")
    trials = run_trials(model, works, queries, progress, _SUBSET_SIZES)
    all_outcomes = [compute_outcome(model, trial) for trial in trials]
    results = summarize_outcomes(all_outcomes)
    outcomes = _select_full_searches(all_outcomes)
    results.tables.insert(1, _compare_with_baselines(model.info.title, works, outcomes, progress))
    return results


def compute_outcome(model: CopyDetector, trial: SearchTrial) -> TrialOutcome:
    if not trial.candidates:
        return TrialOutcome(trial.query, trial.work_count, None, 0.0, False, False)
    best, work = trial.candidates[0]
    is_repainted = model.is_repainted(best.features)
    return TrialOutcome(
        trial.query, trial.work_count, work, best.confidence, is_match(best), is_repainted
    )


def summarize_outcomes(all_outcomes: Sequence[TrialOutcome]) -> Results:
    outcomes = _select_full_searches(all_outcomes)
    negatives = [o for o in outcomes if not o.query.has_source]
    work_count = max((o.work_count for o in outcomes), default=0)
    kind_rows = [
        {"Suspect": kind.replace("_", " ")}
        | _compute_rates([o for o in outcomes if o.query.kind == kind])
        for kind in dict.fromkeys(o.query.kind for o in outcomes)
    ]
    negatives_by_size = {
        size: [o for o in all_outcomes if o.work_count == size and not o.query.has_source]
        for size in _SUBSET_SIZES
    } | {work_count: negatives}
    size_rows = [
        {"Works": size} | _compute_rates(subset)
        for size, subset in negatives_by_size.items()
        if subset
    ]
    tables = [
        Table(
            "Sources named",
            kind_rows,
            f"Among {work_count:,} works. Kinds that the data set lacks are synthetic edits.",
        ),
        Table("False sources by size of collection", size_rows, "Suspects with no source in it."),
        Table(
            "Confidence",
            _compute_reliability_bins(outcomes),
            "The best candidate for each suspect above.",
        ),
    ]
    histogram = Histogram(
        "Confidence in the best candidate",
        [o.confidence for o in outcomes if o.query.has_source],
        [o.confidence for o in negatives],
        ("Has a source in the collection", "Has none"),
        "Confidence",
    )
    misclassifications = [
        Misclassification(
            f"Wrongly named, with confidence {o.confidence:.2f}",
            [(str(o.query.sample.path), "Suspect"), (str(o.best_work.path), "Named as its source")],
        )
        for o in sorted(outcomes, key=lambda o: -o.confidence)
        if o.best_work and o.is_false_positive
    ]
    return Results(tables, [histogram], misclassifications[:MAX_MISCLASSIFICATIONS])


def _select_full_searches(outcomes: Sequence[TrialOutcome]) -> list[TrialOutcome]:
    """Drop the searches of the collection's subsets."""
    return [o for o in outcomes if o.query.has_source or o.work_count not in _SUBSET_SIZES]


def _compare_with_baselines(
    title: str, works: Sequence[Item], outcomes: Sequence[TrialOutcome], progress: Progress
) -> Table:
    queries = [outcome.query for outcome in outcomes]
    has_source = np.array([query.has_source for query in queries])
    groups = np.array([query.group for query in queries])
    is_named = np.array([outcome.is_match for outcome in outcomes])
    predictions = {title: (is_named, np.array([outcome.is_correct for outcome in outcomes]))}
    false_match_count = int(is_named[~has_source].sum())
    for name, feature in BASELINE_FEATURES.items():
        predictions[name] = search_by_cosine(feature, works, queries, false_match_count, progress)
    rows: list[dict[str, Cell]] = [
        {
            "Method": name,
            "Right work named": estimate_mean(
                (matched & correct)[has_source], groups[has_source].tolist()
            ),
            "False sources": estimate_mean(matched[~has_source], groups[~has_source].tolist()),
        }
        for name, (matched, correct) in predictions.items()
    ]
    note = (
        f"{has_source.sum():,} suspects with a source, and {(~has_source).sum():,} without. A "
        "baseline names the nearest work if its cosine passes a threshold, which is set on these "
        "suspects to give as many false sources as the model does."
    )
    return Table("Against cosine retrieval", rows, note)


def _compute_rates(outcomes: Sequence[TrialOutcome]) -> dict[str, Cell]:
    groups = [o.query.group for o in outcomes]
    row: dict[str, Cell] = {"Pictures": len(outcomes)}
    row["Wrong work named"] = estimate_mean([o.is_false_positive for o in outcomes], groups)
    if outcomes[0].query.has_source:
        row["Right work named"] = estimate_mean([o.is_true_positive for o in outcomes], groups)
        predictions = [o.is_repainted for o in outcomes if o.is_true_positive]
        row["Called repainted"] = float(np.mean(predictions)) if predictions else None
    return row


def _compute_reliability_bins(outcomes: Sequence[TrialOutcome]) -> list[dict[str, Cell]]:
    return [
        {
            "Confidence": f"{low} to {high}",
            "Pictures": len(selected),
            "Mean confidence": float(np.mean([o.confidence for o in selected])),
            "Right": float(np.mean([o.is_correct for o in selected])),
        }
        for low, high in pairwise([0, 0.1, 0.5, 0.9, 0.99, 1])
        if (selected := [o for o in outcomes if low < o.confidence <= high])
    ]
