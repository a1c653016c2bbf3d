"""The context that each `build_tab` receives, and the error handling of its event handlers."""

import contextvars
import functools
import html
import inspect
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack, cast

import gradio as gr
from gradio.events import Dependency

from artsim.runtime.errors import USER_ERRORS, ArtsimError, format_error
from artsim.runtime.home import get_bundled_directory, get_home_directory
from artsim.runtime.progress import Progress
from artsim.ui.limits import Limits, get_limits
from artsim.ui.listeners import QUIET, Handler, Inputs, Listener, ListenerOptions, Outputs
from artsim.ui.uploads import get_upload_directory


@dataclass(frozen=True)
class TabMessage:
    """Images sent to another tab: one for Examine, or the query and the reference for Compare."""

    paths: tuple[Path, ...]
    # Makes two messages with the same `paths` unequal, so that both fire a `change` event.
    message_id: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(frozen=True)
class TabContext:
    is_owner: bool
    page: gr.Blocks
    tabs: gr.Tabs
    tab: gr.Tab  # the tab being built
    inboxes: dict[str, gr.State]  # by tab name; each holds a `TabMessage`

    @property
    def limits(self) -> Limits:
        return get_limits(self.is_owner)

    def bind_handler(
        self,
        listener: Listener,
        handler: Handler,
        inputs: Inputs = None,
        outputs: Outputs = None,
        **options: Unpack[ListenerOptions],
    ) -> Dependency:
        """Register `handler` with `catch_user_errors`. `options` override the `QUIET` preset."""
        return listener(self.catch_user_errors(handler), inputs, outputs, **{**QUIET, **options})

    def catch_user_errors(self, handler: Handler) -> Handler:
        """Wrap a function or generator, so that the page shows its `USER_ERRORS` as messages."""

        @functools.wraps(handler)
        def call_function(*args: object, **kwargs: object) -> object:
            with self._convert_errors():
                return handler(*args, **kwargs)

        @functools.wraps(handler)
        def iterate_generator(*args: object, **kwargs: object) -> Iterator[object]:
            with self._convert_errors():
                yield from cast(Iterator[object], handler(*args, **kwargs))

        return iterate_generator if inspect.isgeneratorfunction(handler) else call_function

    def format_user_error(self, error: BaseException) -> str:
        """Return the message for one of `USER_ERRORS`. For a visitor, redact the server's paths."""
        if self.is_owner:
            return format_error(error)
        if not isinstance(error, ArtsimError):
            return "The server could not read or write its own files. Try again later."
        message = format_error(error)
        install_directory = get_bundled_directory("assets").parent
        for directory in (get_upload_directory(), get_home_directory(), install_directory):
            message = message.replace(str(directory), "…")
        return message

    @contextmanager
    def _convert_errors(self) -> Iterator[None]:
        try:
            yield
        except USER_ERRORS as error:
            # Gradio renders the message as HTML.
            message = html.escape(self.format_user_error(error), quote=False)
            raise gr.Error(message, duration=20, print_exception=False) from error


def create_progress_callback() -> Progress:
    """Return a callback that shows progress on the running handler's outputs, from any thread."""
    progress_bar, variables = gr.Progress(), contextvars.copy_context()

    def report_progress(done: int, total: int, message: str) -> None:
        variables.copy().run(progress_bar, done / total if total else 0, message)

    return report_progress
