"""The controls of the Generate tab, and the conversion of their values to settings."""

from typing import Literal, TypedDict, TypeVar, get_args

import gradio as gr
from gradio.components import Component

from artsim.collection.starter import STARTER_NAME
from artsim.generation.settings import (
    DEFAULT_CAPTIONER,
    DEFAULT_DIFFUSION_MODEL,
    DEFAULT_STEPS,
    DEFAULT_STRENGTHS,
    IMAGE_SIZES,
    MAX_GUIDANCE,
    MAX_STEPS,
    Engine,
    GenerationSettings,
)
from artsim.generation.strategies import Level, list_strategies
from artsim.images.padding import Padding
from artsim.images.transforms import Crop
from artsim.ui.context import TabContext
from artsim.ui.generate.limits import MAX_VISITOR_STEPS
from artsim.ui.listeners import UNQUEUED, FormValues, Update, Updates

Field = gr.Checkbox | gr.Dropdown | gr.Number | gr.Radio | gr.Slider | gr.Textbox
_Layout = gr.Accordion | gr.Column | gr.Row
_BlockT = TypeVar("_BlockT", bound=Field | _Layout)

AUTOMATIC_CHOICE = ("Let artsim choose", "")
_DEFAULT_ENGINE = "restyle"
_ENGINE_CHOICES = [("Restyle", "restyle"), ("SDXL", "sdxl"), ("Plain edit", "edit")]
_ENGINE_DESCRIPTIONS = {
    "restyle": "Repaints it in another work's manner, by neural style transfer.",
    "sdxl": "A diffusion model transforms it from a prompt.",
    "edit": "What an image editor does. No generator is involved.",
}
_CROP_EDGES = ("left", "top", "right", "bottom")
_SHARED_SETTINGS = ("level", "strength", "steps", "seed", "describe", "captioner")
_SDXL_SETTINGS = ("side", "padding", "caption", "strategy", "prompt", "guidance")
_SETTINGS_BY_ENGINE = {  # fields of `GenerationSettings`
    "restyle": (*_SHARED_SETTINGS, "style"),
    "sdxl": (*_SHARED_SETTINGS, *_SDXL_SETTINGS, "model", "prompt_model"),
}


class EditOptions(TypedDict):
    """Keyword arguments of `edit_picture`."""

    turn: float
    mirror: bool
    hue: float
    crop: Crop


class GenerationForm:
    def __init__(self, context: TabContext) -> None:
        self._context = context
        self.fields: dict[str, Field] = {}
        self.model_fields: list[gr.Textbox] = []  # the model names; empty for visitors
        self._engines_by_block: dict[Field | _Layout, tuple[str, ...]] = {}

    @property
    def inputs(self) -> set[Component]:
        return set(self.fields.values())

    def build_main_controls(self) -> None:
        fields, restrict = self.fields, self._restrict_to_engines
        info = _ENGINE_DESCRIPTIONS[_DEFAULT_ENGINE]
        fields["engine"] = gr.Radio(
            _ENGINE_CHOICES, value=_DEFAULT_ENGINE, label="Engine", info=info
        )
        levels = [(level.title(), level) for level in get_args(Level)]
        level = gr.Radio(levels, value="moderate", label="Level")
        fields["level"] = restrict(level, "restyle", "sdxl")
        # Both dropdowns allow custom values, since their choices are set when the tab opens.
        with restrict(gr.Row(), "restyle"):
            fields["collection"] = gr.Dropdown(
                [STARTER_NAME], label="Collection of styles", allow_custom_value=True
            )
            fields["style"] = gr.Dropdown(
                [AUTOMATIC_CHOICE],
                value="",
                label="In the manner of",
                scale=2,
                allow_custom_value=True,
            )
        with restrict(gr.Column(), "sdxl"):
            hint = "Type what it shows, or leave this to BLIP-2"
            fields["caption"] = gr.Textbox(label="Caption", placeholder=hint)
            strategies = _list_strategy_choices("moderate")
            fields["strategy"] = gr.Dropdown(strategies, value="", label="Strategy")
            hint = "Type your own, or leave it to be written from the caption and the strategy"
            fields["prompt"] = gr.Textbox(label="Prompt", placeholder=hint, lines=2)
            with gr.Row():
                self.caption_button = gr.Button("Write the caption", size="md")
                self.prompt_button = gr.Button("Write the prompt", size="md")
        with restrict(gr.Column(), "edit"):
            with gr.Row():
                fields["turn"] = gr.Slider(-180, 180, 0, step=1, label="Turn clockwise (°)")
                fields["hue"] = gr.Slider(-180, 180, 0, step=1, label="Recolour (° of hue)")
            fields["mirror"] = gr.Checkbox(label="Mirror")
            with gr.Row():
                for edge in _CROP_EDGES:
                    fields[edge] = gr.Number(0, label=f"Crop {edge} (%)", min_width=100)

    def build_settings_controls(self) -> None:
        fields, restrict = self.fields, self._restrict_to_engines
        max_steps = MAX_STEPS if self._context.is_owner else MAX_VISITOR_STEPS
        max_count = self._context.limits.max_variant_count
        with restrict(gr.Accordion("Settings", open=False), "restyle", "sdxl"):
            with gr.Row():
                strength = DEFAULT_STRENGTHS["moderate"]
                fields["strength"] = gr.Slider(0.05, 1, strength, step=0.05, label="Strength")
                fields["steps"] = gr.Slider(
                    1, max_steps, DEFAULT_STEPS["restyle"], step=1, label="Steps"
                )
                fields["seed"] = gr.Number(0, precision=0, label="Seed")
                fields["count"] = gr.Slider(1, max_count, 1, step=1, label="Variants")
            with restrict(gr.Row(), "sdxl"):
                fields["guidance"] = gr.Slider(0, MAX_GUIDANCE, 7.5, step=0.5, label="Guidance")
                fields["side"] = gr.Radio(IMAGE_SIZES, value=IMAGE_SIZES[0], label="Side in pixels")
                fields["padding"] = gr.Dropdown(get_args(Padding), label="Padding")
            fields["describe"] = gr.Checkbox(label="Write captions with BLIP-2")
            if self._context.is_owner:
                with gr.Row():
                    info = "A name on Hugging Face, or a folder"
                    model = restrict(
                        gr.Textbox(DEFAULT_DIFFUSION_MODEL, label="Image model", info=info), "sdxl"
                    )
                    captioner = gr.Textbox(DEFAULT_CAPTIONER, label="Caption model", info=info)
                    info = "A chat model; templates if left empty"
                    prompt_model = restrict(gr.Textbox(label="Prompt model", info=info), "sdxl")
                fields.update(model=model, captioner=captioner, prompt_model=prompt_model)
                self.model_fields = [model, captioner, prompt_model]
        self._bind_handlers()

    def parse_settings(self, values: FormValues, **overrides: object) -> GenerationSettings:
        """Return the selected engine's settings, ignoring the other engine's controls."""
        by_name = {name: values[field] for name, field in self.fields.items()}
        by_name.update(overrides)
        names = [name for name in _SETTINGS_BY_ENGINE.get(by_name["engine"], ()) if name in by_name]
        for name in names:
            if isinstance(by_name[name], str):
                by_name[name] = by_name[name].strip()
        arguments = {name: by_name[name] for name in names if by_name[name] not in (None, "")}
        style = arguments.get("style", "")
        if style.startswith("#") and style[1:].isdecimal():  # a work id, from the dropdown
            arguments["style"] = int(style[1:20])
        return GenerationSettings(engine=by_name["engine"], **arguments)

    def parse_edit_options(self, values: FormValues) -> EditOptions:
        turn, mirror, hue = (values[self.fields[name]] for name in ("turn", "mirror", "hue"))
        left, top, right, bottom = ((values[self.fields[edge]] or 0) / 100 for edge in _CROP_EDGES)
        crop = (left, top, 1 - right, 1 - bottom)
        return {"turn": turn, "mirror": mirror, "hue": hue, "crop": crop}

    def _restrict_to_engines(self, block: _BlockT, *engines: str) -> _BlockT:
        """Make `block` visible only while one of `engines` is selected."""
        block.visible = _DEFAULT_ENGINE in engines
        self._engines_by_block[block] = engines
        return block

    def _bind_handlers(self) -> None:
        names = ("engine", "steps", "describe", "level", "strength", "strategy")
        engine, steps, describe, level, strength, strategy = (self.fields[name] for name in names)

        def apply_engine(selected: Engine | Literal["edit"]) -> Updates:
            updates: Updates = {
                block: gr.update(visible=selected in engines)
                for block, engines in self._engines_by_block.items()
            }
            updates[steps] = gr.skip() if selected == "edit" else DEFAULT_STEPS[selected]
            updates[describe] = selected == "sdxl"
            updates[engine] = gr.update(info=_ENGINE_DESCRIPTIONS[selected])
            return updates

        def apply_level(selected: Level) -> tuple[float, Update]:
            choices = _list_strategy_choices(selected)
            return DEFAULT_STRENGTHS[selected], gr.update(choices=choices, value="")

        outputs = [*self._engines_by_block, engine, steps, describe]
        engine.change(apply_engine, engine, outputs, **UNQUEUED)
        level.change(apply_level, level, [strength, strategy], **UNQUEUED)


def _list_strategy_choices(level: Level) -> list[tuple[str, str]]:
    return [AUTOMATIC_CHOICE, *((name.title(), name) for name in list_strategies(level))]
