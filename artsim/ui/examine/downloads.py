"""The PDF, CSV and JSON downloads of the Examine tab."""

from collections.abc import Callable, Iterable
from datetime import date
from pathlib import Path

import gradio as gr
from gradio.components import Component

from artsim.report.exports import write_csv, write_json
from artsim.report.messages import Result
from artsim.ui.context import TabContext, create_progress_callback
from artsim.ui.examine.tab_state import ExamineTabState, require_uploads
from artsim.ui.listeners import PRIVATE, UNQUEUED, Handler
from artsim.ui.uploads import create_scratch_directory

_SAVE_SCRIPT = "(file) => { if (file) artsim.saveFile(file.url, file.orig_name); }"


def build_download_controls(context: TabContext, tab_state: gr.State) -> gr.Column:
    with gr.Column(visible=False, elem_id="downloads") as column:
        with gr.Row():
            pdf_button = gr.Button("Download the report (PDF)", variant="primary", scale=2)
            csv_button, json_button = gr.Button("Table (CSV)"), gr.Button("Data (JSON)")
        with gr.Accordion("Examiner, case number and notes for the report", open=False):
            with gr.Row():
                examiner = gr.Textbox(label="Examiner", max_length=200)
                case = gr.Textbox(label="Case number", max_length=200)
            notes = gr.Textbox(label="Notes", lines=3, max_length=10_000)
        file = gr.File(label="Latest download", visible=False, interactive=False)

    bindings: list[tuple[gr.Button, Handler, list[Component]]] = [
        (pdf_button, export_report, [tab_state, examiner, case, notes]),
        (csv_button, lambda state: _export_results(state, "csv", write_csv), [tab_state]),
        (json_button, lambda state: _export_results(state, "json", write_json), [tab_state]),
    ]
    for button, handler, inputs in bindings:
        cleared = button.click(lambda: gr.File(None, visible=True), None, file, **UNQUEUED)
        exported = cleared.then(context.catch_user_errors(handler), inputs, file, **PRIVATE)
        exported.success(None, file, js=_SAVE_SCRIPT, **PRIVATE)
    return column


def export_report(state: ExamineTabState, examiner: str, case: str, notes: str) -> gr.File:
    from artsim.report.writer import write_report  # deferred, since the PDF library loads slowly

    def write_pdf(results: Iterable[Result], path: Path) -> None:
        require_uploads(results)
        progress = create_progress_callback()
        write_report(results, path, examiner=examiner, case=case, notes=notes, progress=progress)

    return _export_results(state, "pdf", write_pdf)


def _export_results(
    state: ExamineTabState, suffix: str, write_file: Callable[[Iterable[Result], Path], None]
) -> gr.File:
    path = create_scratch_directory() / f"artsim-report-{date.today()}.{suffix}"
    write_file(state.list_results(), path)
    return gr.File(str(path))
