"""The form that starts a run. Each recipe's controls are generated from its settings model."""

from typing import get_args

import gradio as gr
from gradio.components import Component
from pydantic.fields import FieldInfo

from artsim.datasets.example import EXAMPLE
from artsim.datasets.reading import DataSelection
from artsim.datasets.splits import GIVEN, PAPER_SPLITS
from artsim.jobs.job import Job
from artsim.jobs.training import MAX_PROCESS_COUNT, start_training
from artsim.pipeline.recipes import get_recipe, list_recipe_names
from artsim.ui.components import create_dataset_field, create_panel, create_split_field
from artsim.ui.html import render_note
from artsim.ui.listeners import UNQUEUED, FormValues, Update

_DEFAULT_RECIPE = "siamese"
_EXAMPLE_ITERATIONS = "10"  # replaces the default `iterations`, which needs a GPU
_FIELD_WIDTH = 250  # pixels


class TrainingForm:
    def __init__(self) -> None:
        recipes = {name: get_recipe(name) for name in list_recipe_names()}
        titles = sorted((recipe.title, name) for name, recipe in recipes.items())
        with gr.Row():
            self.recipe = gr.Dropdown(
                titles, value=_DEFAULT_RECIPE, label="Recipe", filterable=False
            )
            self.dataset = create_dataset_field()
        summary = create_panel(render_note(recipes[_DEFAULT_RECIPE].summary))
        self.recipe_fields: dict[str, dict[str, Component]] = {}  # by recipe, then by setting
        rows: dict[str, gr.Row] = {}
        with gr.Accordion("Settings", open=False):
            with gr.Row():
                self.run_name = gr.Textbox(label="Run name", placeholder="The recipe and the time")
                splits = [("The data's own, if any", GIVEN), *((s, s) for s in PAPER_SPLITS)]
                self.split = gr.Dropdown(splits, value=GIVEN, label="Split", filterable=False)
                self.evaluation_split = create_split_field()
            with gr.Row():
                self.subset = gr.Number(
                    0, label="Subset", info="Works to use; 0 is all", precision=0
                )
                self.seed = gr.Number(0, label="Seed", info="Fixes the result", precision=0)
                self.process_count = gr.Slider(
                    1, MAX_PROCESS_COUNT, 1, step=1, label="Processes", info="One a GPU"
                )
            for name, recipe in recipes.items():
                with gr.Row(visible=name == _DEFAULT_RECIPE) as rows[name]:
                    self.recipe_fields[name] = {
                        key: _create_field(key, field_info)
                        for key, field_info in recipe.settings.model_fields.items()
                    }
        self.inputs: set[Component] = {self.recipe, self.dataset, self.run_name, self.split}
        self.inputs |= {self.evaluation_split, self.subset, self.seed, self.process_count}
        self.inputs.update(*(fields.values() for fields in self.recipe_fields.values()))

        def show_recipe(selected: str) -> list[str | Update]:
            visibility = (gr.update(visible=name == selected) for name in rows)
            return [render_note(recipes[selected].summary), *visibility]

        self.recipe.change(show_recipe, self.recipe, [summary, *rows.values()], **UNQUEUED)

    def start_run(self, values: FormValues) -> Job:
        recipe = values[self.recipe]
        subset, seed = values[self.subset] or 0, values[self.seed] or 0
        return start_training(
            recipe,
            DataSelection(values[self.dataset] or "", values[self.split], subset, seed),
            name=(values[self.run_name] or "").strip(),
            settings={name: values[field] for name, field in self.recipe_fields[recipe].items()},
            on=values[self.evaluation_split],
            processes=int(values[self.process_count]),
        )

    def start_example_run(self, values: FormValues) -> Job:
        overrides: FormValues = {self.dataset: EXAMPLE}
        iterations = self.recipe_fields[values[self.recipe]].get("iterations")
        if iterations and values[iterations] == iterations.value:
            overrides[iterations] = _EXAMPLE_ITERATIONS
        return self.start_run(values | overrides)


def _create_field(name: str, field_info: FieldInfo) -> Component:
    label = name.replace("_", " ").capitalize()
    default, info = field_info.default, field_info.description
    if isinstance(default, bool):
        return gr.Checkbox(default, label=label, info=info, min_width=_FIELD_WIDTH)
    if choices := list(get_args(field_info.annotation)):
        return gr.Dropdown(
            choices, value=default, filterable=False, label=label, info=info, min_width=_FIELD_WIDTH
        )
    # Numbers use a text box too, so that scientific notation such as 3e-4 can be typed.
    return gr.Textbox(str(default), max_lines=1, label=label, info=info, min_width=_FIELD_WIDTH)
