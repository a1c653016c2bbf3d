"""The step before an add: the owner checks how a catalog is read, or where an export goes."""

import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import gradio as gr

from artsim.collection.importers.catalog_preview import preview_catalog
from artsim.collection.importers.catalog_updates import apply_catalog
from artsim.collection.importing import is_corrupt, select_import_name
from artsim.collection.layout import get_collection_directory
from artsim.collection.management import list_collection_names
from artsim.collection.transfer import EXPORT_SUFFIX, read_exported_name
from artsim.jobs.collections import AddSources, delete_staged_uploads, start_add_job
from artsim.jobs.job import Job
from artsim.runtime.errors import ArtsimError
from artsim.ui.collections.browser import CollectionBrowser
from artsim.ui.collections.review_view import ExportTarget, Review, render_review
from artsim.ui.collections.view import BrowseQuery
from artsim.ui.components import get_click_action
from artsim.ui.html import render_revealed_tag
from artsim.ui.jobs import JobPanel
from artsim.ui.listeners import PRIVATE, Inputs, Listener, Updates


class ReviewPanel:
    """Sources without a catalog or an export need no review, so their job starts at once."""

    def __init__(self, browser: CollectionBrowser, name: gr.Textbox, artist: gr.Textbox) -> None:
        self._bind, self._name, self._artist = browser.context.bind_handler, name, artist
        self._panel = gr.HTML(
            js_on_load="artsimReview.attachPanel(element, trigger)",
            apply_default_css=False,
            elem_id="add-review",
        )
        self._review = gr.State()  # a `Review`, or None
        self._job_id = gr.State()  # of the last job that was started
        self._updated = gr.State()  # (collection, random id), after a catalog was applied
        self._used_uploads = gr.Textbox(visible="hidden")  # the last staging directory to be used
        self._outputs = [self._panel, self._review, self._job_id, self._updated, self._used_uploads]

        inputs = [self._review, artist]
        self._bind(
            self._panel.click,
            self._apply_action,
            inputs,
            self._outputs,
            show_progress="minimal",
            trigger_mode="multiple",
            concurrency_limit=1,
        )
        inputs = [self._review, name]
        self._bind(
            name.change, self._change_name, inputs, self._outputs, trigger_mode="always_last"
        )
        self._used_uploads.change(None, js="() => artsimUploads.clearUploads()", **PRIVATE)
        # The page also fires `change` for a state that is still None.
        browser.bind_query_change(
            self._updated.change,
            lambda query, updated: BrowseQuery(updated[0]) if updated else query,
            [browser.query, self._updated],
        )

    def bind_jobs(self, jobs: JobPanel) -> None:
        jobs.bind_job_starter(self._job_id.change, lambda id: id and Job(id), self._job_id)

    def bind_sources(
        self, listener: Listener, get_sources: Callable[[str], AddSources], field: gr.Textbox
    ) -> None:
        """When `listener` fires, review or add what `get_sources` returns for `field`'s text."""

        def open_review(text: str, name: str, artist: str, previous: Review | None) -> Updates:
            get_collection_directory(name)  # validates `name` before the files are staged
            sources = get_sources(text)
            try:
                review = _create_review(name.strip(), sources)
            except BaseException:
                delete_staged_uploads(sources.staged)
                raise
            if previous:
                delete_staged_uploads(previous.sources.staged)
            if review.export or review.preview.tables:
                anchor = render_revealed_tag("span")  # scrolls the panel into view
                return {self._review: review, self._panel: anchor + render_review(review)}
            return self._start_job(review, artist=artist)

        inputs: Inputs = [field, self._name, self._artist, self._review]
        self._bind(
            listener,
            open_review,
            inputs,
            self._outputs,
            show_progress="minimal",
            show_progress_on=self._name,
        )

    def _change_name(self, review: Review | None, name: str) -> Updates:
        if not review or not name.strip():
            return {self._panel: gr.skip()}
        return self._show_review(_set_target(review, name.strip()))

    def _apply_action(self, review: Review | None, artist: str, event: gr.EventData) -> Updates:
        action, _, argument = get_click_action(event).partition(":")
        if not review:
            return {self._panel: ""}
        if action == "column":
            target, _, header = argument.partition(":")
            # The column that had this target gives it up, unless several columns can share it.
            is_shared = target in ("file", "qualifier", "role", "keep", "ignore")
            columns = {h: t for h, t in review.columns.items() if is_shared or t != target}
            columns[header] = target
            preview = preview_catalog(review.sources.paths, columns=columns)
            return self._show_review(
                _set_target(replace(review, columns=columns, preview=preview), review.name)
            )
        if action == "compare":
            return self._show_review(_compare_records(review))
        if action == "import" and review.export:
            return self._start_job(replace(review, name=review.export.new_name))
        if action in ("add", "fetch"):
            options = {"columns": review.columns, "fetch_images": action == "fetch"}
            return self._start_job(review, artist=artist, **options)
        updates: Updates = {self._panel: "", self._review: None}
        if action == "apply":
            update = apply_catalog(review.name, review.sources.paths, columns=review.columns)
            updates |= {self._updated: (review.name, uuid.uuid4().hex)}
            review = replace(review, update=update, is_applied=True)
            if review.preview.image_count or review.preview.remote_count:  # they can still be added
                return updates | self._show_review(review)
            updates |= {
                self._panel: render_review(review),
                self._used_uploads: review.sources.staged,
            }
        delete_staged_uploads(review.sources.staged)
        return updates

    def _show_review(self, review: Review) -> Updates:
        return {self._review: review, self._panel: render_review(review)}

    def _start_job(self, review: Review, **options: object) -> Updates:
        job = start_add_job(review.name, review.sources, **options)
        used_uploads = review.sources.staged or gr.skip()
        return {
            self._panel: "",
            self._review: None,
            self._job_id: job.id,
            self._used_uploads: used_uploads,
        }


def _create_review(name: str, sources: AddSources) -> Review:
    paths, export = list(map(Path, sources.paths)), None
    if any(path.suffix.lower() == EXPORT_SUFFIX for path in paths):
        if len(paths) > 1:
            raise ArtsimError("Import an exported collection on its own, without other files.")
        exported_name = read_exported_name(paths.pop())
        new_name = select_import_name(exported_name)
        export = ExportTarget(exported_name, new_name, is_corrupt(new_name))
    return _set_target(Review(name, sources, preview_catalog(paths), export), name)


def _set_target(review: Review, name: str) -> Review:
    """A catalog without pictures can only correct records, so its changes are listed at once."""
    is_existing = name.casefold() in map(str.casefold, list_collection_names())
    review = replace(review, name=name, is_existing=is_existing, update=None, is_applied=False)
    preview = review.preview
    if is_existing and preview.tables and not preview.image_count:
        try:
            return _compare_records(review)
        except ArtsimError:
            if not preview.problems:  # else the panel shows the cause, with the columns to change
                raise
    return review


def _compare_records(review: Review) -> Review:
    update = apply_catalog(review.name, review.sources.paths, columns=review.columns, dry_run=True)
    return replace(review, update=update)
