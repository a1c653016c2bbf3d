"""State the detector's measured error rates in a curator's words."""

from artsim.ai_detection.active_model import load_active_detector
from artsim.ai_detection.model_info import (
    ComparisonMetrics,
    MediumMetrics,
    OriginModelInfo,
    ThresholdCheck,
)
from artsim.metrics.results import Estimate
from artsim.runtime.formatting import format_count

_MEDIUM_LABELS = {
    "": "older painting",
    "contemporary": "contemporary painting",
    "digital": "digital art",
    "non_western": "non-Western art",
}
_COMMON_LIMITS = (
    "The rates do not hold for small edits to a real picture, or for generators newer than the "
    "detector's data. Metadata can be removed or forged."
)


def get_medium_label(info: OriginModelInfo, medium: MediumMetrics | None) -> str:
    """Return an empty string for a detector that does not tell kinds of art apart."""
    if not medium or len(info.medium_metrics) == 1:
        return ""
    return _MEDIUM_LABELS.get(medium.medium, medium.medium.replace("_", " "))


def format_limits(info: OriginModelInfo) -> str:
    if len(info.medium_metrics) > 1:
        return f"Digital art, or one painter's work, can be misjudged more often. {_COMMON_LIMITS}"
    return (
        "Art unlike the detector's training pictures, such as contemporary and digital art, can be "
        f"wrongly called AI far more often. {_COMMON_LIMITS}"
    )


def format_error_rates(info: OriginModelInfo, medium: MediumMetrics | None) -> str:
    text = _format_medium_rates(info, medium) if medium else _format_overall_rates(info)
    return (
        f"{text} {format_threshold_check(info.threshold_check)}" if info.threshold_check else text
    )


def format_comparison_rates(metrics: ComparisonMetrics) -> str:
    return (
        f"Compared with their originals, {_format_estimate(metrics.false_positive_rate)} of "
        f"{metrics.negative_count:,} unseen scans, photographs and hand-painted versions were "
        f"called AI, and {_format_estimate(metrics.true_positive_rate)} of "
        f"{metrics.positive_count:,} generators' repaints. Brackets hold 95% intervals."
    )


def format_threshold_check(check: ThresholdCheck) -> str:
    opening = (
        f"The detector was checked on {format_count(check.work_count, 'work')} in the collection "
        f"“{check.collection}”, taken to be human, and called {check.positive_count or 'none'} AI."
    )
    if check.threshold is None:
        return f"{opening} Its threshold is unchanged."
    outcome = "was then tightened" if check.positive_count else "stays tightened"
    return f"{opening} Its threshold {outcome}, so it calls fewer pictures AI than its rates say."


def describe_expected_false_positives(image_count: int) -> str:
    rate = load_active_detector().info.rates.false_positive_rate
    images = "this picture" if image_count == 1 else f"all {image_count:,} pictures"
    if (expected_count := image_count * rate) >= 0.95:
        outcome = f"expect about {expected_count:,.0f} to be wrongly called AI"
    else:
        probability = 1 - (1 - rate) ** max(image_count, 1)
        outcome = f"the chance of a false accusation is about {_format_rate(probability)}"
    return f"If people painted {images}, {outcome}."


def _format_medium_rates(info: OriginModelInfo, medium: MediumMetrics) -> str:
    if not medium.false_positive_rate:
        return "The detector's error rates have not been measured for this kind of art."
    label = get_medium_label(info, medium)
    group = f"pictures that look like {label}" if label else "pictures"
    sample = "from works left out of training"
    if info.held_out_unit == "sources":
        sample = f"from {format_count(medium.domain_count, 'source')} left out of training"
    verb = "would have called" if medium.should_abstain else "called"
    text = (
        f"Of {medium.negative_count:,} human {group}, {sample}, the detector {verb} "
        f"{_format_estimate(medium.false_positive_rate)} AI."
    )
    if medium.true_positive_rate and medium.false_negative_rate:
        text += (
            f" Of {medium.positive_count:,} generated ones, it {verb} "
            f"{_format_estimate(medium.true_positive_rate)} AI, and saw no signs in "
            f"{_format_estimate(medium.false_negative_rate)}."
        )
    return f"{text} Brackets hold 95% intervals."


def _format_overall_rates(info: OriginModelInfo) -> str:
    rates = info.rates
    return (
        f"Tested on its own training data, with {info.held_out_unit} left out in turn, the "
        "detector was wrong for about "
        f"{_format_rate(rates.false_positive_rate)} paintings, which it called AI. It caught about "
        f"{round(10 * rates.true_positive_rate)} in 10 generated pictures, and saw no signs of AI "
        f"in about {_format_rate(rates.false_negative_rate)}."
    )


def _format_estimate(estimate: Estimate) -> str:
    value, low, high = (f"{100 * x:.{int(0 < x < 0.095)}f}" for x in estimate)
    return f"{value}% ({low} to {high}%)"


def _format_rate(rate: float) -> str:
    """Return "1 in n" with two significant digits, the precision that the sample sizes support."""
    return f"1 in {float(f'{round(1 / rate):.2g}'):,.0f}"
