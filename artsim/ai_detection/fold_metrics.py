"""Summarize out-of-fold findings as the rates and tables that a checkpoint stores."""

import numpy as np

from artsim.ai_detection import cross_validation
from artsim.ai_detection.error_rates import get_medium_label
from artsim.ai_detection.model_info import (
    CLASS_TITLES,
    CalibrationBin,
    DetectionRates,
    DomainMetrics,
    GeneratorMetrics,
    OriginModelInfo,
)
from artsim.metrics.results import Cell, Table

_POSITIVE, _INCONCLUSIVE, _NEGATIVE = 1, 0, -1


def classify_logits(
    logits: np.ndarray, lower_threshold: float, upper_thresholds: np.ndarray
) -> np.ndarray:
    """Return the outcome of each logit. A NaN stays NaN."""
    conditions = [np.isnan(logits), logits >= upper_thresholds, logits <= lower_threshold]
    return np.select(conditions, [np.nan, _POSITIVE, _NEGATIVE], _INCONCLUSIVE)


def compute_rates(outcomes: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> DetectionRates:
    def compute_rate(outcome: int, class_mask: np.ndarray) -> float:
        """Floored at 1 / (n + 1): no event in n images shows only that it is below about that."""
        rate = float(np.average(outcomes[class_mask] == outcome, weights=weights[class_mask]))
        return min(1, max(rate, 1 / (int(class_mask.sum()) + 1)))

    return DetectionRates(
        false_positive_rate=compute_rate(_POSITIVE, ~labels),
        true_positive_rate=compute_rate(_POSITIVE, labels),
        false_negative_rate=compute_rate(_NEGATIVE, labels),
    )


def compute_generator_metrics(generator: str, outcomes: np.ndarray) -> GeneratorMetrics:
    fractions = _compute_fractions(outcomes, np.ones(len(outcomes)))
    return GeneratorMetrics(generator=generator, image_count=len(outcomes), **fractions)


def compute_domain_metrics(
    outcomes: np.ndarray,
    resaved_outcomes: np.ndarray,
    labels: np.ndarray,
    domains: np.ndarray,
    weights: np.ndarray,
) -> list[DomainMetrics]:
    """Return, for each class, the weighted mean, each large domain, and the small ones pooled."""
    table = []
    for role, title in CLASS_TITLES.items():
        class_mask = labels == (role == "generated")
        names, counts = np.unique(domains[class_mask], return_counts=True)
        large_names = sorted(
            names[counts >= cross_validation.MIN_DOMAIN_SIZE].tolist(), key=str.lower
        )
        masks = {"Mean": class_mask} | {
            name: class_mask & (domains == name) for name in large_names
        }
        masks[cross_validation.SMALL_DOMAINS] = class_mask & ~np.isin(domains, large_names)
        for name, mask in masks.items():
            if not mask.any():
                continue
            resaved = mask & ~np.isnan(resaved_outcomes)
            resaved_fractions = _compute_fractions(resaved_outcomes[resaved], weights[resaved])
            table.append(
                DomainMetrics(
                    class_title=title,
                    domain=name,
                    image_count=int(mask.sum()),
                    resaved_positive_fraction=resaved_fractions.get("positive_fraction"),
                    **_compute_fractions(outcomes[mask], weights[mask]),
                )
            )
    return table


def _compute_fractions(outcomes: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """Return an empty dictionary for no outcomes."""
    values = {"positive": _POSITIVE, "inconclusive": _INCONCLUSIVE, "negative": _NEGATIVE}
    return {
        f"{name}_fraction": float(np.average(outcomes == value, weights=weights))
        for name, value in values.items()
        if len(outcomes)
    }


def compute_calibration_bins(
    logits: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> list[CalibrationBin]:
    probabilities = 1 / (1 + np.exp(-logits))
    return [
        CalibrationBin(
            probability_range=f"{low:g} to {high:g}",
            image_count=int(mask.sum()),
            mean_probability=float(np.average(probabilities[mask], weights=weights[mask])),
            generated_fraction=float(np.average(labels[mask], weights=weights[mask])),
        )
        for low, high in ((0, 0.1), (0.1, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1))
        if (mask := (low < probabilities) & (probabilities <= high)).any()
    ]


def build_cross_validation_tables(info: OriginModelInfo) -> list[Table]:
    note = "Measured on the model's own training data, by its thresholds alone."
    medium_rows: list[dict[str, Cell]] = [
        {
            "Looks like": get_medium_label(info, medium) or "Any",
            "Paintings": medium.negative_count,
            "Paintings found AI": medium.false_positive_rate,
            "Generated": medium.positive_count,
            "Generated found AI": medium.true_positive_rate,
            "Generated with no signs": medium.false_negative_rate,
            "Abstains": "yes" if medium.should_abstain else "no",
        }
        for medium in info.medium_metrics
    ]
    return [
        Table(
            "By kind of art",
            medium_rows,
            f"{note} The {info.held_out_unit} were left out in turn, and each kind's threshold was "
            "chosen on these scores. Examine states these rates.",
        ),
        Table(
            f"With {info.held_out_unit} left out in turn",
            [row.model_dump(by_alias=True) for row in info.domain_metrics],
            f"{note} In the means, sources with {cross_validation.MIN_DOMAIN_SIZE} or more "
            "pictures weigh alike.",
        ),
        Table(
            "With generators left out in turn",
            [row.model_dump(by_alias=True) for row in info.generator_metrics],
            note,
        ),
        Table(
            "Calibration",
            [row.model_dump(by_alias=True) for row in info.calibration_bins],
            "On those held-out scores, with both classes and all sources weighing alike.",
        ),
    ]
