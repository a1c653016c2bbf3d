"""The owner's controls in Evaluate: any model on any data set, and one query's retrieval figure."""

import gradio as gr

from artsim.baselines.query_figure import plot_query_figure
from artsim.datasets.example import EXAMPLE
from artsim.datasets.protocol import ARTIST, IMITATION, OTHER
from artsim.jobs.job import Job
from artsim.jobs.training import EVALUATION_JOB_KIND, start_evaluation
from artsim.pipeline.evaluation import list_models
from artsim.pipeline.query_figure import query_figure
from artsim.pipeline.recipes import get_recipe
from artsim.runtime.errors import ArtsimError
from artsim.ui.components import (
    create_dataset_field,
    create_image_upload,
    create_panel,
    create_split_field,
)
from artsim.ui.context import TabContext, create_progress_callback
from artsim.ui.evaluate.view import render_query_figure
from artsim.ui.html import render_note
from artsim.ui.jobs import JobPanel
from artsim.ui.listeners import ENCODER_QUEUE, PRIVATE, QUIET, UNQUEUED, Update
from artsim.ui.uploads import create_scratch_directory

_CLASS_CHOICES = [("An imitation", IMITATION), ("The artist's own", ARTIST), ("Another's", OTHER)]


def build_custom_evaluation(context: TabContext) -> tuple[gr.State, JobPanel]:
    """Return the state that holds the id of this session's pending evaluation, and its panel."""
    pending_job = gr.State()
    with gr.Accordion("Evaluate a model on a data set", open=False):
        with gr.Row():
            model = _create_model_field(context, "siamese:")
            dataset, split = create_dataset_field(EXAMPLE), create_split_field()
        start_button = gr.Button("Start the evaluation", variant="primary")
        jobs = JobPanel(context, EVALUATION_JOB_KIND, label="Evaluation")

    started = jobs.bind_job_starter(start_button.click, _start_from_form, [model, dataset, split])
    started.then(lambda job_id: job_id, jobs.selector, pending_job, **UNQUEUED)
    gr.api(context.catch_user_errors(_start_from_api), api_name="evaluate")
    with gr.Accordion("See what one query retrieves", open=False):
        _build_query_controls(context)
    return pending_job, jobs


def _start_from_form(model: str, dataset: str, split: str) -> Job:
    recipe, run = _parse_model_choice(model)
    return start_evaluation(recipe, dataset or "", run=run, on=split)


def _start_from_api(recipe: str, data: str, run: str = "", on: str = "test") -> dict:
    """Evaluate in the background. `/results` then takes "job:" and the job's id."""
    return {"job": start_evaluation(recipe, data, run=run, on=on).id}


def _build_query_controls(context: TabContext) -> None:
    hint = "The second paper's figure. The data set's training pictures are the database."
    create_panel(render_note(hint))
    with gr.Row():
        model = _create_model_field(context, "artist:", "artist")
        dataset = create_dataset_field(EXAMPLE)
    with gr.Row():
        true_class = gr.Radio(_CLASS_CHOICES, value=IMITATION, label="The query is", scale=2)
        keep_imitations = gr.Checkbox(False, label="Keep the imitations in the database")
    with gr.Row(elem_classes="align-end"):
        upload = create_image_upload("Your own query", scale=2)
        next_button = gr.Button("Next test picture")
    query = gr.State()  # a path, or the index of a test image
    result_panel = create_panel(elem_id="query", min_height=48)
    figure_file = gr.File(label="Figure", visible=False, interactive=False)

    next_button.click(lambda last: last + 1 if isinstance(last, int) else 0, query, query, **QUIET)
    upload.upload(lambda path: (str(path), None), upload, [query, upload], **QUIET)
    gr.on(
        [query.change, model.input, dataset.submit, true_class.input, keep_imitations.input],
        context.catch_user_errors(_run_query),
        [query, model, dataset, true_class, keep_imitations],
        [result_panel, figure_file],
        trigger_mode="always_last",
        **PRIVATE,
        **ENCODER_QUEUE,
    )


def _run_query(
    query: str | int | None, model: str, dataset: str, true_class: str, keep_imitations: bool
) -> tuple[str, Update] | Update:
    if query is None:
        return gr.skip()
    recipe, run = _parse_model_choice(model)
    result = query_figure(
        recipe,
        dataset or "",
        query,
        truth=true_class,
        imitations=keep_imitations,
        run=run,
        progress=create_progress_callback(),
    )
    path = create_scratch_directory() / "query.png"
    plot_query_figure(result).savefig(path, dpi=150)
    return render_query_figure(result), gr.update(value=str(path), visible=True)


def _create_model_field(context: TabContext, default: str, role: str | None = None) -> gr.Dropdown:
    """Create a dropdown whose values are "RECIPE:RUN". RUN is empty for a bundled model."""

    def list_choices() -> list[tuple[str, str]]:
        return [
            (f"Run {run}", f"{recipe}:{run}")
            if run
            else (f"Shipped. {get_recipe(recipe).title}", f"{recipe}:")
            for recipe, run in list_models(role)
        ]

    choices = list_choices()
    field = gr.Dropdown(choices, value=default, label="Model", allow_custom_value=True, scale=2)
    context.tab.select(lambda: gr.update(choices=list_choices()), None, field, **UNQUEUED)
    return field


def _parse_model_choice(model: str | None) -> tuple[str, str]:
    if not model or ":" not in model:
        raise ArtsimError(f'"Model" must be an entry of its list, got {model!r}.')
    recipe, _, run = model.partition(":")
    return recipe, run
