"""The Train tab: start a recipe, monitor its run, and select the active models."""

from functools import lru_cache

import gradio as gr
from markupsafe import Markup

from artsim.jobs.job import Job, JobStatus
from artsim.jobs.training import TRAINING_JOB_KIND, discard_run
from artsim.metrics.plots import plot_training_curves
from artsim.pipeline.evaluation import run_results
from artsim.runtime.errors import ArtsimError
from artsim.ui.context import TabContext
from artsim.ui.evaluate.view import render_results_table
from artsim.ui.html import join_markup, render_chart, render_note
from artsim.ui.jobs import JobPanel
from artsim.ui.train.endpoints import add_training_endpoints
from artsim.ui.train.form import TrainingForm
from artsim.ui.train.models import DELETE_WARNING, build_model_controls


def build_tab(context: TabContext) -> None:
    form = TrainingForm()
    with gr.Row():
        start_button = gr.Button("Start training", variant="primary", scale=0, min_width=180)
        example_button = gr.Button("Try it on a toy data set", scale=0, min_width=240)
    runs = JobPanel(
        context,
        TRAINING_JOB_KIND,
        _render_run_details,
        label="Run",
        delete_job=lambda job: discard_run(job.arguments["name"]),
        delete_warning=DELETE_WARNING,
    )
    runs.bind_job_starter(start_button.click, form.start_run, form.inputs)
    runs.bind_job_starter(example_button.click, form.start_example_run, form.inputs)
    build_model_controls(context, runs)
    add_training_endpoints(context)


def _render_run_details(job: Job, status: JobStatus) -> Markup | None:
    point_count = len(job.metrics())
    curves = _render_curves(job.id, point_count) if point_count else None
    if status.state != "finished":
        return curves
    try:
        tables = [render_results_table(t) for t in run_results(job.arguments["name"]).tables[:1]]
    except ArtsimError as error:
        return render_note(str(error), is_warning=True)
    hint = render_note("The Evaluate tab has this run's full results.")
    return join_markup([curves, *tables, hint])


@lru_cache(4)
def _render_curves(job_id: str, point_count: int) -> Markup:
    figure = plot_training_curves(Job(job_id).metrics()[:point_count])
    return render_chart(figure, "Loss and accuracy at each step")
