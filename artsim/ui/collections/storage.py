"""The owner's panels for kept originals, corrupt collections and the trash."""

from collections.abc import Callable
from functools import partial

import gradio as gr
from markupsafe import Markup

from artsim.collection import originals, trash
from artsim.collection.labels import format_work_byline, get_work_title
from artsim.collection.layout import get_collection_directory
from artsim.collection.management import list_collections
from artsim.collection.recovery import repair_collection
from artsim.runtime.formatting import format_count
from artsim.ui.collections.browser import CollectionBrowser
from artsim.ui.collections.editing import Confirmation, bind_confirmation
from artsim.ui.collections.view import BrowseQuery, format_action, parse_action
from artsim.ui.components import create_panel
from artsim.ui.context import create_progress_callback
from artsim.ui.html import (
    join_markup,
    render_button,
    render_details,
    render_lead,
    render_note,
    render_table,
    render_tag,
)
from artsim.ui.listeners import Update

_MAX_LISTED_WORKS = 100
_PERMANENT_NOTE = "This cannot be undone."


def build_problem_list(browser: CollectionBrowser) -> gr.HTML:
    """Return the panel in which a repair's report is shown."""
    panel, report_panel = create_panel(elem_id="problems"), create_panel()
    browser.bind_panel(panel, _render_problems)
    bind = browser.context.bind_handler
    repaired = bind(
        panel.click, _repair_clicked_collection, None, report_panel, show_progress="minimal"
    )
    browser.bind_refresh(repaired.success)
    bind(browser.collection.input, str, None, report_panel)
    bind_confirmation(browser, panel.click, _confirm_action, None)
    return report_panel


def build_originals_panel(browser: CollectionBrowser) -> None:
    _build_panel(browser, "originals", _render_originals)


def build_trash_panel(browser: CollectionBrowser) -> None:
    with gr.Accordion("Restore what was deleted", open=False):
        _build_panel(browser, "trash", _render_trash)


def render_repair(name: str) -> Markup:
    report = repair_collection(name, create_progress_callback())
    rows = [[str(work.id), work.file, get_work_title(work)] for work in report.lost_works]
    table = render_table(["Work", "File", "Title"], rows[:_MAX_LISTED_WORKS])
    details = render_details("Works whose picture is lost", table) if rows else None
    return join_markup([render_lead(report.message), details])


def _build_panel(
    browser: CollectionBrowser, elem_id: str, render_panel: Callable[[BrowseQuery], str]
) -> None:
    panel = create_panel(elem_id=elem_id)
    browser.bind_panel(panel, render_panel)
    browser.bind_panel_actions(panel, _apply_action)
    bind_confirmation(browser, panel.click, _confirm_action, None)


def _apply_action(query: BrowseQuery, event: gr.EventData) -> BrowseQuery | None:
    match parse_action(event):
        case "keep-originals", _, [enabled]:
            originals.set_keep_originals(bool(enabled))
        case "restore-collection", deleted_id, _:
            return BrowseQuery(trash.restore_collection(deleted_id))
        case "restore-works", name, ids:
            trash.restore_works(name, ids or [d.work.id for d in trash.list_deleted_works(name)])
        case _:
            return None
    return query


def _confirm_action(event: gr.EventData) -> Confirmation | None:
    action, name, _ = parse_action(event)
    confirmations = {
        "delete-collection": Confirmation(
            f"Delete the collection {name}?",
            "Delete the collection",
            partial(trash.delete_collection, name),
        ),
        "delete-originals": Confirmation(
            f"Delete the original files that {name} keeps?",
            "Delete the files",
            partial(originals.delete_kept_originals, name),
            f"The works stay, each with its 512 pixel preview. {_PERMANENT_NOTE}",
        ),
        "purge-works": Confirmation(
            f"Delete the works that were removed from {name} for good?",
            "Delete for good",
            partial(trash.empty_trash, name),
            _PERMANENT_NOTE,
        ),
        "purge-collections": Confirmation(
            "Delete the collections listed for good?",
            "Delete for good",
            trash.empty_trash,
            _PERMANENT_NOTE,
        ),
    }
    return confirmations.get(action)


def _repair_clicked_collection(event: gr.EventData) -> Markup | Update:
    action, name, _ = parse_action(event)
    return render_repair(name) if action == "repair" else gr.skip()


def _render_problems(query: BrowseQuery) -> str:
    return join_markup(
        render_note(
            f"{info.problem} "
            if info.is_corrupt
            else f"{info.name} cannot be opened. {info.problem} ",
            render_button("Repair it", format_action("repair", info.name)) + " "
            if info.is_corrupt
            else None,
            render_button(
                "Delete it…", format_action("delete-collection", info.name), data_danger=""
            ),
            is_warning=True,
        )
        for info in list_collections()
        if info.problem
    )


def _render_originals(query: BrowseQuery) -> str:
    name, is_keeping = query.collection, originals.is_keeping_originals()
    megabytes = originals.measure_kept_megabytes(get_collection_directory(name))
    usage = (
        f"This one keeps {max(megabytes, 0.1):,.1f} MB." if megabytes else "This one keeps none."
    )
    verb = "keep the" if is_keeping else "no longer keep the"
    toggle_action = format_action("keep-originals", "", int(not is_keeping))
    return render_tag(
        "div.buttons",
        render_note(
            f"Collections {verb} original files of uploaded, zipped and fetched works. {usage}"
        ),
        render_button("Stop keeping them" if is_keeping else "Keep them again", toggle_action),
        render_button(
            "Delete these files…", format_action("delete-originals", name), data_danger=""
        )
        if megabytes
        else None,
    )


def _render_trash(query: BrowseQuery) -> str:
    parts = [*_render_deleted_works(query.collection), *_render_deleted_collections()]
    note = f"Removed works and deleted collections stay here for {trash.RETENTION_DAYS} days."
    return render_tag("div.review", *parts) if parts else render_note(f"Nothing is here. {note}")


def _render_deleted_works(name: str) -> list[Markup]:
    if not (items := trash.list_deleted_works(name)):
        return []
    rows = [
        [
            str(item.work.id),
            f"{get_work_title(item.work)} ({format_work_byline(item.work)})",
            item.restorable_until,
            render_button("Restore", format_action("restore-works", name, item.work.id)),
        ]
        for item in items[:_MAX_LISTED_WORKS]
    ]
    works = format_count(len(items), "work")
    buttons = (
        render_button(f"Restore all {works}", format_action("restore-works", name))
        if len(items) > 1
        else None,
        render_button(
            "Delete these works for good…", format_action("purge-works", name), data_danger=""
        ),
    )
    table = render_table(["No.", f"Removed from {name}", "Kept until", ""], rows)
    return [table, render_tag("div.buttons", *buttons)]


def _render_deleted_collections() -> list[Markup]:
    rows = [
        [
            item.name,
            f"{format_count(item.works, 'work')}, {item.megabytes:,.1f} MB",
            item.restorable_until,
            render_button("Restore", format_action("restore-collection", item.id)),
        ]
        for item in trash.list_deleted_collections()
    ]
    button = render_button(
        "Delete these collections for good…", format_action("purge-collections", ""), data_danger=""
    )
    table = render_table(["Deleted collection", "Size", "Kept until", ""], rows)
    return [table, render_tag("div.buttons", button)] if rows else []
