"""The Generate tab: variants and plain edits of an image, and data sets for the owner."""

import gradio as gr

import artsim.generation.zerogpu  # noqa: F401 (ZeroGPU needs its GPU function registered at startup)
from artsim.collection.management import list_collection_names
from artsim.generation.hardware import has_gpu
from artsim.runtime.errors import ArtsimError
from artsim.ui.components import (
    clear_upload_after,
    create_image_upload,
    create_panel,
    get_click_action,
)
from artsim.ui.context import TabContext
from artsim.ui.examples import Example
from artsim.ui.generate.actions import (
    GenerateActions,
    GenerateTabState,
    clear_generated_prompt,
    list_style_choices,
    select_image,
)
from artsim.ui.generate.dataset import build_dataset_controls
from artsim.ui.generate.endpoint import add_generate_endpoint
from artsim.ui.generate.form import GenerationForm
from artsim.ui.html import render_card, render_card_grid, render_note
from artsim.ui.listeners import (
    ENCODER_QUEUE,
    GENERATOR_QUEUE,
    PRIVATE,
    UNQUEUED,
    Listener,
    ListenerOptions,
    Update,
)

_EXAMPLES = (
    Example("Summertime", "starter/mary-cassatt_summertime.jpg"),
    Example("The Harvesters", "starter/pieter-bruegel-the-elder_the-harvesters.jpg"),
    Example("Mona Lisa", "starter/leonardo-da-vinci_mona-lisa.jpg"),
)
_COST_FIELDS = ("engine", "strength", "steps", "count", "side", "describe")
_PROMPT_FIELDS = ("level", "strategy", "caption")  # a generated prompt depends on these
_SCROLL_SCRIPT = "() => document.getElementById('variants').scrollIntoView({block: 'nearest'})"


def build_tab(context: TabContext) -> None:
    tab_state, is_initialized = gr.State(GenerateTabState()), gr.State(False)
    form = GenerationForm(context)
    with gr.Row():
        with gr.Column():
            upload = create_image_upload("A painting to transform", elem_id="generate-upload")
            cards = [render_card(e.jpeg, e.name, action=e.name, max_size=240) for e in _EXAMPLES]
            hint = render_note("Or try an example:")
            examples = create_panel(hint + render_card_grid(cards, "small"))
            original = create_panel(elem_id="generate-original")
        with gr.Column():
            form.build_main_controls()
            notice = create_panel(elem_id="generate-notice")
            with gr.Row():
                start_button = gr.Button("Generate", variant="primary", elem_id="generate-start")
                edit_button = gr.Button("Apply the edit", variant="primary", visible=False)
                stop_button = gr.Button("Stop", visible=False, elem_id="generate-stop")
            progress_panel = create_panel(elem_id="generate-progress")
    form.build_settings_controls()
    variants = create_panel(elem_id="variants")
    files = gr.File(label="Download", file_count="multiple", interactive=False, visible=False)

    actions, bind = GenerateActions(context, form, tab_state), context.bind_handler
    fields, inputs = form.fields, {tab_state, *form.inputs}
    caption, prompt, style = fields["caption"], fields["prompt"], fields["style"]
    collection, engine = fields["collection"], fields["engine"]

    uploaded = bind(upload.upload, select_image, [tab_state, upload], [original, caption, prompt])
    clear_upload_after(uploaded, upload)
    bind(examples.click, _select_example, tab_state, [original, caption, prompt])
    tab_outputs = [is_initialized, collection, engine, style]
    bind(context.tab.select, _refresh_tab, [is_initialized, collection], tab_outputs)
    bind(collection.input, list_style_choices, collection, style)
    triggers: list[Listener] = [fields[name].change for name in _COST_FIELDS]
    triggers += [*(field.blur for field in form.model_fields), context.tab.select]
    gr.on(triggers, actions.render_notice, inputs, notice, trigger_mode="always_last", **UNQUEUED)

    buttons, outputs = [start_button, edit_button, stop_button], [variants, files]
    options: ListenerOptions = {"show_progress": "full", **GENERATOR_QUEUE}
    engine.change(_show_engine_buttons, engine, buttons, **UNQUEUED)
    started = start_button.click(
        _show_stop_button, tab_state, [start_button, stop_button], **UNQUEUED
    )
    generate_options: ListenerOptions = {**options, "show_progress_on": progress_panel}
    generated = bind(started.then, actions.generate_variants, inputs, outputs, **generate_options)
    generated.then(_show_engine_buttons, engine, buttons, **UNQUEUED)
    generated.success(actions.render_notice, inputs, notice, **UNQUEUED)
    stop_button.click(_request_stop, tab_state, **UNQUEUED)
    edited = bind(edit_button.click, actions.apply_edit, inputs, outputs, **ENCODER_QUEUE)
    for event in (generated, edited):
        event.success(None, js=_SCROLL_SCRIPT, **PRIVATE)
    bind(form.caption_button.click, actions.generate_caption, inputs, caption, **options)
    bind(form.prompt_button.click, actions.generate_prompt, inputs, prompt, **options)
    triggers = [fields[name].input for name in _PROMPT_FIELDS]
    gr.on(triggers, clear_generated_prompt, [tab_state, prompt], prompt, **UNQUEUED)
    bind(variants.click, actions.send_variant, tab_state, [context.tabs, *context.inboxes.values()])
    if context.is_owner:
        build_dataset_controls(context, form)
    add_generate_endpoint(context)


def _select_example(state: GenerateTabState, event: gr.EventData) -> tuple[str, str, str]:
    examples, name = {example.name: example for example in _EXAMPLES}, get_click_action(event)
    if name not in examples:
        raise ArtsimError(f"The example must be one of {', '.join(examples)}, got {name!r}.")
    return select_image(state, str(examples[name].write_file()))


def _refresh_tab(
    is_initialized: bool, collection: str
) -> tuple[bool, Update, str | Update, Update]:
    """Refresh the collections. On the first call, also set the engine and list the styles."""
    collections = gr.update(choices=list_collection_names())
    if is_initialized:
        return True, collections, gr.skip(), gr.skip()
    return True, collections, "sdxl" if has_gpu() else gr.skip(), list_style_choices(collection)


def _show_engine_buttons(engine: str) -> list[Update]:
    """Return updates for the Generate, Apply and Stop buttons."""
    return [gr.update(visible=visible) for visible in (engine != "edit", engine == "edit", False)]


def _show_stop_button(state: GenerateTabState) -> tuple[Update, Update]:
    state.is_stop_requested = False
    return gr.update(visible=False), gr.update(visible=True)


def _request_stop(state: GenerateTabState) -> None:
    state.is_stop_requested = True
