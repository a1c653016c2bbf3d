"""The checks that every event of a page passes, whichever tab or endpoint it comes from."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import gradio as gr
from gradio.blocks import Block, BlockFunction
from gradio.state_holder import SessionState
from gradio_client.utils import is_file_obj, traverse

from artsim.collection.publishing import is_published_database
from artsim.collection.visibility import restrict_collections
from artsim.ui.limits import get_limits
from artsim.ui.uploads import get_upload_directory


class GuardedBlocks(gr.Blocks):
    """Validates each event's inputs, and hides unpublished collections from visitors' handlers."""

    def __init__(self, is_owner: bool) -> None:
        super().__init__(title="artsim", analytics_enabled=False, fill_width=True)
        self._is_owner = is_owner

    async def call_function(self, *args: Any, **kwargs: Any) -> object:
        # Gradio copies the context to the handler's thread, for each step of a generator too.
        with nullcontext() if self._is_owner else restrict_collections(is_published_database):
            return await super().call_function(*args, **kwargs)

    async def preprocess_data(
        self,
        block_fn: BlockFunction,
        inputs: list[object],
        state: SessionState | None,
        explicit_call: bool = False,
    ) -> list[object]:
        # A raw HTTP request may omit the optional parameters that follow its files.
        omitted = block_fn.inputs[len(inputs) :]
        inputs = [*inputs, *(getattr(block, "value", None) for block in omitted)]
        for index, block in enumerate(block_fn.inputs):
            # The browser sends None for a text box in an accordion that was never expanded.
            if isinstance(block, gr.Textbox) and inputs[index] is None:
                inputs[index] = ""
            self._validate_length(block, inputs[index])
        traverse(inputs, _validate_upload, is_file_obj)
        return await super().preprocess_data(block_fn, inputs, state, explicit_call)

    def _validate_length(self, block: Block, value: object) -> None:
        """Gradio leaves `max_length` to the browser, and converts any JSON value with `str`."""
        default = get_limits(self._is_owner).max_text_length
        max_length = getattr(block, "max_length", None) or default
        if block.stateful or isinstance(block, gr.File) or not max_length:
            return
        if (length := len(str(value))) > max_length:
            label = getattr(block, "label", None) or "A value"
            message = f"{label} may have up to {max_length:,} characters, got {length:,}."
            raise gr.Error(message, print_exception=False)


def _validate_upload(file: Mapping[str, str]) -> None:
    """Gradio would download a URL."""
    if not file["path"].startswith(str(get_upload_directory())):  # Gradio itself rejects ".."
        message = "Upload the file itself. Server paths and URLs are not accepted as file inputs."
        raise gr.Error(message, print_exception=False)
