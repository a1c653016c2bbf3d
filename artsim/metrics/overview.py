"""Merge several models' results into one set of comparison tables."""

from collections.abc import Iterable
from dataclasses import replace

from artsim.metrics.results import Cell, Estimate, Results, Table

_NAME_COLUMNS = ("Model", "Method")
_HEADLINE_TEMPLATES = {
    "Triplet accuracy": "scores the derived picture above an unrelated one in {:.1%} of trials.",
    "Balanced accuracy": "tells imitations from paintings with {:.1%} accuracy; a coin gets 50%.",
    "mAP": "ranks the right painter's works with a precision of {:.1%}.",
}


def build_overview(results_by_model: Iterable[Results]) -> Results:
    """Return each model's first table, and every table that compares it with other models."""
    tables: dict[tuple[object, ...], Table] = {}
    histograms = []
    for results in results_by_model:
        about = results.about
        for index, table in enumerate(results.tables):
            if table.rows and table.columns[0] in _NAME_COLUMNS:
                # `note` holds the image counts, so tables of different samples are not merged.
                key = (table.title, table.note, about.get("data"), about.get("on"))
                existing_rows = tables[key].rows if key in tables else []
                tables[key] = replace(table, rows=_merge_rows(existing_rows + table.rows))
            elif index == 0 or any(column.startswith("Published") for column in table.columns):
                title = f"{about.get('title')}. {table.title}"
                tables[title,] = replace(table, title=title)
        if about.get("role") == "pairs":
            histograms += results.histograms[:1]
    return Results(list(tables.values()), histograms)


def format_headline(table: Table) -> str:
    """Summarize the first row of a comparison table. Other tables give an empty string."""
    for row in table.rows[:1]:
        for column, template in _HEADLINE_TEMPLATES.items():
            if table.columns[0] in _NAME_COLUMNS and isinstance(cell := row.get(column), Estimate):
                return f"“{row[table.columns[0]]}” {template.format(cell.value)}"
    return ""


def _merge_rows(rows: list[dict[str, Cell]]) -> list[dict[str, Cell]]:
    """Keep one row per name: models (best first), controls, raw encoders, published metrics."""
    rows_by_name = {str(next(iter(row.values()))): row for row in rows}

    def get_sort_key(name: str) -> tuple[bool, bool, bool, float]:
        cells = (rows_by_name[name].get(column) for column in _HEADLINE_TEMPLATES)
        metric = next((cell.value for cell in cells if isinstance(cell, Estimate)), 0)
        return (
            name.startswith("Published"),
            name.startswith("Raw "),
            name.endswith("(control)"),
            -metric,
        )

    return [rows_by_name[name] for name in sorted(rows_by_name, key=get_sort_key)]
