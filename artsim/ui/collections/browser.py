"""The controls that select a collection, search it, and open one of its works."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import gradio as gr
from gradio.events import Dependency

from artsim.collection.artists import normalize_artist_name
from artsim.collection.browsing import MAX_QUERY_LENGTH, get_work, list_artists
from artsim.collection.layout import get_collection_directory
from artsim.collection.management import get_collection_sizes
from artsim.collection.records import Work
from artsim.collection.starter import STARTER_NAME, open_collection
from artsim.runtime.formatting import format_count
from artsim.ui.collections.view import (
    BrowseQuery,
    render_gallery,
    render_index_status,
    render_work_details,
)
from artsim.ui.components import create_panel, get_click_action
from artsim.ui.context import TabContext, create_progress_callback
from artsim.ui.html import render_button, render_note
from artsim.ui.listeners import UNQUEUED, Inputs, Listener, Update, Updates

_ALL_ARTISTS = "all"  # cannot collide with an artist, whose dropdown value starts with "by "
_EXAMPLE_DESCRIPTIONS = ("boats on the sea", "a café at night", "a portrait of a man")


@dataclass(frozen=True)
class OpenWork:
    """The work whose details are shown."""

    collection: str
    work: Work
    # Makes reopening a work fire `change`, which discards the form's unsaved edits.
    open_id: str = field(default_factory=lambda: uuid.uuid4().hex)


class CollectionBrowser:
    """Handlers set the `query` state, and the controls and the gallery are rendered from it."""

    def __init__(self, context: TabContext) -> None:
        self.context, self.query = context, gr.State(BrowseQuery())
        self._bind = context.bind_handler
        self.open_work = gr.State()  # an `OpenWork`, or None
        self._refresh_id = gr.State()  # changes whenever the set of works may have changed
        with gr.Row(elem_classes="align-end"):
            self.collection = gr.Dropdown([STARTER_NAME], label="Collection", filterable=False)
            self._artist = gr.Dropdown([("All artists", _ALL_ARTISTS)], label="Artist")
            self._text = gr.Textbox(label="Search", max_length=MAX_QUERY_LENGTH)
            self._mode = gr.Radio(["Title", "Description"], value="Title", label="Search by")
            search_button = gr.Button("Search", size="md", scale=0, min_width=100)
        buttons = [" " + render_button(text, text) for text in _EXAMPLE_DESCRIPTIONS]
        examples = create_panel(render_note("Try a description:", *buttons))
        index_status = create_panel()
        self.maintenance_column = gr.Column(visible=context.is_owner)
        with gr.Column(visible=False, elem_id="work") as self.work_column:
            self.work_panel = create_panel()
            self.editing_column = gr.Column(visible=context.is_owner)
            with gr.Row() as self.button_row:
                close_button = gr.Button("Close", size="md", scale=0)
        self.gallery = create_panel(elem_id="gallery", min_height=120)

        self.bind_panel(
            index_status, lambda query: render_index_status(query.collection, context.is_owner)
        )
        self.bind_refresh(context.tab.select)
        self.bind_query_change(self.collection.input, BrowseQuery, [self.collection])
        filters = [self.query, self._artist, self._text, self._mode]
        for listener in (
            self._artist.input,
            self._text.submit,
            search_button.click,
            self._mode.input,
        ):
            self.bind_query_change(listener, _apply_filters, filters, refresh_panels=False)
        self.bind_query_change(examples.click, _apply_example, [self.query], refresh_panels=False)
        self._bind(self.gallery.click, self._change_page, self.query, [self.query, self.gallery])
        self.bind_work_cards(self.gallery)
        close_button.click(lambda: gr.Column(visible=False), None, self.work_column, **UNQUEUED)
        inputs = [self.query, self.open_work]
        self._bind(self._refresh_id.change, _close_stale_work, inputs, self.work_column)

    def bind_query_change(
        self,
        listener: Listener,
        build_query: Callable[..., BrowseQuery],
        inputs: Inputs,
        refresh_panels: bool = True,
    ) -> Dependency:
        """When `listener` fires, render the query that `build_query` returns.

        With `refresh_panels`, also render the panels registered by `bind_panel`.
        """
        changed = self._bind(listener, build_query, inputs, self.query, trigger_mode="always_last")
        rendered = self._bind(
            changed.success,
            self._render_query,
            self.query,
            [self.query, self.collection, self._artist, self._text, self._mode, self.gallery],
            show_progress="minimal",
            show_progress_on=self.gallery,
        )
        if refresh_panels:
            self._bind(rendered.success, lambda: uuid.uuid4().hex, None, self._refresh_id)
        return changed

    def bind_refresh(self, listener: Listener, refresh_panels: bool = True) -> None:
        """When `listener` fires, render the current query again."""
        self.bind_query_change(listener, lambda query: query, [self.query], refresh_panels)

    def bind_panel(self, panel: gr.HTML, render_panel: Callable[[BrowseQuery], str]) -> None:
        """Render `panel` when the collection changes, without delaying the gallery."""
        listener = self._refresh_id.change
        self._bind(listener, render_panel, self.query, panel, trigger_mode="always_last")

    def bind_panel_actions(
        self,
        panel: gr.HTML,
        apply_action: Callable[[BrowseQuery, gr.EventData], BrowseQuery | None],
    ) -> None:
        """On a click in `panel`, call `apply_action`, and render the query that it returns."""
        result = gr.State()  # the query, and a random id that makes each result fire `change`

        def handle_click(
            query: BrowseQuery, event: gr.EventData
        ) -> tuple[BrowseQuery, str] | Update:
            new_query = apply_action(query, event)
            return (new_query, uuid.uuid4().hex) if new_query else gr.skip()

        self._bind(panel.click, handle_click, self.query, result, trigger_mode="multiple")
        self.bind_query_change(
            result.change, lambda query, value: value[0] if value else query, [self.query, result]
        )

    def bind_work_cards(self, panel: gr.HTML) -> None:
        """Open a work's details when its card in `panel` is clicked."""
        outputs = [self.open_work, self.work_panel, self.work_column]
        self._bind(panel.click, _open_clicked_work, self.query, outputs)

    def _render_query(self, query: BrowseQuery) -> Updates:
        sizes = get_collection_sizes()
        names_by_directory = {get_collection_directory(name): name for name in sizes}
        name = names_by_directory.get(get_collection_directory(query.collection))
        query = replace(query, collection=name) if name else BrowseQuery()
        progress = create_progress_callback()
        progress(0, 0, "Opening the collection")
        page, artists = query.load_page(progress), list_artists(query.collection)
        values = {normalize_artist_name(artist.name): f"by {artist.name}" for artist in artists}
        artist_key = None if query.artist is None else normalize_artist_name(query.artist)
        if artist_key is not None and artist_key not in values:  # the artist has no works left
            return self._render_query(replace(query, artist=None, page=1))
        collections = [(f"{n} ({format_count(size, 'work')})", n) for n, size in sizes.items()]
        choices = [(f"{a.name or 'Not recorded'} ({a.works:,})", f"by {a.name}") for a in artists]
        return {
            self.query: replace(query, page=page.number),
            self.collection: gr.Dropdown(collections, value=query.collection),
            self._artist: gr.Dropdown(
                [("All artists", _ALL_ARTISTS), *choices],
                value=_ALL_ARTISTS if artist_key is None else values[artist_key],
            ),
            self._text: query.description or query.words,
            self._mode: "Description" if query.description else gr.skip(),
            self.gallery: render_gallery(query, page, self.context.is_owner),
        }

    def _change_page(
        self, query: BrowseQuery, event: gr.EventData
    ) -> tuple[BrowseQuery, str] | Update:
        if (page_number := _parse_click_number(event, "page")) is None:
            return gr.skip()
        query = replace(query, page=page_number)
        page = query.load_page()
        return query, render_gallery(query, page, self.context.is_owner, scroll_to_top=True)


def _parse_click_number(event: gr.EventData, prefix: str) -> int | None:
    """Return N for the action "`prefix`:N", if N fits in SQLite's 64-bit integer."""
    action, _, digits = get_click_action(event).partition(":")
    return int(digits) if action == prefix and digits.isdecimal() and len(digits) < 19 else None


def _open_clicked_work(
    query: BrowseQuery, event: gr.EventData
) -> tuple[OpenWork, str, gr.Column] | Update:
    if (work_id := _parse_click_number(event, "work")) is None:
        return gr.skip()
    work = get_work(query.collection, work_id)
    details = render_work_details(query.collection, work)
    return OpenWork(query.collection, work), details, gr.Column(visible=True)


def _close_stale_work(query: BrowseQuery, open_work: OpenWork | None) -> gr.Column | Update:
    """Close the details of a work in another collection, or of one that was changed or removed."""
    is_stale = open_work is not None and (
        open_work.collection != query.collection
        or open_collection(query.collection).get_works([open_work.work.id]) != [open_work.work]
    )
    return gr.Column(visible=False) if is_stale else gr.skip()


def _apply_filters(
    query: BrowseQuery, artist_value: str | None, text: str | None, mode: str
) -> BrowseQuery:
    artist = None if artist_value in (None, _ALL_ARTISTS) else str(artist_value).removeprefix("by ")
    text = (text or "").strip()[:MAX_QUERY_LENGTH]
    words, description = ("", text) if mode == "Description" else (text, "")
    return BrowseQuery(query.collection, artist, words, description)


def _apply_example(query: BrowseQuery, event: gr.EventData) -> BrowseQuery:
    return BrowseQuery(query.collection, description=get_click_action(event)[:MAX_QUERY_LENGTH])
