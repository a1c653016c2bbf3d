"""Types and option presets for Gradio's event listeners."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypedDict

from gradio.blocks import Block
from gradio.components import Component
from gradio.events import Dependency

Listener = Callable[..., Dependency]  # registers a handler: `button.click`, `event.then`
Handler = Callable[..., object]
Inputs = Block | Sequence[Block] | set[Component] | None
Outputs = Block | Sequence[Block] | None
Update = dict[str, object]  # from `gr.update` or `gr.skip`
Updates = dict[Block, object]  # a handler's return value that sets only some of its outputs
FormValues = dict[Component, Any]  # a handler's argument when `inputs` is a set; types vary by key

ProgressDisplay = Literal["full", "minimal", "hidden"]


class ListenerOptions(TypedDict, total=False):
    show_progress: ProgressDisplay
    show_progress_on: Component
    queue: bool
    trigger_mode: Literal["once", "multiple", "always_last"]
    concurrency_id: str
    concurrency_limit: int


class QueueOptions(TypedDict, total=False):
    concurrency_id: str
    concurrency_limit: int


class _PrivateOptions(TypedDict):
    api_visibility: Literal["private"]


class _QuietOptions(_PrivateOptions):
    show_progress: ProgressDisplay


class _UnqueuedOptions(_QuietOptions):
    queue: bool


# "private" hides an endpoint from the API description. It does not restrict access.
PRIVATE: _PrivateOptions = {"api_visibility": "private"}
QUIET: _QuietOptions = {**PRIVATE, "show_progress": "hidden"}
# A `gr.State` that an unqueued handler sets fires no `change` event.
UNQUEUED: _UnqueuedOptions = {**QUIET, "queue": False}

# The handlers that run the encoders share one queue, since they compete for the same cores. The
# limit leaves room for an ordinary image while one large scan decodes and another waits for memory.
ENCODER_QUEUE: QueueOptions = {"concurrency_id": "encoders", "concurrency_limit": 3}
# Generation has its own queue, so that an examination never waits for it.
GENERATOR_QUEUE: QueueOptions = {"concurrency_id": "generators", "concurrency_limit": 1}
