"""The Evaluate tab. Visitors see only the stored results of the bundled models."""

import shutil
from dataclasses import asdict

import gradio as gr

from artsim.encoders.checkpoint import ROLES
from artsim.jobs.job import Job, list_jobs
from artsim.jobs.training import EVALUATION_JOB_KIND
from artsim.metrics.export import export_results
from artsim.metrics.overview import build_overview
from artsim.metrics.results import RESULTS_FILE_NAME, Results, load_results
from artsim.pipeline.evaluation import load_bundled_results, run_results
from artsim.runtime.errors import ArtsimError
from artsim.training.runs import list_runs
from artsim.ui.components import create_panel
from artsim.ui.context import TabContext
from artsim.ui.evaluate.custom_data import build_custom_evaluation
from artsim.ui.evaluate.view import render_results
from artsim.ui.html import render_note
from artsim.ui.listeners import PRIVATE, QUIET, Update
from artsim.ui.uploads import create_scratch_directory

_ALL_MODELS = "all"
_ALL_MODELS_CHOICE = ("All shipped models", _ALL_MODELS)
_INTRODUCTION = (
    "The shipped models, on test pictures that none of them learned from. The papers' own figures "
    "were measured on other data."
)


def build_tab(context: TabContext) -> None:
    with gr.Row(elem_classes="align-end"):
        selector = gr.Dropdown(
            [_ALL_MODELS_CHOICE],
            value=_ALL_MODELS,
            label="Results of",
            allow_custom_value=True,
            scale=3,
        )
        download_button = gr.Button("Download CSV and figures")
    archive = gr.File(label="Tables and figures", visible=False, interactive=False)
    custom_evaluation = build_custom_evaluation(context) if context.is_owner else None
    results_panel = create_panel(elem_id="results")

    def refresh_choices(selected: str) -> Update:
        choices = _list_choices(context.is_owner)
        is_valid = any(selected == value for _, value in choices)
        return gr.update(choices=choices, value=selected if is_valid else _ALL_MODELS)

    def show_results(selected: str) -> tuple[str, Update]:
        markup = render_results(_load_selected_results(selected, context.is_owner))
        if selected == _ALL_MODELS:
            markup = render_note(_INTRODUCTION) + markup
        return markup, gr.update(visible=False)

    def export_archive(selected: str) -> Update:
        directory = create_scratch_directory() / "artsim-results"
        export_results(_load_selected_results(selected, context.is_owner), directory)
        return gr.update(value=shutil.make_archive(str(directory), "zip", directory), visible=True)

    def get_results(model: str = _ALL_MODELS) -> dict:
        """Stored results: "all", a recipe's name, or for the owner "run:NAME" or "job:ID"."""
        return asdict(_load_selected_results(model, context.is_owner))

    def select_job(job_id: str | None, selected: str) -> tuple[Update, None]:
        return refresh_choices(f"job:{job_id}" if job_id else selected), None

    show_arguments = context.catch_user_errors(show_results), selector, [results_panel, archive]
    refreshed = context.bind_handler(context.tab.select, refresh_choices, selector, selector)
    refreshed.then(*show_arguments, **PRIVATE)
    selector.input(*show_arguments, trigger_mode="always_last", **PRIVATE)
    export = context.catch_user_errors(export_archive)
    download_button.click(export, selector, archive, show_progress_on=results_panel, **PRIVATE)
    gr.api(context.catch_user_errors(get_results), api_name="results")
    if custom_evaluation:
        pending_job, jobs = custom_evaluation
        inputs, outputs = [pending_job, selector], [selector, pending_job]
        job_selected = jobs.inactive_ids.change(select_job, inputs, outputs, **QUIET)
        job_selected.then(*show_arguments, **QUIET)


def _list_choices(is_owner: bool) -> list[tuple[str, str]]:
    bundled = [(f"Shipped. {r.about['title']}", name) for name, r in load_bundled_results().items()]
    choices = [_ALL_MODELS_CHOICE, *sorted(bundled)]
    if is_owner:
        choices += [(f"Run {run.name}", f"run:{run.name}") for run in list_runs() if run.finished]
        jobs = [
            job
            for job in list_jobs(EVALUATION_JOB_KIND)
            if (job.folder / RESULTS_FILE_NAME).exists()
        ]
        choices += [(job.title, f"job:{job.id}") for job in jobs]
    return choices


def _load_selected_results(selected: str, is_owner: bool) -> Results:
    kind, _, name = str(selected).partition(":")
    if is_owner and kind in ("run", "job"):
        return run_results(name) if kind == "run" else load_results(Job(name).folder)
    bundled = load_bundled_results()
    if selected == _ALL_MODELS:
        return build_overview(sorted(bundled.values(), key=lambda r: ROLES.index(r.about["role"])))
    if selected not in bundled:
        accepted = ", ".join([_ALL_MODELS, *bundled])
        raise ArtsimError(f'"Results of" (`model`) must be one of {accepted}, got {selected!r}.')
    return bundled[selected]
