"""The event handlers of the Examine tab. `settings` are the arguments of `parse_options`."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing

import gradio as gr
from markupsafe import Markup

from artsim.collection.labels import get_file_name
from artsim.images.formats import Unreadable
from artsim.images.transforms import Crop
from artsim.pipeline.batch import BatchInput, examine_inputs
from artsim.pipeline.context import Ranking
from artsim.pipeline.results import Examination
from artsim.runtime.errors import ArtsimError
from artsim.ui.components import get_click_action
from artsim.ui.context import create_progress_callback
from artsim.ui.examine.batch import FILTERS, render_batch_table
from artsim.ui.examine.findings import render_comparison, render_findings
from artsim.ui.examine.settings import SettingValues, parse_options
from artsim.ui.examine.tab_state import ExamineTabState
from artsim.ui.html import render_button, render_note, render_revealed_tag, render_tag
from artsim.ui.listeners import Update

_REDRAW_INTERVAL = 1  # seconds between updates of a running batch's table


def examine_image(
    state: ExamineTabState, *settings: *SettingValues
) -> tuple[Markup | Update, gr.Column | Update]:
    """Return updates for the findings and the download controls."""
    request_id = state.request_id
    result = _examine_query(state, 0, state.crops.get(0), settings)
    if state.request_id != request_id:
        return gr.skip(), gr.skip()
    if isinstance(result, Unreadable):
        warning = render_note(f"{get_file_name(result.file)}: {result.error}", is_warning=True)
        return render_tag("div", warning, role="alert"), gr.skip()
    state.store_result(0, result)
    state.selected_index = 0
    return _render_selected_result(state, result), gr.Column(visible=True)


def examine_batch(
    is_owner: bool, state: ExamineTabState, *settings: *SettingValues
) -> Iterator[tuple[Markup | Update, gr.Column | Update]]:
    """Yield updates for the batch table and the download controls."""
    request_id, last_redraw = state.request_id, 0.0
    state.crops = {}
    with closing(_iter_results(state.queries, settings, is_owner)) as results:
        for index, result in enumerate(results):
            if state.request_id != request_id or not state.is_running:
                break
            state.store_result(index, result)
            if time.monotonic() - last_redraw > _REDRAW_INTERVAL:
                yield render_batch_table(state), gr.skip()
                last_redraw = time.monotonic()
    yield finish_batch(state) if state.request_id == request_id else (gr.skip(), gr.skip())


def finish_batch(state: ExamineTabState) -> tuple[Markup, gr.Column]:
    state.is_running = False
    return render_batch_table(state), gr.Column(visible=bool(state.rows))


def handle_table_click(
    state: ExamineTabState, event: gr.EventData
) -> tuple[Markup | Update, Markup | Update]:
    """Return updates for the batch table and the findings."""
    action, _, value = get_click_action(event).partition(":")
    if action == "row" and value.isdecimal():
        result = state.load_examination(int(value))
        state.selected_index = int(value)
        return gr.skip(), _render_selected_result(state, result)
    if action == "filter" and value in FILTERS:
        state.filter_name, state.page = value, 1
    elif action == "page" and value.isdecimal():
        state.page = int(value)
    elif action == "stop":
        state.is_running = False
    return render_batch_table(state), gr.skip()


def handle_findings_click(
    state: ExamineTabState,
    collection: str,
    artist: str,
    top_k: int,
    ranking: Ranking,
    event: gr.EventData,
) -> tuple[Markup | Update, Markup | Update, Markup | Update]:
    """Return updates for the findings, the batch table and the comparison dialog."""
    action, _, value = get_click_action(event).partition(":")
    selected, index = state.load_examination(state.selected_index), state.selected_index or 0
    if action == "work" and value.isdecimal():
        form = render_tag("form", render_button("Close", None, type="submit"), method="dialog")
        content = render_comparison(selected, int(value))
        dialog = render_revealed_tag("dialog", form, content, aria_label="Comparison")
        return gr.skip(), gr.skip(), dialog
    crop = _compose_crop(selected.crop, value) if action == "crop" else None
    result = _examine_query(state, index, crop, (collection, artist, top_k, ranking))
    if isinstance(result, Unreadable):
        raise ArtsimError(result.error)
    state.store_result(index, result)
    state.crops[index] = crop
    table = render_batch_table(state) if len(state.queries) > 1 else gr.skip()
    return _render_selected_result(state, result), table, gr.skip()


def _render_selected_result(state: ExamineTabState, result: Examination) -> Markup:
    if len(state.queries) == 1:
        return render_revealed_tag("div", render_findings(result))
    back_link = render_note(render_tag("a", "Back to the table", href="#batch"))
    return render_revealed_tag("div.part", back_link, render_findings(result))


def _iter_results(
    queries: list[BatchInput], settings: SettingValues, is_owner: bool
) -> Generator[Examination | Unreadable, None, None]:
    """A visitor's batch runs one image at a time, so it loads the server like one examination."""
    for chunk in [queries] if is_owner else ([query] for query in queries):
        yield from examine_inputs(chunk, **parse_options(*settings))


def _examine_query(
    state: ExamineTabState, index: int, crop: Crop | None, settings: SettingValues
) -> Examination | Unreadable:
    queries = state.queries[index : index + 1]
    if not queries:
        raise ArtsimError("Drop in a picture first.")
    options = parse_options(*settings)
    return next(examine_inputs(queries, crop=crop, progress=create_progress_callback(), **options))


def _compose_crop(current_crop: Crop | None, box: str) -> Crop | None:
    """Convert `box`, which is relative to `current_crop`, to fractions of the whole image."""
    try:
        left, top, right, bottom = map(float, box.split(","))
    except ValueError as error:
        message = f"Crop: expected four numbers (left, top, right, bottom), got {box!r}."
        raise ArtsimError(message) from error
    x0, y0, x1, y1 = current_crop or (0, 0, 1, 1)
    left, right = (round(x0 + edge * (x1 - x0), 4) for edge in (left, right))
    top, bottom = (round(y0 + edge * (y1 - y0), 4) for edge in (top, bottom))
    crop = left, top, right, bottom
    return None if crop == (0, 0, 1, 1) else crop
