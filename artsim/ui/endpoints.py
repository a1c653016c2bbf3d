"""Named endpoints, whose input components and defaults come from a function's signature."""

import inspect
from typing import NewType, Unpack, get_args, get_origin

import gradio as gr
from gradio.components import Component

from artsim.ui.context import TabContext
from artsim.ui.limits import MAX_TEXT_LENGTH
from artsim.ui.listeners import Handler, QueueOptions

UploadPath = NewType("UploadPath", str)  # the server's path of a file that the caller uploaded


def add_endpoint(
    context: TabContext, api_name: str, function: Handler, **queue_options: Unpack[QueueOptions]
) -> None:
    """Publish `function`, whose parameter names and docstring become part of the API.

    It returns a JSON value, or a tuple of a JSON value and the paths of files to download.
    """
    signature = inspect.signature(function)
    with gr.Column(visible=False):
        inputs = [_create_input(parameter) for parameter in signature.parameters.values()]
        outputs: list[Component] = [gr.JSON()]
        if get_origin(signature.return_annotation) is tuple:
            outputs.append(gr.File(file_count="multiple"))
        handler = context.catch_user_errors(function)
        gr.Button().click(handler, inputs, outputs, api_name=api_name, **queue_options)


def _create_input(parameter: inspect.Parameter) -> Component:
    types = {parameter.annotation, *get_args(parameter.annotation)}
    is_container = get_origin(parameter.annotation) in (list, dict)
    default = None if parameter.default is parameter.empty else parameter.default
    if UploadPath in types:
        return gr.File(file_count="multiple" if is_container else "single")
    if is_container:
        return gr.JSON()
    if types & {int, float}:
        return gr.Number(default, precision=0 if int in types else None)
    return gr.Textbox(default, label=parameter.name, max_length=MAX_TEXT_LENGTH)
