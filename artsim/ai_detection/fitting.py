"""Fit the origin detector, and select its thresholds by leave-one-domain-out cross-validation."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from artsim.ai_detection import fold_metrics
from artsim.ai_detection.comparison_fitting import fit_comparison
from artsim.ai_detection.cross_validation import (
    assign_group_folds,
    compute_domain_weights,
    compute_out_of_fold_scores,
    compute_threshold_at_fpr,
    find_large_domains,
    fit_platt_scaling,
    normalize_generator_name,
)
from artsim.ai_detection.kernel_ridge import QuadraticKernelRidge, compute_balanced_weights
from artsim.ai_detection.media import compute_medium_metrics, fit_medium_classifier
from artsim.ai_detection.model import DETECTOR_ARCHITECTURES
from artsim.ai_detection.model_info import CLASS_TITLES, GeneratorMetrics, OriginModelInfo
from artsim.ai_detection.ood_detector import fit_ood_detector, fit_wall_classifier
from artsim.ai_detection.training_set import TrainingSet
from artsim.datasets.records import Item, build_samples
from artsim.encoders.cache import Sample
from artsim.encoders.checkpoint import Checkpoint, Tensors
from artsim.encoders.registry import FeatureField, get_encoder_versions
from artsim.training.context import TrainingContext
from artsim.training.intermediates import encode_samples, fit_sample_basis

# Per class. With fewer domains, holding one out mostly measures the smaller training set.
_MIN_DOMAIN_COUNT = 3
_MIN_GENERATOR_SIZE = 15  # images, for a row in `generator_metrics`
_MAX_BASIS_SAMPLES = 4000
# By summary layer. The first sees mostly color and compression, and the last mostly the subject.
_LAYER_WEIGHTS = np.array([0.4, 1, 1.5, 1.5, 1, 0.7])
_BLOCK_WEIGHTS: dict[FeatureField, np.ndarray] = {
    "clip_layers": np.outer(_LAYER_WEIGHTS[1:], [1.1, 1.1, 0]).ravel(),  # its std is only noise
    "dino_layers": np.outer(_LAYER_WEIGHTS, [1, 1, 0.7]).ravel(),
    "siglip_layers": np.outer(_LAYER_WEIGHTS, [1, 1, 0.7]).ravel(),
    "siglip": np.array([1.5]),
}


def fit_detector(
    context: TrainingContext,
    training: TrainingSet,
    architecture: str,
    *,
    ridge: float,
    false_positive_rate: float,
    true_negative_rate: float,
    training_splits: list[str],
) -> Checkpoint:
    head_class, items, rows = DETECTOR_ARCHITECTURES[architecture], training.items, training.rows
    fields, samples = head_class.projected_fields, training.build_samples()
    basis = _fit_weighted_basis(context, samples, fields)
    encoded = encode_samples(context, samples, basis, fields)
    row_labels = np.array([item.role == "generated" for item in rows])
    row_domains = np.array([item.source for item in rows])
    classifier = QuadraticKernelRidge(
        encoded.layers,
        row_labels,
        compute_balanced_weights(row_labels, row_domains),
        ridge=ridge,
        prior=0.5,
        intercept_variance=1,
        progress=context.progress,
    )

    domain_counts = Counter(role for _, role in find_large_domains(items))
    has_enough_domains = min(domain_counts[role] for role in CLASS_TITLES) >= _MIN_DOMAIN_COUNT
    folds = row_domains if has_enough_domains else assign_group_folds(rows)
    scores = compute_out_of_fold_scores(
        classifier, rows, folds, sorted(set(folds)), context.progress
    )
    labels = row_labels[: len(items)]
    domains = row_domains[: len(items)] if has_enough_domains else np.full(len(items), "All")
    weights = compute_domain_weights(labels, domains)
    scale, shift = fit_platt_scaling(scores[: len(items)], labels, weights)
    logits, resaved_logits = scale * scores[: len(items)] + shift, np.full(len(items), np.nan)
    indices = training.augmented_indices
    resaved_logits[indices] = scale * scores[len(items) :][: len(indices)] + shift
    negatives = logits[~labels], weights[~labels]
    upper = compute_threshold_at_fpr(*negatives, false_positive_rate)
    lower = min(compute_threshold_at_fpr(*negatives, 1 - true_negative_rate), upper - 1e-3)

    medium_tensors, media, medium_indices = fit_medium_classifier(
        encoded.outputs[: len(items)], items, folds[: len(items)]
    )
    medium_metrics = compute_medium_metrics(
        media,
        medium_indices,
        logits,
        labels,
        folds[: len(items)],
        (lower, upper),
        false_positive_rate,
    )
    upper_thresholds = np.array(
        [np.inf if m.should_abstain else m.threshold for m in medium_metrics]
    )
    thresholds = lower, upper_thresholds[medium_indices]
    outcomes = fold_metrics.classify_logits(logits, *thresholds)
    resaved_outcomes = fold_metrics.classify_logits(resaved_logits, *thresholds)

    tensors = basis | classifier.export_weights(scale, shift) | medium_tensors
    tensors |= fit_ood_detector(encoded.outputs, assign_group_folds(rows) == 0)
    tensors |= fit_wall_classifier(context, rows, encoded.outputs)
    comparison = None
    if pairs := training.pairs:
        pair_items = [pair.derived for pair in pairs] + [pair.original for pair in pairs]
        vectors = encode_samples(context, build_samples(pair_items), basis, fields).layers
        queries, references = np.split(vectors, 2)
        # No pair is scored by a detector that has seen its family.
        is_paired = np.isin([item.family for item in rows], [item.family for item in pair_items])
        query_logits = scale * classifier.predict_without(is_paired, queries) + shift
        comparison_tensors, comparison = fit_comparison(
            pairs, queries, references, query_logits, false_positive_rate
        )
        tensors |= comparison_tensors

    info = OriginModelInfo(
        thresholds=(lower, upper),
        rates=fold_metrics.compute_rates(outcomes, labels, weights),
        held_out_unit="sources" if has_enough_domains else "works",
        training_domains=sorted(set(row_domains.tolist())),
        training_splits=training_splits,
        domain_metrics=fold_metrics.compute_domain_metrics(
            outcomes, resaved_outcomes, labels, domains, weights
        ),
        generator_metrics=_hold_out_generators(
            context, classifier, rows, (scale, shift), thresholds
        ),
        calibration_bins=fold_metrics.compute_calibration_bins(logits, labels, weights),
        medium_metrics=tuple(medium_metrics),
        comparison=comparison,
    )
    encoders = get_encoder_versions(head_class.fields)
    return Checkpoint("origin", architecture, tensors, info.to_json(), encoders=encoders)


def _fit_weighted_basis(
    context: TrainingContext, samples: Sequence[Sample], fields: Sequence[FeatureField]
) -> Tensors:
    indices = np.random.default_rng(context.seed).permutation(len(samples))[:_MAX_BASIS_SAMPLES]
    block_weights = {field: _BLOCK_WEIGHTS[field] for field in fields}
    return fit_sample_basis(context, [samples[i] for i in sorted(indices)], block_weights)


def _hold_out_generators(
    context: TrainingContext,
    classifier: QuadraticKernelRidge,
    rows: Sequence[Item],
    platt_scaling: tuple[float, float],
    thresholds: tuple[float, np.ndarray],
) -> list[GeneratorMetrics]:
    """`thresholds` has an upper threshold for each item, and `rows` starts with the items."""
    (scale, shift), item_count = platt_scaling, len(thresholds[1])
    generators = np.array(
        [normalize_generator_name(i.generator) if i.role == "generated" else "" for i in rows]
    )
    counts = Counter(filter(None, generators[:item_count].tolist())).most_common()
    if len(names := [name for name, count in counts if count >= _MIN_GENERATOR_SIZE]) < 2:
        return []
    scores = compute_out_of_fold_scores(classifier, rows, generators, names, context.progress)
    outcomes = fold_metrics.classify_logits(scale * scores[:item_count] + shift, *thresholds)
    return [
        fold_metrics.compute_generator_metrics(name, outcomes[generators[:item_count] == name])
        for name in names
    ]
