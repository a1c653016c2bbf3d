"""The owner's controls for a whole collection: export, renaming, reindexing and deletion."""

import gradio as gr

from artsim.collection.editing import rename_artist
from artsim.collection.importers.catalog_updates import export_catalog
from artsim.collection.management import rename_collection
from artsim.collection.starter import is_starter, open_collection
from artsim.collection.transfer import export_collection, format_file_stem
from artsim.collection.trash import delete_collection
from artsim.jobs import collections as collection_jobs
from artsim.jobs.job import Job
from artsim.runtime.errors import ArtsimError
from artsim.runtime.formatting import format_count
from artsim.ui.collections import storage
from artsim.ui.collections.browser import CollectionBrowser
from artsim.ui.collections.duplicates import build_duplicate_list
from artsim.ui.collections.editing import Confirmation, bind_confirmation
from artsim.ui.collections.threshold_check import build_threshold_check
from artsim.ui.collections.view import BrowseQuery
from artsim.ui.context import TabContext, create_progress_callback
from artsim.ui.jobs import JobPanel
from artsim.ui.listeners import PRIVATE, Handler, Inputs
from artsim.ui.uploads import create_scratch_directory

_SAVE_SCRIPT = "(file) => { if (file) artsim.saveFile(file.url, file.orig_name); }"


def build_maintenance_controls(
    context: TabContext, browser: CollectionBrowser, jobs: JobPanel, target_name: gr.Textbox
) -> None:
    repair_report = storage.build_problem_list(browser)
    with gr.Accordion("Manage this collection", open=False):
        with gr.Row():
            duplicates_button = gr.Button("Find duplicates and versions", size="sm")
            reindex_button = gr.Button("Update for the current models", size="sm")
            repair_button = gr.Button("Check and repair", size="sm")
            delete_button = gr.Button("Delete the collection…", size="sm", variant="stop")
        with gr.Row(elem_classes="align-end"):
            catalog_button = gr.Button("Export the catalogue (CSV)", size="sm")
            export_button = gr.Button("Export as one file", size="sm")
            with_originals = gr.Checkbox(label="With its kept original files", container=False)
        with gr.Row(elem_classes="align-end"):
            collection_name = gr.Textbox(label="New name for the collection", scale=3)
            rename_button = gr.Button("Rename the collection", size="sm")
        with gr.Row(elem_classes="align-end"):
            hint = 'For all works of the artist chosen above, even "Not recorded".'
            artist_name = gr.Textbox(label="New name for the artist", info=hint, scale=3)
            artist_button = gr.Button("Rename the artist…", size="sm")
        storage.build_originals_panel(browser)
        build_threshold_check(browser, jobs)
        build_duplicate_list(browser, jobs, duplicates_button)
    storage.build_trash_panel(browser)
    # The browser saves each export at once. A link on the page would outlive the next change.
    export_file = gr.File(visible="hidden", interactive=False)

    def bind_download(button: gr.Button, handler: Handler, inputs: Inputs) -> None:
        exported = context.bind_handler(
            button.click,
            handler,
            inputs,
            export_file,
            show_progress="minimal",
            show_progress_on=browser.gallery,
        )
        exported.success(None, export_file, js=_SAVE_SCRIPT, **PRIVATE)

    bind_download(export_button, _export_collection, [browser.query, with_originals])
    bind_download(catalog_button, _export_catalog, browser.query)
    jobs.bind_job_starter(reindex_button.click, _start_reindexing, [browser.query])
    repaired = context.bind_handler(
        repair_button.click,
        lambda query: storage.render_repair(query.collection),
        browser.query,
        repair_report,
        show_progress="minimal",
    )
    browser.bind_refresh(repaired.success)
    renamed = browser.bind_query_change(
        rename_button.click, _rename_collection, [browser.query, collection_name]
    )
    # An add under the old name would create a new collection.
    context.bind_handler(
        renamed.success, lambda query: query.collection, browser.query, target_name
    )
    bind_confirmation(
        browser, artist_button.click, _confirm_artist_rename, [browser.query, artist_name]
    )
    bind_confirmation(browser, delete_button.click, _confirm_deletion, browser.query)


def _start_reindexing(query: BrowseQuery) -> Job:
    name = query.collection
    return collection_jobs.start_collection_job("reindex", f"Index {name}", name)


def _export_collection(query: BrowseQuery, include_originals: bool) -> str:
    directory, progress = create_scratch_directory(), create_progress_callback()
    return str(
        export_collection(
            query.collection, directory, progress, include_originals=include_originals
        )
    )


def _export_catalog(query: BrowseQuery) -> str:
    path = create_scratch_directory() / format_file_stem(query.collection)
    return str(export_catalog(query.collection, path))


def _rename_collection(query: BrowseQuery, new_name: str) -> BrowseQuery:
    rename_collection(query.collection, new_name)
    return BrowseQuery(new_name.strip())


def _confirm_artist_rename(query: BrowseQuery, new_name: str) -> Confirmation:
    name, old_name = query.collection, query.artist
    if old_name is None or not new_name.strip():
        raise ArtsimError('Select one "Artist" above, and fill in "New name for the artist".')
    works = format_count(len(open_collection(name).list_ids(old_name)), "work")
    old_label = old_name or "Not recorded"
    question = f"Record {new_name} as the artist of {works} now under “{old_label}”?"
    return Confirmation(
        question,
        "Change the records",
        lambda: rename_artist(name, old_name, new_name),
        "This cannot be undone.",
    )


def _confirm_deletion(query: BrowseQuery) -> Confirmation:
    name = query.collection
    works = format_count(len(open_collection(name)), "work")
    question = f"Delete the collection {name} and its {works}?"
    if is_starter(name):
        question = "Delete your changes to the starter collection? It returns as it was shipped."
    return Confirmation(question, "Delete the collection", lambda: delete_collection(name))
