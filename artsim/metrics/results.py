"""The evaluation result that all recipes return and all interfaces display."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypedDict

from artsim.encoders.checkpoint import Role
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import Document, DocumentFormat, read_document, write_document

RESULTS_FORMAT = DocumentFormat()
RESULTS_FILE_NAME = "results.json"
MAX_MISCLASSIFICATIONS = 8  # the number that an evaluation displays


class Estimate(NamedTuple):
    """A metric with its 95% confidence interval."""

    value: float
    low: float
    high: float


Cell = str | int | float | Estimate | None
# One point of the training curves: "stage" (a string), "epoch", "step", and one float per metric,
# such as "loss" or "val_loss". The recipe defines the metric names.
Metrics = dict[str, str | float]


class ResultsMetadata(TypedDict, total=False):
    """What was evaluated, and on which data."""

    recipe: str
    title: str
    role: Role
    model: str  # `Head.identity`
    data: str  # the data set's name
    on: str  # the evaluation split
    trained: Document  # `TrainingRecord.to_json()`


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[dict[str, Cell]]  # the keys are the column headings
    note: str = ""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))


@dataclass(frozen=True)
class Histogram:
    title: str
    positive: list[float]
    negative: list[float]
    labels: tuple[str, str] = ("Original and derivative (s+)", "Unrelated pictures (s−)")
    axis: str = "Cosine similarity"


@dataclass(frozen=True)
class Misclassification:
    caption: str
    pictures: list[tuple[str, str]]  # (path, label) per image


@dataclass(frozen=True)
class Results:
    tables: list[Table]
    histograms: list[Histogram] = field(default_factory=list)
    mistakes: list[Misclassification] = field(default_factory=list)  # worst first
    about: ResultsMetadata = field(default_factory=lambda: ResultsMetadata())
    history: list[Metrics] = field(default_factory=list)  # the training curves
    duplicates: list[Misclassification] = field(default_factory=list)  # across splits


def format_cell(cell: Cell) -> str:
    if isinstance(cell, Estimate):
        return f"{cell.value:.3f} ({cell.low:.3f} to {cell.high:.3f})"
    if isinstance(cell, float):
        return f"{cell:.3f}"
    return "" if cell is None else f"{cell:,}" if isinstance(cell, int) else cell


def save_results(results: Results, directory: Path) -> None:
    document = {key: _round_floats(value) for key, value in asdict(results).items()}
    write_document(directory / RESULTS_FILE_NAME, RESULTS_FORMAT, document)


def save_public_results(results: Results, directory: Path) -> None:
    """Save `results` without image paths, for readers who do not have the data set."""
    save_results(replace(results, mistakes=[], duplicates=[]), directory)


def load_results(directory: Path) -> Results:
    if not (directory / RESULTS_FILE_NAME).is_file():
        raise ArtsimError(f"There are no results in {directory}: {RESULTS_FILE_NAME} is missing.")
    stored = read_document(directory / RESULTS_FILE_NAME, RESULTS_FORMAT)
    try:
        for table in stored["tables"]:
            table["rows"] = _parse_estimates(table["rows"])
        record_types = {
            "tables": Table,
            "histograms": Histogram,
            "mistakes": Misclassification,
            "duplicates": Misclassification,
        }
        stored |= {
            key: [record_type(**fields) for fields in stored[key]]
            for key, record_type in record_types.items()
        }
        return Results(**stored)
    except (KeyError, TypeError) as error:
        raise ArtsimError(f"The results in {directory} are damaged. Evaluate again.") from error


def _parse_estimates(rows: list[Document]) -> list[dict[str, Cell]]:
    """Restore the `Estimate` cells, which JSON stores as lists."""
    return [{k: Estimate(*v) if isinstance(v, list) else v for k, v in row.items()} for row in rows]


def _round_floats(content: object) -> object:
    if isinstance(content, dict):
        return {key: _round_floats(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [_round_floats(value) for value in content]
    return float(f"{content:.5g}") if isinstance(content, float) else content
