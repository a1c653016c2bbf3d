"""The controls of the Train tab that list and switch the active models."""

import json

import gradio as gr
from markupsafe import Markup

from artsim.jobs.job import Job
from artsim.jobs.training import INDEXING_JOB_KIND, discard_run, switch_model
from artsim.pipeline.activation import list_active_models
from artsim.training.runs import list_runs
from artsim.ui.components import create_panel, get_click_action
from artsim.ui.context import TabContext
from artsim.ui.html import render_button, render_section, render_table
from artsim.ui.jobs import JobPanel
from artsim.ui.listeners import QUIET, UNQUEUED, Update

DELETE_WARNING = "Delete this run, with its model and results? An active model stays active."

_ROLE_LABELS = {
    "pairs": "Compare",
    "artist": "Examine: neighbours and manner",
    "source": "Examine: source",
    "origin": "Examine: origin",
    "canvas": "Examine: finding the canvas",
}


def build_model_controls(context: TabContext, runs: JobPanel) -> None:
    models = create_panel(elem_id="active-models")
    with gr.Row(visible=False, elem_classes="align-end") as row:
        run = gr.Dropdown(label="Finished run", interactive=True, allow_custom_value=True, scale=3)
        activate_button = gr.Button("Make it the active model")
        delete_button = gr.Button("Delete it")
    indexing = JobPanel(context, INDEXING_JOB_KIND, label="Indexing")

    refresh_arguments = context.catch_user_errors(_refresh_controls), None, [models, row, run]
    gr.on([context.tab.select, runs.inactive_ids.change], *refresh_arguments, **QUIET)
    activated = indexing.bind_job_starter(activate_button.click, _activate_selected_run, run)
    activated.then(_render_active_models, None, models, **QUIET)
    restored = context.bind_handler(models.click, _restore_clicked_role)
    indexing.refresh_after(restored).then(_render_active_models, None, models, **QUIET)
    confirm_script = f"(name) => confirm({json.dumps(DELETE_WARNING)}) ? name : null"
    delete_run = context.catch_user_errors(_delete_selected_run)
    deleted = delete_button.click(delete_run, run, js=confirm_script, **UNQUEUED)
    runs.refresh_after(deleted).then(*refresh_arguments, **QUIET)


def _refresh_controls() -> tuple[Markup, Update, Update]:
    names = [run.name for run in list_runs() if run.finished]
    run_update = gr.update(choices=names, value=next(iter(names), None))
    return _render_active_models(), gr.update(visible=bool(names)), run_update


def _activate_selected_run(name: str) -> Job | None:
    return switch_model(run=name)[1]


def _restore_clicked_role(event: gr.EventData) -> None:
    switch_model(restore=get_click_action(event))


def _delete_selected_run(name: str | None) -> None:
    if name:  # None if the user canceled the confirmation
        discard_run(name)


def _render_active_models() -> Markup:
    rows = [
        (_ROLE_LABELS[role], name, render_button("Restore the shipped one", role))
        if name
        else (_ROLE_LABELS[role], "The shipped model", None)
        for role, name in list_active_models().items()
    ]
    return render_section("Active models", render_table(["Used by", "Model", ""], rows))
