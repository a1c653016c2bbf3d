"""The state and the event handlers of the Generate tab."""

from dataclasses import dataclass, field
from pathlib import Path

import gradio as gr

from artsim.collection.browsing import browse_collection
from artsim.collection.labels import format_work_byline, get_work_title
from artsim.generation.costs import estimate_costs
from artsim.generation.variants import Variant, caption_picture, write_prompt
from artsim.images.loader import load_picture
from artsim.pipeline.variants import edit_picture, generate
from artsim.runtime.errors import ArtsimError, Cancelled
from artsim.runtime.progress import Progress
from artsim.ui.components import get_click_action
from artsim.ui.context import TabContext, TabMessage, create_progress_callback
from artsim.ui.generate.form import AUTOMATIC_CHOICE, GenerationForm
from artsim.ui.generate.limits import enforce_limits, limit_resources
from artsim.ui.generate.results import render_variants
from artsim.ui.html import render_card, render_card_grid, render_note
from artsim.ui.listeners import FormValues, Update, Updates
from artsim.ui.uploads import create_scratch_directory

_MAX_STYLE_CHOICES = 200  # the user selects any other work by typing words of its title


@dataclass
class GenerateTabState:
    """The per-session state of the Generate tab."""

    image_path: str = ""
    variants: list[Variant] = field(default_factory=list)
    generated_prompt: str = ""  # the last result of `write_prompt`
    is_stop_requested: bool = False

    def require_image_path(self) -> str:
        if not self.image_path:
            raise ArtsimError("Drop in a picture first, or click an example.")
        return self.image_path


def select_image(state: GenerateTabState, path: str) -> tuple[str, str, str]:
    """Return the image's card, and empty strings to clear the previous caption and prompt."""
    card = render_card(load_picture(path).image, Path(path).stem, max_size=None)
    state.image_path = path
    return render_card_grid([card], "large"), "", ""


def list_style_choices(collection: str) -> Update:
    works = browse_collection(collection, page_size=_MAX_STYLE_CHOICES).works
    choices = [(f"{get_work_title(w)} ({format_work_byline(w)})", f"#{w.id}") for w in works]
    return gr.update(choices=[AUTOMATIC_CHOICE, *choices], value="")


def clear_generated_prompt(state: GenerateTabState, prompt: str) -> str | Update:
    """Clear an unedited generated prompt, which would override the setting that just changed."""
    return "" if prompt == state.generated_prompt else gr.skip()


class GenerateActions:
    """The handlers that need the form or the context."""

    def __init__(self, context: TabContext, form: GenerationForm, tab_state: gr.State) -> None:
        self._context, self._form, self._tab_state = context, form, tab_state

    def render_notice(self, values: FormValues) -> str:
        """Render the cost estimate for the current settings, or the reason they are invalid."""
        if values[self._form.fields["engine"]] == "edit":
            return ""
        variant_count = values[self._form.fields["count"]]
        try:
            settings = self._form.parse_settings(values)
            enforce_limits(self._context, settings, variant_count)
        except ArtsimError as error:
            return render_note(self._context.format_user_error(error), is_warning=True)
        cost = estimate_costs(settings, variant_count)
        text = " ".join(cost.messages)
        return render_note(text, is_warning=cost.needs_confirmation) if text else ""

    def generate_caption(self, values: FormValues) -> str:
        settings = self._form.parse_settings(values, engine="sdxl")
        enforce_limits(self._context, settings)
        path = values[self._tab_state].require_image_path()
        return caption_picture(path, settings, create_progress_callback())

    def generate_prompt(self, values: FormValues) -> str:
        settings = self._form.parse_settings(values, engine="sdxl")
        enforce_limits(self._context, settings)
        if not settings.caption:
            raise ArtsimError('"Caption" is empty. Type one, or click "Write the caption" first.')
        values[self._tab_state].generated_prompt = prompt = write_prompt(settings)
        return prompt

    def generate_variants(self, values: FormValues) -> tuple[str, Update]:
        state, fields = values[self._tab_state], self._form.fields
        path, settings = state.require_image_path(), self._form.parse_settings(values)
        enforce_limits(self._context, settings, values[fields["count"]])
        output_directory = create_scratch_directory()
        try:
            with limit_resources(self._context):
                variants = generate(
                    path,
                    output_directory,
                    settings,
                    count=values[fields["count"]],
                    collection=values[fields["collection"]],
                    progress=_create_cancelable_progress(state),
                )
        except Cancelled:
            files = sorted(map(str, output_directory.glob("*.jpg")))
            return render_note("Stopped."), gr.update(value=files or None, visible=bool(files))
        return self._show_variants(state, variants)

    def apply_edit(self, values: FormValues) -> tuple[str, Update]:
        state, options = values[self._tab_state], self._form.parse_edit_options(values)
        variant = edit_picture(state.require_image_path(), create_scratch_directory(), **options)
        return self._show_variants(state, [variant])

    def send_variant(self, state: GenerateTabState, event: gr.EventData) -> Updates:
        """Open the clicked variant in Examine or Compare."""
        for index, variant in enumerate(state.variants):
            path, original_path = Path(variant.file), Path(variant.original)
            for tab, paths in {"examine": (path,), "compare": (path, original_path)}.items():
                if get_click_action(event) == f"{tab} {index}":
                    inbox = self._context.inboxes[tab]
                    return {self._context.tabs: gr.Tabs(selected=tab), inbox: TabMessage(paths)}
        raise ArtsimError("This result is no longer available. Generate it again.")

    def _show_variants(
        self, state: GenerateTabState, variants: list[Variant]
    ) -> tuple[str, Update]:
        def redact_paths(note: str) -> str:
            return self._context.format_user_error(ArtsimError(note))

        state.variants = variants
        files = [variant.file for variant in variants]
        return render_variants(variants, redact_paths), gr.update(value=files, visible=True)


def _create_cancelable_progress(state: GenerateTabState) -> Progress:
    show_progress = create_progress_callback()

    def report_progress(done: int, total: int, message: str) -> None:
        if state.is_stop_requested:
            raise Cancelled
        show_progress(done, total, message)

    return report_progress
