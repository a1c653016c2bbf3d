"""The owner's controls that correct a record, and remove works after a confirmation."""

from collections.abc import Callable
from dataclasses import dataclass

import gradio as gr

from artsim.collection.browsing import find_matching_ids
from artsim.collection.editing import correct_work
from artsim.collection.labels import format_field_label, get_work_title
from artsim.collection.records import EDITABLE_FIELDS
from artsim.collection.starter import open_collection
from artsim.collection.trash import RETENTION_DAYS, remove_works
from artsim.runtime.formatting import format_count
from artsim.ui.collections.browser import CollectionBrowser, OpenWork
from artsim.ui.collections.view import BrowseQuery, render_confirmation, render_work_details
from artsim.ui.components import create_panel, get_click_action
from artsim.ui.context import TabContext
from artsim.ui.listeners import UNQUEUED, Inputs, Listener

_RESTORABLE_NOTE = f"It can be restored for {RETENTION_DAYS} days. Your own files are not touched."


@dataclass(frozen=True)
class Confirmation:
    question: str
    button_label: str
    # Its arguments are bound on creation, so that it applies exactly what `question` states.
    callback: Callable[[], object]
    note: str = _RESTORABLE_NOTE


def bind_confirmation(
    browser: CollectionBrowser,
    listener: Listener,
    create_confirmation: Callable[..., Confirmation | None],
    inputs: Inputs,
) -> None:
    """When `listener` fires, open a dialog for the result of `create_confirmation`."""
    bind = browser.context.bind_handler
    pending, dialog = gr.State(), create_panel(elem_classes="dialog")
    created = bind(listener, create_confirmation, inputs, pending)
    bind(created.success, _render_dialog, pending, dialog)
    applied = bind(dialog.click, _apply_confirmation, pending, [pending, browser.work_column])
    browser.bind_refresh(applied.success)


def build_editing_controls(context: TabContext, browser: CollectionBrowser) -> None:
    with browser.editing_column, gr.Accordion("Correct the record", open=False):
        with gr.Row():
            fields = [
                gr.Textbox(label=format_field_label(name), min_width=240)
                for name in EDITABLE_FIELDS
            ]
        save_button = gr.Button("Save the record", variant="primary")
    with browser.button_row:
        remove_button = gr.Button(
            "Remove this work…", size="md", variant="stop", scale=0, min_width=200
        )

    open_work = browser.open_work
    open_work.change(_get_field_values, open_work, fields, **UNQUEUED)
    inputs, outputs = [open_work, *fields], [open_work, browser.work_panel]
    saved = context.bind_handler(save_button.click, _save_record, inputs, outputs)
    browser.bind_refresh(saved.success)
    bind_confirmation(browser, remove_button.click, _confirm_work_removal, open_work)
    bind_confirmation(browser, browser.gallery.click, _confirm_bulk_removal, browser.query)


def _render_dialog(pending: Confirmation | None) -> str:
    return (
        render_confirmation(pending.question, pending.button_label, pending.note) if pending else ""
    )


def _apply_confirmation(pending: Confirmation | None) -> tuple[None, gr.Column]:
    if pending:
        pending.callback()
    return None, gr.Column(visible=False)


def _get_field_values(open_work: OpenWork) -> list[str]:
    return [getattr(open_work.work, field) for field in EDITABLE_FIELDS]


def _save_record(open_work: OpenWork, *values: str) -> tuple[OpenWork, str]:
    name, work = open_work.collection, open_work.work
    submitted = zip(EDITABLE_FIELDS, values, strict=True)
    changes = {field: value for field, value in submitted if value != getattr(work, field)}
    work = correct_work(name, work.id, **changes)
    gr.Info("The record is saved.", duration=3)
    return OpenWork(name, work), render_work_details(name, work)


def _confirm_work_removal(open_work: OpenWork) -> Confirmation:
    name, work = open_work.collection, open_work.work
    question = f"Remove “{get_work_title(work)}” from {name}?"
    return Confirmation(question, "Remove the work", lambda: remove_works(name, [work.id]))


def _confirm_bulk_removal(query: BrowseQuery, event: gr.EventData) -> Confirmation | None:
    if get_click_action(event) != "remove" or query.description:
        return None
    ids = find_matching_ids(open_collection(query.collection), query.artist, query.words)
    works = format_count(len(ids), "work")
    question = f"Remove the {works} listed from {query.collection}?"
    return Confirmation(question, f"Remove {works}", lambda: remove_works(query.collection, ids))
