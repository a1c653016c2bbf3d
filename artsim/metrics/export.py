"""Results as text for a terminal, and as CSV files and figures to download."""

import re
from collections.abc import Iterable
from pathlib import Path

from artsim.metrics.plots import plot_histogram, plot_training_curves
from artsim.metrics.results import Cell, Estimate, Results, Table, format_cell
from artsim.runtime.files import write_atomically
from artsim.runtime.overwrite import check_output_paths
from artsim.runtime.tables import write_table


def export_results(
    results: Results, output_directory: Path, input_paths: Iterable[Path] = ()
) -> list[Path]:
    """Write a CSV per table, and a PNG, a PDF and a CSV per figure. Return the paths."""
    output_directory.mkdir(parents=True, exist_ok=True)

    def get_path(title: str, suffix: str) -> Path:
        stem = re.sub(r"\W+", "-", title.lower())[:80].strip("-")
        return output_directory / (stem + suffix)

    tables = [
        Table(table.title, [_flatten_estimates(row) for row in table.rows])
        for table in results.tables
    ]
    figures = {}
    for histogram in results.histograms:
        title = f"Histogram {histogram.title}"
        series = zip(histogram.labels, (histogram.positive, histogram.negative), strict=True)
        rows: list[dict[str, Cell]] = [
            {"Series": label, "Score": score} for label, scores in series for score in scores
        ]
        tables.append(Table(title, rows))
        figures[title] = plot_histogram(histogram)
    if results.history:
        tables.append(Table("Training curves", [dict(row) for row in results.history]))
        figures["Training curves"] = plot_training_curves(results.history)
    tables_by_path = {get_path(table.title, ".csv"): table for table in tables}
    figures_by_path = {
        get_path(title, suffix): figure
        for title, figure in figures.items()
        for suffix in (".png", ".pdf")
    }
    check_output_paths(output_paths := [*tables_by_path, *figures_by_path], input_paths)
    for path, table in tables_by_path.items():
        write_table(path, table.columns, table.rows)
    for path, figure in figures_by_path.items():
        with write_atomically(path) as temporary_path:
            figure.savefig(temporary_path, dpi=200)
    return output_paths


def _flatten_estimates(row: dict[str, Cell]) -> dict[str, Cell]:
    flattened: dict[str, Cell] = {}
    for column, cell in row.items():
        if isinstance(cell, Estimate):
            flattened |= {
                column: cell.value,
                f"{column} low": cell.low,
                f"{column} high": cell.high,
            }
        else:
            flattened[column] = cell
    return flattened


def format_results(results: Results) -> str:
    return "\n\n".join(_format_table(table) for table in results.tables)


def _format_table(table: Table) -> str:
    cells = [[format_cell(row.get(column)) for column in table.columns] for row in table.rows]
    widths = [max(map(len, column)) for column in zip(table.columns, *cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (table.columns, *cells)]
    return "\n".join(filter(None, [table.title, *lines, table.note]))
