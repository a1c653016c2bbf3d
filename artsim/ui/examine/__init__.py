"""The Examine tab: the findings for one image or a batch, and their report."""

from collections.abc import Iterable, Iterator

import gradio as gr
from markupsafe import Markup

from artsim.collection.artists import DEFAULT_ARTIST
from artsim.collection.starter import STARTER_NAME
from artsim.pipeline.batch import BatchInput, collect_inputs
from artsim.pipeline.context import Ranking
from artsim.pipeline.examination import examine
from artsim.report.exports import serialize_without_paths
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import Document, PathLike
from artsim.ui.components import (
    clear_upload_after,
    create_image_upload,
    create_panel,
    get_click_action,
)
from artsim.ui.context import TabContext, TabMessage
from artsim.ui.endpoints import UploadPath, add_endpoint
from artsim.ui.examine import actions
from artsim.ui.examine.downloads import build_download_controls
from artsim.ui.examine.settings import SettingValues, build_settings_controls, parse_options
from artsim.ui.examine.tab_state import ExamineTabState
from artsim.ui.examples import EXAMINE_EXAMPLES
from artsim.ui.html import (
    render_button,
    render_card,
    render_card_grid,
    render_note,
    render_revealed_tag,
    render_tag,
)
from artsim.ui.listeners import ENCODER_QUEUE, PRIVATE, ListenerOptions, Update
from artsim.ui.uploads import create_scratch_directory

# The single and the batch request id, the batch table, the findings and the download controls.
_StartOutputs = tuple[str | Update, str | Update, str, str, gr.Column]


def build_tab(context: TabContext) -> None:
    tab_state = gr.State(ExamineTabState())
    # A new request id starts the examination. Batches have their own queue, to block no other user.
    single_request, batch_request = gr.State(""), gr.State("")
    max_batch_size = context.limits.max_batch_size
    with gr.Row():
        label = f"A suspect picture, up to {max_batch_size:,} at once, or a PDF"
        upload = create_image_upload(
            label, extra_suffixes=[".pdf"], file_count="multiple", elem_id="suspects"
        )
        examples = create_panel(_render_examples(), min_width=320)
    settings = build_settings_controls(context)
    table = create_panel(elem_id="batch")
    findings = create_panel(elem_id="findings")
    downloads = build_download_controls(context, tab_state)
    dialog = create_panel(elem_id="dialog")

    def submit_paths(state: ExamineTabState, paths: Iterable[PathLike] | None) -> _StartOutputs:
        queries = collect_inputs(paths or [], create_scratch_directory(), max_batch_size)
        return _start_request(state, queries)

    def submit_example(state: ExamineTabState, event: gr.EventData) -> _StartOutputs:
        selected = [e for e in EXAMINE_EXAMPLES if get_click_action(event) in (e.name, "all")]
        return submit_paths(state, [example.write_file() for example in selected])

    def submit_message(state: ExamineTabState, message: TabMessage) -> _StartOutputs:
        return submit_paths(state, message.paths)

    def resubmit_queries(state: ExamineTabState) -> _StartOutputs:
        return _start_request(state, state.queries)

    def examine_batch(state: ExamineTabState, *values: *SettingValues) -> Iterator[object]:
        yield from actions.examine_batch(context.is_owner, state, *values)

    bind, inbox = context.bind_handler, context.inboxes["examine"]
    outputs = [single_request, batch_request, table, findings, downloads]
    clear_upload_after(bind(upload.upload, submit_paths, [tab_state, upload], outputs), upload)
    bind(examples.click, submit_example, tab_state, outputs)
    bind(settings.rerun_button.click, resubmit_queries, tab_state, outputs)
    bind(inbox.change, submit_message, [tab_state, inbox], outputs)

    inputs = [tab_state, *settings.inputs]
    options: ListenerOptions = {
        "show_progress": "minimal",
        "show_progress_on": findings,
        **ENCODER_QUEUE,
    }
    single_options: ListenerOptions = {**options, "trigger_mode": "multiple"}
    single = bind(
        single_request.change,
        actions.examine_image,
        inputs,
        [findings, downloads],
        **single_options,
    )
    single.failure(None, None, findings, js="() => ''", **PRIVATE)
    batch_options: ListenerOptions = {"concurrency_limit": 1, "trigger_mode": "multiple"}
    batch_outputs = [table, downloads]
    batch = bind(batch_request.change, examine_batch, inputs, batch_outputs, **batch_options)
    bind(batch.failure, actions.finish_batch, tab_state, batch_outputs, queue=False)
    bind(
        table.click,
        actions.handle_table_click,
        tab_state,
        [table, findings],
        trigger_mode="multiple",
    )
    bind(
        findings.click, actions.handle_findings_click, inputs, [findings, table, dialog], **options
    )
    add_endpoint(context, "examine", _examine_file, **ENCODER_QUEUE)


def _start_request(state: ExamineTabState, queries: list[BatchInput]) -> _StartOutputs:
    if not queries:
        raise ArtsimError("Drop in a picture first.")
    request_id = state.start_request(queries)
    progress_bar = render_tag("progress")
    status = render_revealed_tag("div.buttons.waiting", progress_bar, "Examining…", role="status")
    if len(queries) == 1:
        return request_id, gr.skip(), "", status, gr.Column(visible=False)
    return gr.skip(), request_id, status, "", gr.Column(visible=False)


def _render_examples() -> Markup:
    cards = [render_card(e.jpeg, e.name, action=e.name, max_size=240) for e in EXAMINE_EXAMPLES]
    hint = render_note("Or try an example, or ", render_button("all as a batch", "all"))
    return hint + render_card_grid(cards, "small")


def _examine_file(
    file: UploadPath,
    collection: str = STARTER_NAME,
    artist: str = DEFAULT_ARTIST,
    top_k: int = 6,
    neighbours: Ranking = "ours",
) -> Document:
    """The source, neighbours and origin of one picture."""
    if not file:
        raise ArtsimError("`file` must be an uploaded image, got none.")
    options = parse_options(collection, artist, top_k, neighbours)
    return serialize_without_paths(examine(file, **options))
