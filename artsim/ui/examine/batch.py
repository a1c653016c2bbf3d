"""Render a batch as a filtered, paginated table, sorted by `messages.get_sort_key`."""

import math
from collections.abc import Callable

from markupsafe import Markup

from artsim.collection.labels import format_work_byline, get_file_name, get_work_title
from artsim.images.formats import Unreadable
from artsim.report import messages
from artsim.ui.examine.findings import render_origin_badge
from artsim.ui.examine.tab_state import BatchRow, ExamineTabState
from artsim.ui.html import (
    render_button,
    render_image,
    render_note,
    render_pager,
    render_table,
    render_tag,
)

_PAGE_SIZE = 20
FILTERS: dict[str, tuple[str, Callable[[messages.Result], bool]]] = {  # name: (label, predicate)
    "all": ("All", lambda result: True),
    "source": ("With a source", messages.has_source),
    "ai": ("AI-generated", messages.is_ai),
    "inconclusive": ("Inconclusive", messages.is_inconclusive),
    "unreadable": ("Unreadable", lambda result: isinstance(result, Unreadable)),
}


def render_batch_table(state: ExamineTabState) -> Markup:
    rows = sorted(state.rows.copy().items(), key=lambda item: messages.get_sort_key(item[1].result))
    results = [row.result for _, row in rows]
    summary, false_positive_note = messages.format_batch_summary(results)
    filter_buttons = (
        render_button(
            f"{label} ({sum(map(predicate, results)):,})",
            f"filter:{name}",
            aria_pressed=str(name == state.filter_name).lower(),
        )
        for name, (label, predicate) in FILTERS.items()
    )
    rows = [(index, row) for index, row in rows if FILTERS[state.filter_name][1](row.result)]
    page_rows = rows[(state.page - 1) * _PAGE_SIZE :][:_PAGE_SIZE]
    cells = (_render_cells(index, row) for index, row in page_rows)
    return render_tag(
        "section.batch",
        render_tag("h2.summary", summary) if results else None,
        _render_progress(state),
        render_note(false_positive_note),
        render_tag("div.buttons", *filter_buttons),
        render_table(["Picture", "Source", "Origin"], cells),
        render_tag("div.buttons", render_pager(state.page, math.ceil(len(rows) / _PAGE_SIZE))),
    )


def _render_progress(state: ExamineTabState) -> Markup | None:
    done_count, total_count = len(state.rows), len(state.queries)
    if done_count == total_count:
        return None
    counts = f"{done_count:,} of {total_count:,}"
    if not state.is_running:
        return render_note(f"Stopped after {counts} pictures.", is_warning=True)
    bar = render_tag("progress", value=done_count, max=total_count, aria_label="Pictures examined")
    return render_tag("div.buttons", bar, counts, render_button("Stop", "stop"))


def _render_cells(index: int, row: BatchRow) -> list[str]:
    result, name = row.result, get_file_name(row.result.file)
    if isinstance(result, Unreadable) or not row.thumbnail:
        return [name, getattr(result, "error", ""), "Unreadable"]
    thumbnail = render_image(row.thumbnail, "")
    button = render_tag("button.row", thumbnail, name, data_action=f"row:{index}")
    badge = render_origin_badge(result.origin)
    if not (source := result.source):
        return [button, render_note("None found"), badge]
    detail = render_note(f"{format_work_byline(source)}. {messages.get_source_kind(source)}.")
    return [button, render_tag("cite", get_work_title(source)) + detail, badge]
