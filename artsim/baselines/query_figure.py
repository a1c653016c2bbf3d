"""One query of the second paper's protocol, and its figure."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from artsim.images.loader import PREVIEW_SIZE, load_picture
from artsim.metrics.plots import create_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class RetrievedImage:
    path: Path
    class_name: str
    score: float
    wrong: bool


@dataclass(frozen=True)
class QueryFigure:
    query: Path
    class_name: str  # the true class
    label: str  # the prediction: "authentic" or "plagiarized"
    wrong: bool
    rows: dict[str, list[RetrievedImage]]  # by title


def plot_query_figure(result: QueryFigure) -> "Figure":
    figure = create_figure(13, 6)
    left, right = figure.subfigures(1, 2, width_ratios=(1, 4))
    caption = f"Query: {result.class_name}\nLabelled {result.label}"
    _draw_image(left.subplots(), result.query, caption, result.wrong)
    for subfigure, (title, row) in zip(right.subfigures(3, 1), result.rows.items(), strict=True):
        subfigure.suptitle(title, x=0.01, ha="left", parse_math=False)
        for column, retrieved in enumerate(row, 1):
            caption = f"{retrieved.class_name}, {retrieved.score:.2f}"
            _draw_image(
                subfigure.add_subplot(1, max(6, len(row)), column),
                retrieved.path,
                caption,
                retrieved.wrong,
            )
    return figure


def _draw_image(axes: "Axes", path: Path, caption: str, is_incorrect: bool) -> None:
    axes.imshow(load_picture(path, PREVIEW_SIZE).image)
    axes.set(xticks=[], yticks=[])
    axes.set_xlabel(caption, fontsize=9, parse_math=False)
    axes.spines[:].set(color="red", linewidth=4, visible=is_incorrect)
