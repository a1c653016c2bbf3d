"""Evaluate the origin detector: findings on a split, controls and stored cross-validation."""

import math
from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np
from PIL import Image

from artsim.ai_detection.comparison_evaluation import build_comparison_table
from artsim.ai_detection.controls import CONTROLS, DEGRADATION, build_region_table
from artsim.ai_detection.fold_metrics import build_cross_validation_tables
from artsim.ai_detection.inference import predict_canvas_origins
from artsim.ai_detection.linear_probe import FALSE_POSITIVE_RATE, can_fit_probe, predict_with_probe
from artsim.ai_detection.model import Finding, OriginDetector, OriginPrediction
from artsim.ai_detection.model_info import CLASS_TITLES, OriginModelInfo
from artsim.ai_detection.training_set import select_pairs
from artsim.artwork_detection.model import load_active_segmenter
from artsim.datasets.records import DataSet, Item
from artsim.datasets.sampling import sample_across_domains
from artsim.encoders.cache import Augmentation, Sample, iter_cached_batches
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
from artsim.runtime.progress import Progress, ignore_progress

_MAX_DEGRADED_COUNT, _MAX_CONTROL_COUNT = 50, 20  # images per class
_MAX_MASKED_COUNT = 24
_MIN_UNSEEN_DOMAIN_SIZE = 20  # images of one class, for a row in the table "Unseen sources"

_Predictions = list[tuple[Item, OriginPrediction]]


def evaluate_origin(
    head: Head, data: DataSet, split_name: str, progress: Progress = ignore_progress
) -> Results:
    detector, split = cast(OriginDetector, head), data.select_splits(split_name)
    info, predict_items = detector.info, partial(_predict_items, detector, progress)
    by_class = {
        title: predict_items(items)
        for role, title in CLASS_TITLES.items()
        if (items := [item for item in split.items if item.role == role])
    }
    if not by_class:
        raise ArtsimError(
            f"The {split_name} split of {data.name} has no paintings or generated images."
        )

    unseen = {title: _filter_unseen(predictions, info) for title, predictions in by_class.items()}
    subsets = {f"{title}, from unseen sources": subset for title, subset in unseen.items()}
    for entry in sorted(unseen.get(CLASS_TITLES["painting"], []), key=lambda e: e[0].medium):
        if medium := entry[0].medium:
            subsets.setdefault(f"Unseen paintings: {medium.replace('_', '-')}", []).append(entry)
    subsets |= by_class
    control_rows: list[dict[str, Cell]] = []
    for title, predictions in by_class.items():
        items = [item for item, _ in predictions]
        subsets[f"{title}, cut to 288 x 216 at JPEG quality 50"] = predict_items(
            items[:: math.ceil(len(items) / _MAX_DEGRADED_COUNT)], DEGRADATION
        )
        step = math.ceil(len(items) / _MAX_CONTROL_COUNT)
        before = predictions[::step]
        for name, control in {"Unchanged": None, **CONTROLS}.items():
            after = predict_items(items[::step], control) if control else before
            control_rows.append(
                {"Class": title, "Change": name, **_compare_findings(before, after)}
            )
    if photos := dict.fromkeys(p.original for p in split.pairs if p.kind.endswith("_of_photo")):
        subsets["Photographs that are no art"] = predict_items(list(photos))

    note = (
        "From the pixels alone, with every doubt applied. Users' pictures come from sources that "
        "training never saw, so the rows for unseen sources are the ones to go by. Brackets hold "
        "95% intervals. Where a row pools several unseen sources, its intervals treat the "
        "pictures of one source as correlated."
    )
    if split_name in info.training_splits:
        note += (
            f" This model trained on its own data's {split_name} split, where these figures "
            "flatter it."
        )
    finding_rows = [
        {"Group": name, **_summarize_findings(subset, info)}
        for name, subset in subsets.items()
        if subset
    ]
    tables = [
        Table("Findings", finding_rows, note),
        _build_baseline_table(unseen, data, info, progress),
        _build_unseen_domain_table(unseen),
        build_comparison_table(detector, select_pairs(split, 0), progress),
        build_region_table(
            detector,
            _load_images(by_class.get("Generated", []), "ai"),
            _load_images(by_class.get("Paintings", []), "no_ai_signs"),
            progress,
        ),
        *build_cross_validation_tables(info),
        Table(
            "Controls: one change at a time",
            control_rows,
            "Reversed: from AI to no signs, or back.",
        ),
    ]
    return Results(
        [table for table in tables if table.rows],
        _build_histograms(by_class),
        _find_misclassifications(by_class),
    )


def _predict_items(
    detector: OriginDetector,
    progress: Progress,
    items: Sequence[Item],
    augmentation: Augmentation | None = None,
) -> _Predictions:
    """Judge each canvas, as an examination does, with the uncut image's features from the cache."""
    samples = [Sample(item.path, augmentation) for item in items]
    predictions: list[OriginPrediction] = []
    segmenter = load_active_segmenter()
    for features in iter_cached_batches(samples, detector.fields + segmenter.fields, progress):
        batch = samples[len(predictions) :][: len(features["clip"])]
        images = [sample.load_image() for sample in batch]
        predictions += predict_canvas_origins(detector, segmenter, images, features)
    return list(zip(items, predictions, strict=True))


def _load_images(predictions: _Predictions, finding: Finding) -> list[Image.Image]:
    items = [item for item, prediction in predictions if prediction.finding == finding]
    selected = sample_across_domains(items, _MAX_MASKED_COUNT, 0)
    return [Sample(item.path).load_image() for item in selected]


def _filter_unseen(predictions: _Predictions, info: OriginModelInfo) -> _Predictions:
    return [entry for entry in predictions if entry[0].source not in info.training_domains]


def _summarize_findings(predictions: _Predictions, info: OriginModelInfo) -> dict[str, Cell]:
    # Errors are correlated within a domain, so several unseen domains need clustered intervals.
    domains = [item.source for item, _ in predictions]
    groups = domains if len(set(domains) - set(info.training_domains)) > 1 else None
    findings = np.array([prediction.finding for _, prediction in predictions])
    reasons = np.array([prediction.abstention_reason or "" for _, prediction in predictions])
    return {
        "Pictures": len(findings),
        "AI": estimate_mean(findings == "ai", groups),
        "Inconclusive": float(np.mean(findings == "inconclusive")),
        "No signs": estimate_mean(findings == "no_ai_signs", groups),
        "Unlike a painting": float(np.mean(reasons == "out_of_distribution")),
        "On a wall": float(np.mean(reasons == "wall_scene")),
        "Blurred": float(np.mean(reasons == "blurred")),
    }


def _build_baseline_table(
    unseen_by_class: dict[str, _Predictions],
    data: DataSet,
    info: OriginModelInfo,
    progress: Progress,
) -> Table:
    """Compare with a probe fitted on the detector's domains. No rows if `data` lacks them."""
    title = "Against a linear probe, on unseen sources"
    training_items = [
        item
        for item in data.select_splits("train").items
        if item.role in CLASS_TITLES and item.source in info.training_domains
    ]
    predictions = [entry for entries in unseen_by_class.values() for entry in entries]
    if not predictions or not can_fit_probe(training_items):
        return Table(title, [])
    queries = [item for item, _ in predictions]
    labels = np.array([item.role == "generated" for item in queries])
    domains = np.array([item.source for item in queries])
    methods = {
        info.title: np.array([prediction.finding == "ai" for _, prediction in predictions]),
        "Raw CLIP + linear probe": predict_with_probe(training_items, queries, progress),
    }
    rows: list[dict[str, Cell]] = [
        {
            "Method": method,
            "Generated found AI": estimate_mean(is_ai[labels], domains[labels].tolist()),
            "Paintings found AI": estimate_mean(is_ai[~labels], domains[~labels].tolist()),
        }
        for method, is_ai in methods.items()
    ]
    note = (
        f"{labels.sum():,} generated pictures and {(~labels).sum():,} paintings. The probe is "
        f"fitted on {len(training_items):,} training pictures from the detector's own sources. Its "
        f"threshold calls {FALSE_POSITIVE_RATE:.0%} of their paintings AI, with sources left out."
    )
    return Table(title, rows, note)


def _build_unseen_domain_table(unseen_by_class: dict[str, _Predictions]) -> Table:
    rows: list[dict[str, Cell]] = []
    for title, predictions in unseen_by_class.items():
        domains = np.array([item.source for item, _ in predictions])
        findings = np.array([prediction.finding for _, prediction in predictions])
        by_domain = {str(domain): findings[domains == domain] for domain in np.unique(domains)}
        # Worst first: the highest false positive rate, or the lowest true positive rate.
        sign = -1 if title == CLASS_TITLES["painting"] else 1
        rows += [
            {
                "Class": title,
                "Source": domain or "unstated",
                "Pictures": len(values),
                "AI": estimate_mean(values == "ai"),
                "No signs": estimate_mean(values == "no_ai_signs"),
            }
            for domain, values in sorted(
                by_domain.items(), key=lambda entry: sign * np.mean(entry[1] == "ai")
            )
            if len(values) >= _MIN_UNSEEN_DOMAIN_SIZE
        ]
    note = (
        f"Each source that training never saw, with at least {_MIN_UNSEEN_DOMAIN_SIZE} pictures of "
        "a class. The worst of each class comes first. Brackets hold 95% intervals."
    )
    return Table("Unseen sources", rows, note)


def _compare_findings(before: _Predictions, after: _Predictions) -> dict[str, Cell]:
    pairs = [(old, new) for (_, old), (_, new) in zip(before, after, strict=True)]
    changes = [new.probability - old.probability for old, new in pairs]
    return {
        "Pictures": len(pairs),
        "AI": float(np.mean([new.finding == "ai" for _, new in pairs])),
        "No signs": float(np.mean([new.finding == "no_ai_signs" for _, new in pairs])),
        "Reversed": sum({old.finding, new.finding} == {"ai", "no_ai_signs"} for old, new in pairs),
        "Mean change of probability": float(np.mean(changes)),
    }


def _build_histograms(by_class: dict[str, _Predictions]) -> list[Histogram]:
    labels = ("Generated", "Paintings")
    if not all(label in by_class for label in labels):
        return []
    positive, negative = ([p.probability for _, p in by_class[label]] for label in labels)
    return [Histogram("AI origin", positive, negative, labels, "Probability of AI")]


def _find_misclassifications(by_class: dict[str, _Predictions]) -> list[Misclassification]:
    """Return the most confident false positives, then the most confident false negatives."""
    misclassifications = []
    for title, wrong_finding, caption in (
        ("Paintings", "ai", "A painting found AI"),
        ("Generated", "no_ai_signs", "A generated picture cleared"),
    ):
        errors = [entry for entry in by_class.get(title, []) if entry[1].finding == wrong_finding]
        errors.sort(key=lambda entry: entry[1].probability, reverse=wrong_finding == "ai")
        misclassifications += [
            Misclassification(
                f"{caption}, at {prediction.probability:.0%}",
                [(str(item.path), item.artist or item.generator)],
            )
            for item, prediction in errors[: MAX_MISCLASSIFICATIONS // 2]
        ]
    return misclassifications
