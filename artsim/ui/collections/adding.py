"""The owner's controls that add works. Each starts a background job."""

import json
from functools import partial
from pathlib import Path

import gradio as gr

from artsim.collection.importers.files import MAX_ZIP_GIGABYTES
from artsim.collection.management import create_collection
from artsim.collection.report import format_stop_message
from artsim.collection.starter import STARTER_NAME
from artsim.jobs import collections as collection_jobs
from artsim.jobs.collections import AddSources
from artsim.jobs.job import Job, JobStatus
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import unquote_path
from artsim.ui.collections.browser import CollectionBrowser
from artsim.ui.collections.review import ReviewPanel
from artsim.ui.collections.view import BrowseQuery
from artsim.ui.components import create_panel
from artsim.ui.context import TabContext
from artsim.ui.html import (
    join_markup,
    render_button,
    render_details,
    render_lead,
    render_note,
    render_table,
    render_tag,
)
from artsim.ui.jobs import JobPanel, render_skipped_files
from artsim.ui.listeners import UNQUEUED, Update
from artsim.ui.uploads import get_upload_directory

_CONTEMPORARIES_COLLECTION = "Van Gogh and contemporaries"
_DEFAULT_COLLECTION = "My collection"
_PATH_LABEL = "Path of a folder, zip or catalogue"
_LIMIT_LABEL = "At most so many works"
_SERVICE_CHOICES = [("Wikidata", "wikidata"), ("IIIF", "iiif"), ("Hugging Face", "huggingface")]
_SERVICE_FIELDS = {  # service: (the job argument that the text box sets, its label, a placeholder)
    "wikidata": ("artist", "Artist's name or Wikidata id", "Berthe Morisot"),
    "iiif": ("url", "Address of a IIIF manifest or collection", "https://…/manifest.json"),
    "huggingface": ("dataset", "Hugging Face data set", "huggan/wikiart"),
}
_AWAIT_UPLOADS_SCRIPT = (
    "async (_, ...values) => [await artsimUploads.waitForUploads(), ...values.slice(0, 3)]"
)
_MAX_LISTED_NOTES = 500
_MAX_EXPANDED_NOTES = 5


def build_import_controls(
    context: TabContext, browser: CollectionBrowser
) -> tuple[JobPanel, gr.Textbox]:
    """Return the job panel, and the field that names the collection to add to."""
    with gr.Row(elem_id="contemporaries"):
        text = "Add Van Gogh and his contemporaries"
        van_gogh_button = gr.Button(text, variant="primary", size="md", scale=0, min_width=340)
        hint = "His paintings and the best known of ten others, from Wikimedia Commons."
        create_panel(render_note(hint))
    with gr.Accordion("Add works", open=False):
        with gr.Row():
            name = gr.Textbox(
                _DEFAULT_COLLECTION, label="Add to collection", info="A new name creates one."
            )
            artist = gr.Textbox(label="Painted by", info="Optional: where no catalogue says.")
        _create_dropzone(context)
        uploads_json = gr.Textbox(visible=False)
        with gr.Row():
            upload_button = gr.Button("Add these files", variant="primary", scale=2)
            create_button = gr.Button("Create an empty collection")
        with gr.Accordion("From a folder on the workbench's computer", open=False):
            path = gr.Textbox(label=_PATH_LABEL, info="Nothing is uploaded.")
            path_button = gr.Button("Add from this path")
        with gr.Accordion("From an open collection", open=False):
            with gr.Row():
                service = gr.Radio(_SERVICE_CHOICES, value="wikidata", label="Service")
                identifier = _create_identifier_field("wikidata")
                limit = gr.Textbox(label=_LIMIT_LABEL, placeholder="All")
            artist_filter = gr.Textbox(label="Only this artist's works", visible=False)
            fetch_button = gr.Button("Fetch")
        review = ReviewPanel(browser, name, artist)
    jobs = JobPanel(context, collection_jobs.JOB_KIND, _render_job_details)

    fetch_inputs = [name, service, identifier, limit, artist, artist_filter]
    listen_after_uploads = partial(upload_button.click, js=_AWAIT_UPLOADS_SCRIPT)
    review.bind_sources(listen_after_uploads, stage_uploaded_files, uploads_json)
    review.bind_sources(path_button.click, _resolve_path, path)
    review.bind_jobs(jobs)
    jobs.bind_job_starter(fetch_button.click, _fetch_from_service, fetch_inputs)
    jobs.bind_job_starter(van_gogh_button.click, _fetch_contemporaries, [])
    service.input(_show_service_fields, service, [identifier, artist_filter], **UNQUEUED)
    browser.collection.input(_suggest_collection, browser.collection, name, **UNQUEUED)
    browser.bind_query_change(create_button.click, _create_empty_collection, [name])
    job_ended = jobs.inactive_ids.change
    browser.bind_query_change(job_ended, _select_job_collection, [browser.query, jobs.selector])
    return jobs, name


def _create_dropzone(context: TabContext) -> None:
    """`gr.File` flattens directories and sanitizes file names, which catalogs need unchanged."""
    max_gigabytes = context.limits.max_upload_megabytes / 1000
    limits = (
        f"Up to {max_gigabytes:,.0f} GB a file and {MAX_ZIP_GIGABYTES} GB "
        "in a zip. A catalogue on its own corrects the works that are there already."
    )
    hint = "Drop pictures, a folder, a zip, a catalogue (CSV, xlsx or XML) or an .artsim export."
    content = render_tag(
        "div.dropzone",
        render_tag("p", hint),
        render_tag(
            "div.buttons",
            render_button("Choose files", None, data_choose="chosen-files"),
            render_button("Choose a folder", None, data_choose="chosen-folder"),
            render_button("Clear", None, data_clear=""),
        ),
        render_tag("input", type="file", multiple="", hidden="", id="chosen-files"),
        render_tag("input", type="file", webkitdirectory="", hidden="", id="chosen-folder"),
        render_tag("p", role="status"),
        render_note(limits),
    )
    script = "artsimUploads.attachDropzone(element, upload)"
    gr.HTML(content, js_on_load=script, apply_default_css=False, elem_id="collection-files")


def _create_identifier_field(service: str) -> gr.Textbox:
    _, label, placeholder = _SERVICE_FIELDS[service]
    return gr.Textbox("", label=label, placeholder=placeholder)


def _show_service_fields(service: str) -> tuple[gr.Textbox, gr.Textbox]:
    return _create_identifier_field(service), gr.Textbox(visible=service == "huggingface")


def _suggest_collection(selected: str) -> str | Update:
    return gr.skip() if selected == STARTER_NAME else selected


def _create_empty_collection(name: str) -> BrowseQuery:
    create_collection(name)
    return BrowseQuery(name)


def _select_job_collection(query: BrowseQuery, job_id: str | None) -> BrowseQuery:
    """Switch to the selected job's collection, if that job has ended."""
    job = Job(job_id) if job_id else None
    name = job.arguments.get("name") if job and not job.status().active else None
    return BrowseQuery(name) if name and name != query.collection else query


def stage_uploaded_files(uploads_json: str) -> AddSources:
    """Stage `uploads_json`, a list of [the client's relative path, the server's path]."""
    try:
        uploads = [(str(client), Path(path).resolve()) for client, path in json.loads(uploads_json)]
    except (ValueError, TypeError) as error:
        raise ArtsimError("The upload did not arrive. Choose the files again.") from error
    upload_directory = get_upload_directory()
    if not all(path.is_relative_to(upload_directory) and path.is_file() for _, path in uploads):
        raise ArtsimError("The upload has expired. Choose the files again.")
    return collection_jobs.stage_uploads(uploads)


def _resolve_path(path: str) -> AddSources:
    path = unquote_path(path)
    source = Path(path).expanduser().absolute()
    if not path or not source.exists():
        raise ArtsimError(f'"{_PATH_LABEL}" must be an existing path, got {path!r}.')
    return AddSources(source.name, [str(source)])


def _fetch_from_service(
    name: str, service: str, identifier: str, limit: str, artist: str, artist_filter: str
) -> Job:
    argument, label, _ = _SERVICE_FIELDS[service]
    identifier, limit = identifier.strip(), limit.strip()
    if not identifier:
        raise ArtsimError(f'"{label}" must not be empty.')
    if limit and not limit.isdecimal():
        raise ArtsimError(f'"{_LIMIT_LABEL}" must be a whole number or empty, got {limit!r}.')
    request = {
        "artist": artist_filter if service == "huggingface" else artist,
        argument: identifier,
    }
    title = f"Fetch {identifier[:80]} into {name}"
    return collection_jobs.start_collection_job(
        "fetch", title, name, service=service, limit=int(limit) if limit else None, **request
    )


def _fetch_contemporaries() -> Job:
    title = "Fetch Van Gogh and his contemporaries"
    return collection_jobs.start_collection_job(
        "fetch", title, _CONTEMPORARIES_COLLECTION, service="contemporaries"
    )


def _render_job_details(job: Job, status: JobStatus) -> str:
    if not status.result:
        is_unfinished_add = (
            status.done and not status.active and job.target.endswith((":add", ":fetch"))
        )
        message = format_stop_message(status.done, status.total, status.message)
        return render_note(message) if is_unfinished_add else ""
    notes = [(note["file"], note["message"]) for note in status.result.get("notes", [])]
    table = render_table(["File", "Note"], notes[:_MAX_LISTED_NOTES])
    suffix = f" (the first {_MAX_LISTED_NOTES})" if len(notes) > _MAX_LISTED_NOTES else ""
    if len(notes) > _MAX_EXPANDED_NOTES:
        table = render_details(f"Notes on {len(notes):,} files{suffix}", table)
    lead = render_lead(status.result["sentence"])
    return join_markup([lead, render_skipped_files(job, status), table if notes else None])
