"""Figures, created without pyplot, whose global state is not thread-safe."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from artsim.metrics.results import Histogram, Metrics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BLUE, _ORANGE = "#0072b2", "#e69f00"  # colorblind-safe
_POSITION_KEYS = ("stage", "epoch", "step")


def plot_histogram(histogram: Histogram, mark: float | None = None) -> "Figure":
    """`mark` is one pair's score, drawn as a vertical line."""
    figure = create_figure(6.4, 3.1)
    axes = figure.subplots()
    marked_scores = [] if mark is None else [mark]
    bins = np.histogram_bin_edges([*histogram.positive, *histogram.negative, *marked_scores], 40)
    series = zip((histogram.positive, histogram.negative), histogram.labels, strict=True)
    for (scores, label), color in zip(series, (_BLUE, _ORANGE), strict=True):
        if scores:
            percentages = np.full(len(scores), 100 / len(scores))
            legend_label = f"{label}, mean {np.mean(scores):.2f}"
            heights, _ = np.histogram(scores, bins, weights=percentages)
            axes.stairs(heights, bins, fill=True, color=color, alpha=0.7, label=legend_label)
    if mark is not None:
        axes.axvline(mark, color="black", linewidth=2, label=f"This pair, {mark:.2f}")
    axes.set(xlabel=histogram.axis, ylabel="Share (%)")
    axes.set_title(histogram.title, loc="left", fontsize=11, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    legend = figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def plot_training_curves(history: Sequence[Metrics]) -> "Figure":
    """Draw one panel per metric, with a solid (training) and dashed (validation) line per stage."""
    stages: dict[str, dict[float, Metrics]] = {}
    for index, row in enumerate(history):  # a resumed run repeats rows; keep the last one
        stage, step = str(row.get("stage", "training")), float(row.get("step", index))
        stages.setdefault(stage, {})[step] = row
    keys = [key for row in history for key, value in row.items() if isinstance(value, float)]
    metric_names = list(
        dict.fromkeys(k.removeprefix("val_") for k in keys if k not in _POSITION_KEYS)
    )
    figure = create_figure(8, 3.4)
    for panel_number, metric in enumerate(metric_names[:3], 1):
        axes = figure.add_subplot(1, min(3, len(metric_names)), panel_number)
        for index, (stage, rows) in enumerate(stages.items()):
            validation_label = "Validation" if stage == "training" else f"{stage}, validation"
            lines = ((metric, "-", stage), (f"val_{metric}", "--", validation_label))
            for offset, (key, style, label) in enumerate(lines):
                if points := sorted((step, row[key]) for step, row in rows.items() if key in row):
                    axes.plot(
                        *zip(*points, strict=True),
                        style,
                        marker="." if len(points) < 30 else "",
                        color=f"C{2 * index + offset}",
                        label=label.capitalize() if panel_number == 1 else None,
                    )
        axes.set(xlabel="Step", title=metric.replace("_", " ").capitalize())
        axes.spines[["top", "right"]].set_visible(False)
    if metric_names:
        figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def create_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")
