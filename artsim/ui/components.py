"""Gradio components that several tabs use."""

from collections.abc import Sequence
from typing import Literal

import gradio as gr
from gradio.events import Dependency

from artsim.images.formats import SUFFIXES
from artsim.ui.listeners import PRIVATE

_CLICK_SCRIPT = """element.addEventListener('click', (event) => {
    const target = event.target.closest('[data-action]');
    if (target) trigger('click', {action: target.dataset.action});
});"""


def create_panel(
    value: str = "",
    *,
    elem_id: str | None = None,
    elem_classes: str | None = None,
    min_height: int | None = None,
    min_width: int | None = None,
) -> gr.HTML:
    """Create a container for markup. Its `click` event fires on elements with `data-action`."""
    return gr.HTML(
        value,
        js_on_load=_CLICK_SCRIPT,
        apply_default_css=False,
        elem_id=elem_id,
        elem_classes=elem_classes,
        min_height=min_height,
        min_width=min_width,
    )


def get_click_action(event: gr.EventData) -> str:
    """Return the `data-action` of a panel's clicked element. It is untrusted browser input."""
    return str(getattr(event, "action", ""))


def create_image_upload(
    label: str,
    *,
    extra_suffixes: Sequence[str] = (),
    file_count: Literal["single", "multiple"] = "single",
    elem_id: str | None = None,
    scale: int | None = None,
) -> gr.File:
    """Use `gr.File`, since `gr.Image` re-encodes the upload, changing its metadata and SHA-256."""
    return gr.File(
        label=label,
        file_types=[*SUFFIXES, *extra_suffixes],
        file_count=file_count,
        height=170,
        scale=scale,
        elem_id=elem_id,
        elem_classes="upload",
    )


def clear_upload_after(event: Dependency, upload: gr.File) -> None:
    event.then(None, None, upload, js="() => null", **PRIVATE)


def create_dataset_field(value: str = "") -> gr.Textbox:
    hint = "A folder or CSV file on the workbench's computer, or a published data set's name"
    return gr.Textbox(value, label="Data set", placeholder=hint, max_lines=1, scale=2)


def create_split_field() -> gr.Radio:
    return gr.Radio([("Test", "test"), ("Validation", "val")], value="test", label="Report on")
