"""Render evaluation results as HTML."""

from pathlib import Path

from markupsafe import Markup

from artsim.baselines.query_figure import QueryFigure
from artsim.images.formats import ImageError
from artsim.images.loader import PREVIEW_SIZE, load_picture
from artsim.metrics.overview import format_headline
from artsim.metrics.plots import plot_histogram, plot_training_curves
from artsim.metrics.results import (
    MAX_MISCLASSIFICATIONS,
    Cell,
    Estimate,
    Misclassification,
    Results,
    Table,
    format_cell,
)
from artsim.ui.html import (
    join_markup,
    render_card,
    render_card_grid,
    render_chart,
    render_details,
    render_facts,
    render_lead,
    render_note,
    render_section,
    render_table,
    render_tag,
)

_SPLIT_LABELS = {"val": "validation", "test": "test"}


def render_results(results: Results) -> Markup:
    about, parts = results.about, []
    if about:
        split = _SPLIT_LABELS[about["on"]]
        parts.append(render_lead(f"{about['title']}, on the {split} split of {about['data']}."))
    parts += [render_results_table(table) for table in results.tables]
    if histograms := results.histograms:
        charts = [render_chart(plot_histogram(h), f"Scores of {h.title}") for h in histograms]
        parts.append(render_section("Distributions", render_tag("div.charts", *charts)))
    case_groups = {"The worst cases": results.mistakes, "Near-duplicates": results.duplicates}
    for title, cases in case_groups.items():
        if cases:
            items = map(_render_case, cases[:MAX_MISCLASSIFICATIONS])
            parts.append(render_section(title, render_tag("div.cases", *items)))
    if training_record := dict(about.get("trained", {})):
        settings = training_record.pop("settings") | training_record
        facts = render_facts((key.replace("_", " "), str(value)) for key, value in settings.items())
        history = results.history
        curves = render_chart(plot_training_curves(history), "Training curves") if history else None
        parts.append(render_section("Training", curves, render_details("Settings", facts)))
    return join_markup(parts)


def render_results_table(table: Table) -> Markup:
    rows = [[_render_cell(row.get(column)) for column in table.columns] for row in table.rows]
    lead = render_lead(headline) if (headline := format_headline(table)) else None
    note = render_note(table.note) if table.note else None
    return render_section(table.title, lead, render_table(table.columns, rows), note)


def render_query_figure(result: QueryFigure) -> Markup:
    verdict = "wrong" if result.wrong else "right"
    parts = [
        render_lead(f"The protocol labels this query “{result.label}”, which is {verdict}."),
        render_note(
            "The label is the paper's name for a class, not a finding. Red marks an error."
        ),
        render_card_grid([_load_card(result.query, "Query", result.class_name, result.wrong)]),
    ]
    for title, row in result.rows.items():
        cards = [
            _load_card(r.path, r.class_name, f"{r.score:.2f}" + ", wrong" * r.wrong, r.wrong)
            for r in row
        ]
        parts += [render_tag("h3", title), render_card_grid(cards)]
    return render_tag("section.part", *parts)


def _render_cell(cell: Cell) -> str:
    if isinstance(cell, Estimate):
        interval = render_tag("small", f"({cell.low:.3f}–{cell.high:.3f})")
        return join_markup([format_cell(cell.value), " ", interval])
    return format_cell(cell)


def _render_case(case: Misclassification) -> Markup:
    cards = [_load_card(Path(path), label, Path(path).name) for path, label in case.pictures]
    return render_tag("div", render_tag("h3", case.caption), render_card_grid(cards))


def _load_card(path: Path, title: str, line: str, is_misclassified: bool = False) -> Markup:
    try:
        image = load_picture(path, PREVIEW_SIZE).image
    except ImageError as error:  # the data set was moved after the evaluation
        return render_note(f"{path.name}: {error}")
    return render_card(image, title, line, is_misclassified=is_misclassified)
