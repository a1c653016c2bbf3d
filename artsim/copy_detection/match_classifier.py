"""Fit and calibrate the classifiers that map a candidate's match features to a logit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from artsim.copy_detection.augmentations import (
    BORDER_CROP,
    DETAIL_CROP,
    PERSPECTIVE,
    REORIENTED,
    SMALL_PERSPECTIVE,
)
from artsim.copy_detection.model import (
    MATCH_FEATURE_NAMES,
    BaseCopyDetector,
    Calibration,
    Calibrations,
    ClassifierName,
    CopyDetectorInfo,
    MatchFeatures,
    compute_match_logit,
)
from artsim.copy_detection.trials import GENERATED_NEGATIVE, HUMAN_NEGATIVE, SearchTrial
from artsim.encoders.checkpoint import Checkpoint, Tensors
from artsim.encoders.head import convert_to_float32
from artsim.runtime.errors import ArtsimError

_HIDDEN_SIZE = 4  # about one unit per type of evidence: texture, layout, subject
_TEXTURE_PRESERVING_KINDS = {"reproduction", "phone_photo"} | {
    augmentation.name
    for augmentation in (PERSPECTIVE, DETAIL_CROP, REORIENTED, SMALL_PERSPECTIVE, BORDER_CROP)
}
_FRAMING_FEATURES = ("surrounded", "cropped")  # these lower even an exact copy's correlations
_TEXTURE_FEATURES = ("fine_blocks", "fine", "medium", "edges", "patches", "strength")
_SOURCE_FEATURES = [name for name in MATCH_FEATURE_NAMES if name not in _FRAMING_FEATURES]
_FEATURE_NAMES: dict[ClassifierName, list[str]] = {
    "among_many": _SOURCE_FEATURES,
    "alone": [name for name in _SOURCE_FEATURES if not name.endswith("_margin")],
    "faithful": [*_TEXTURE_FEATURES, *_FRAMING_FEATURES],
}


def fit_match_classifiers(
    model: BaseCopyDetector,
    trials: Sequence[SearchTrial],
    false_positive_rate: float,
    weight_decay: float,
    seed: int,
) -> Checkpoint:
    """Return a `CopyDetector` checkpoint, with thresholds set at `false_positive_rate`."""
    positives, is_texture_preserved = [], []
    for trial in trials:
        if source_features := trial.list_features(is_source=True):
            positives.append(source_features[0])
            is_texture_preserved.append(trial.query.kind in _TEXTURE_PRESERVING_KINDS)
    negatives = [features for trial in trials for features in trial.list_features(is_source=False)]
    human_negative_count = sum(t.query.kind == HUMAN_NEGATIVE for t in trials if t.candidates)
    if not positives or not human_negative_count:
        raise ArtsimError(
            "This recipe needs paintings of several families: at least 1 query with a retrieved "
            f"source and 1 painting without one, got {len(positives)} and {human_negative_count}."
        )
    source_task = (positives + negatives, [True] * len(positives) + [False] * len(negatives))
    weights = dict(model.checkpoint.weights)
    for classifier, names in _FEATURE_NAMES.items():
        is_texture_task = classifier == "faithful"
        rows, labels = (positives, is_texture_preserved) if is_texture_task else source_task
        features = np.array([[row[name] for name in names] for row in rows])
        tensors = fit_match_classifier(features, np.array(labels), weight_decay, seed)
        weights |= {f"{classifier}.{name}": array for name, array in tensors.items()}
    # Calibrate with the weights as the checkpoint rounds them.
    checkpoint = replace(model.checkpoint, weights=weights)
    rounded = convert_to_float32(checkpoint.weights)

    def calibrate_classifier(name: ClassifierName) -> Calibration:
        compute_logit = partial(compute_match_logit, rounded, name, _FEATURE_NAMES[name])
        return _compute_calibration(compute_logit, trials, false_positive_rate)

    info = CopyDetectorInfo(
        query_thresholds=model.info.query_thresholds,
        feature_names=_FEATURE_NAMES,
        calibration=Calibrations(
            large_collection=calibrate_classifier("among_many"),
            small_collection=calibrate_classifier("alone"),
        ),
    )
    return replace(checkpoint, info=info.to_json())


def _compute_calibration(
    compute_logit: Callable[[MatchFeatures], float],
    trials: Sequence[SearchTrial],
    false_positive_rate: float,
) -> Calibration:
    """Calibrate on each negative's hardest candidate among all works, even for "alone"."""

    def compute_max_logits(kind: str) -> list[float]:
        return [
            max(map(compute_logit, trial.list_features(is_source=False)))
            for trial in trials
            if trial.query.kind == kind and trial.candidates
        ]

    human_logits = np.array(compute_max_logits(HUMAN_NEGATIVE))
    generated_logits = compute_max_logits(GENERATED_NEGATIVE) or human_logits
    tail = human_logits[human_logits >= np.quantile(human_logits, 0.9)]
    return Calibration(
        thresholds=(
            float(np.quantile(human_logits, 1 - false_positive_rate)),
            float(np.quantile(generated_logits, 1 - false_positive_rate)),
        ),
        tail_scale=float((tail - tail.min()).mean()),
        work_count=max(trial.work_count for trial in trials),
    )


def fit_match_classifier(
    features: np.ndarray, labels: np.ndarray, weight_decay: float, seed: int
) -> Tensors:
    """Return the tensors that `compute_match_logit` reads.

    Weights are constrained to be non-negative, so the logit is monotonic in every feature, even
    outside the range of the training data.
    """
    import scipy.optimize
    import torch

    mean, std = features.mean(0), features.std(0) + 1e-3
    inputs = torch.tensor((features - mean) / std, dtype=torch.float64)
    targets = torch.tensor(labels, dtype=torch.float64)
    weight_count = features.shape[1] * _HIDDEN_SIZE

    def unpack_parameters(parameters: torch.Tensor) -> tuple[torch.Tensor, ...]:
        weight, bias, shift = parameters.split([weight_count, _HIDDEN_SIZE, 1])
        return weight.reshape(-1, _HIDDEN_SIZE), bias, shift

    def compute_loss_and_gradient(vector: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = torch.tensor(vector, dtype=torch.float64, requires_grad=True)
        weight, bias, shift = unpack_parameters(parameters)
        logits = torch.logaddexp(inputs @ weight + bias, inputs.new_zeros(())).sum(1) + shift
        cross_entropy = torch.nn.functional.binary_cross_entropy_with_logits(logits, targets)
        loss = cross_entropy + weight_decay * weight.square().sum()
        (gradient,) = torch.autograd.grad(loss, parameters)
        return loss.item(), gradient.numpy()

    initial = np.random.default_rng(seed).uniform(0, 0.2, weight_count + _HIDDEN_SIZE + 1)
    bounds = [(0, 30)] * weight_count + [(-30, 30)] * (_HIDDEN_SIZE + 1)
    result = scipy.optimize.minimize(
        compute_loss_and_gradient, initial, jac=True, bounds=bounds, options={"maxiter": 500}
    )
    weight, bias, shift = (part.numpy() for part in unpack_parameters(torch.tensor(result.x)))
    return {"in": weight / std[:, None], "bias": bias - (mean / std) @ weight, "shift": shift}
