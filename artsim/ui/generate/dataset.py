"""The owner's controls in Generate, which turn a collection into a data set in a background job."""

from pathlib import Path

import gradio as gr
from gradio.components import Component
from markupsafe import Markup

from artsim.collection.management import list_collection_names
from artsim.collection.starter import STARTER_NAME, open_collection
from artsim.generation.costs import estimate_costs
from artsim.generation.engines import format_engine_label
from artsim.generation.filenames import slugify_text
from artsim.generation.settings import GenerationSettings
from artsim.jobs.generation import JOB_KIND, start_dataset
from artsim.jobs.job import Job, JobStatus
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import unquote_path
from artsim.runtime.home import get_home_directory
from artsim.ui.components import create_panel
from artsim.ui.context import TabContext
from artsim.ui.generate.form import GenerationForm
from artsim.ui.html import join_markup, render_facts, render_note
from artsim.ui.jobs import JobPanel, render_skipped_files
from artsim.ui.listeners import QUIET, FormValues, Listener

_LEVEL_CHOICES = [("Both", ""), ("Moderate", "moderate"), ("Radical", "radical")]
_PER_IMAGE_FIELDS = ("caption", "prompt", "strategy", "style")  # not applied to a data set
_INTRODUCTION = (
    "Every work gets a caption row, 768 and 1024 pixel versions and one variant, by "
    "the engine and settings above. The folder can be given to the Train tab as it is."
)


def build_dataset_controls(context: TabContext, form: GenerationForm) -> None:
    title = "Make a data set from a collection"
    with gr.Accordion(title, open=False, elem_id="dataset") as accordion:
        create_panel(render_note(_INTRODUCTION))
        with gr.Row():
            collection = gr.Dropdown([STARTER_NAME], label="Collection", allow_custom_value=True)
            level = gr.Radio(_LEVEL_CHOICES, value="", label="Levels")
            output_directory = gr.Textbox(label="Folder", placeholder="In artsim's own folder")
        notice = create_panel()
        start_button = gr.Button("Start the data set")
        jobs = JobPanel(context, JOB_KIND, _render_job_details)
    fields = form.fields
    inputs: set[Component] = {*form.inputs, collection, level, output_directory}

    def parse_settings(values: FormValues) -> GenerationSettings:
        if values[fields["engine"]] == "edit":
            raise ArtsimError('"Engine" must be Restyle or SDXL for a data set, got Plain edit.')
        # The form's strength applies only to the form's level. Other levels use their defaults.
        strength = values[fields["strength"]] if values[level] == values[fields["level"]] else None
        cleared = dict.fromkeys(_PER_IMAGE_FIELDS)
        return form.parse_settings(values, level=values[level], strength=strength, **cleared)

    def render_estimate(values: FormValues) -> Markup:
        try:
            settings, work_count = parse_settings(values), len(open_collection(values[collection]))
        except ArtsimError as error:
            return render_note(str(error), is_warning=True)
        cost = estimate_costs(settings, work_count)
        strengths = " and ".join(f"{settings.strength_at(level):g}" for level in settings.levels())
        plan = f"{work_count:,} works, by {format_engine_label(settings)}, at strength {strengths}."
        return render_note(" ".join([plan, *cost.messages]), is_warning=cost.needs_confirmation)

    def start_job(values: FormValues) -> Job:
        settings = parse_settings(values)
        parts = (values[collection], settings.chosen_engine, values[level], str(settings.seed))
        default_name = "-".join(slugify_text(part) for part in parts if part)
        default_directory = get_home_directory() / "datasets" / default_name
        directory = Path(unquote_path(values[output_directory]) or default_directory)
        return start_dataset(values[collection], directory, settings)

    context.tab.select(
        lambda: gr.update(choices=list_collection_names()), None, collection, **QUIET
    )
    triggers: list[Listener] = [accordion.expand, collection.change, level.change]
    triggers += [fields[name].change for name in ("engine", "steps", "describe")]
    gr.on(triggers, render_estimate, inputs, notice, trigger_mode="always_last", **QUIET)
    jobs.bind_job_starter(start_button.click, start_job, inputs)


def _render_job_details(job: Job, status: JobStatus) -> Markup:
    if not status.result:
        return render_facts([("Folder", job.arguments["out"])])
    return join_markup([render_note(status.result["sentence"]), render_skipped_files(job, status)])
