"""The owner's control that checks the AI detector on a collection of human art."""

import gradio as gr

from artsim.collection.starter import open_collection
from artsim.jobs import collections as collection_jobs
from artsim.jobs.job import Job
from artsim.ui.collections.browser import CollectionBrowser
from artsim.ui.collections.view import BrowseQuery, render_work_grid
from artsim.ui.components import create_panel
from artsim.ui.html import render_details, render_note
from artsim.ui.jobs import JobPanel

_MAX_LISTED_WORKS = 12
_HINT = (
    "If people made every work here, check the AI detector on them. Should it call any of them AI, "
    "its threshold is raised until it calls none, for all later examinations. To undo that, "
    "restore the shipped origin model in the Train tab."
)


def build_threshold_check(browser: CollectionBrowser, jobs: JobPanel) -> None:
    with gr.Row(elem_classes="align-end"):
        with gr.Column(scale=3):
            gr.HTML(render_note(_HINT))
        button = gr.Button("Check the AI detector on these works", size="sm")
    panel = create_panel(elem_id="threshold-check")
    jobs.bind_job_starter(button.click, _start_check, [browser.query])
    browser.bind_panel(panel, _render_latest_check)
    browser.bind_work_cards(panel)


def _start_check(query: BrowseQuery) -> Job:
    title = f"Check the AI detector on {query.collection}"
    return collection_jobs.start_collection_job("check_threshold", title, query.collection)


def _render_latest_check(query: BrowseQuery) -> str:
    collection = open_collection(query.collection)
    if not (result := collection_jobs.find_latest_result("check_threshold", collection)):
        return ""
    summary = f"At the last check: {result['sentence']}"
    if not (works := collection.get_works(result["positive_ids"][:_MAX_LISTED_WORKS])):
        return render_note(summary)
    hint = render_note("These scored highest. If one is generated after all, undo the check.")
    return render_details(summary, hint, render_work_grid(collection.name, works, "small"))
