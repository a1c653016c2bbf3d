"""The owner's list of duplicates and versions, in which one click settles a pair."""

import gradio as gr
from markupsafe import Markup

from artsim.collection.editing import list_distinct_pairs, mark_distinct_works
from artsim.collection.labels import format_pixel_size, get_file_name
from artsim.collection.starter import open_collection
from artsim.collection.store import Collection
from artsim.collection.trash import RETENTION_DAYS, remove_works
from artsim.jobs import collections as collection_jobs
from artsim.jobs.job import Job
from artsim.report.messages import format_percent
from artsim.runtime.formatting import format_count
from artsim.ui.collections.browser import CollectionBrowser
from artsim.ui.collections.view import BrowseQuery, format_action, parse_action
from artsim.ui.components import create_panel
from artsim.ui.html import (
    join_markup,
    render_button,
    render_lead,
    render_note,
    render_tag,
    render_work_card,
)
from artsim.ui.jobs import JobPanel

_MAX_LISTED_PAIRS = 30
_KIND_LABELS = {"duplicate": "The same picture twice", "version": "Two versions of one work"}


def build_duplicate_list(browser: CollectionBrowser, jobs: JobPanel, button: gr.Button) -> None:
    panel = create_panel(elem_id="duplicates")
    jobs.bind_job_starter(button.click, _start_duplicate_search, [browser.query])
    browser.bind_panel(panel, _render_duplicates)
    browser.bind_work_cards(panel)
    browser.bind_panel_actions(panel, _settle_pair)


def _start_duplicate_search(query: BrowseQuery) -> Job:
    name = query.collection
    return collection_jobs.start_collection_job("duplicates", f"Find duplicates in {name}", name)


def _settle_pair(query: BrowseQuery, event: gr.EventData) -> BrowseQuery | None:
    match parse_action(event):
        case "remove", name, [work_id]:
            remove_works(name, [work_id])
            gr.Info(
                f"The work is removed. It can be restored for {RETENTION_DAYS} days.", duration=5
            )
        case "keep", name, [first_id, second_id]:
            mark_distinct_works(name, first_id, second_id)
        case _:
            return None
    return query


def _render_duplicates(query: BrowseQuery) -> str:
    """Render the pairs of the latest search that have not been settled since."""
    collection = open_collection(query.collection)
    if not (latest := collection_jobs.find_latest_result("duplicates", collection)):
        return ""
    existing_ids, distinct_pairs = set(collection.list_ids()), list_distinct_pairs(collection)
    pairs = [
        pair
        for pair in latest["pairs"]
        if existing_ids.issuperset(pair[:2]) and frozenset(pair[:2]) not in distinct_pairs
    ]
    items = (_render_pair(collection, *pair) for pair in pairs[:_MAX_LISTED_PAIRS])
    hint = render_note("Settle some to see the others.") if len(pairs) > _MAX_LISTED_PAIRS else None
    summary = (
        f"{format_count(len(pairs), 'pair')} of duplicates or versions left from the last search."
    )
    return join_markup([render_lead(summary), render_tag("div.pairs", *items), hint])


def _render_pair(
    collection: Collection, first_id: int, second_id: int, kind: str, confidence: float
) -> Markup:
    works = collection.get_works([first_id, second_id])
    cards = (
        render_work_card(
            work,
            collection.read_preview(work.id),
            format_pixel_size(work) or "Size not recorded",
            f"No. {work.id}, {get_file_name(work.file)}",
            action=f"work:{work.id}",
        )
        for work in works
    )
    buttons = (
        render_button(
            "Remove this one",
            format_action("remove", collection.name, work.id),
            data_danger="",
            aria_label=f"Remove this one, no. {work.id}",
        )
        for work in works
    )
    keep_button = render_button(
        "Keep both", format_action("keep", collection.name, first_id, second_id)
    )
    heading = render_note(f"{_KIND_LABELS[kind]} ({format_percent(confidence)})")
    return render_tag("div.pair", render_tag("div.buttons", heading, keep_button), *cards, *buttons)
