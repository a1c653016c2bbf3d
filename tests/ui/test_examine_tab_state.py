"""The Examine tab releases each image, and reads its file again when a row is opened."""

import shutil

import gradio as gr
import pytest

from artsim.pipeline.examination import examine
from artsim.ui.context import TabContext
from artsim.ui.examine.actions import handle_table_click
from artsim.ui.examine.downloads import export_report
from artsim.ui.examine.tab_state import ExamineTabState


def test_handlers_show_error_message_if_examined_file_changed(starter, tmp_path):
    path = shutil.copy(starter / "albrecht-durer_lion.jpg", tmp_path / "query.jpg")
    state = ExamineTabState()
    state.start_request([str(path)])
    state.store_result(0, examine(path))
    context = TabContext(is_owner=False, page=None, tabs=None, tab=None, inboxes={})
    open_row = context.catch_user_errors(handle_table_click)
    click = gr.EventData(None, {"action": "row:0"})
    assert "query.jpg" in open_row(state, click)[1]

    shutil.copy(starter / "mary-cassatt_summertime.jpg", path)

    expected = r"query\.jpg has changed since it was examined"
    with pytest.raises(gr.Error, match=expected):
        open_row(state, click)
    with pytest.raises(gr.Error, match=expected):
        context.catch_user_errors(export_report)(state, "", "", "")
