"""The settings of the Examine tab, whose choices follow the existing collections."""

from dataclasses import dataclass
from typing import TypedDict

import gradio as gr
from gradio.components import Component
from markupsafe import Markup

from artsim.collection.artists import DEFAULT_ARTIST, normalize_artist_name
from artsim.collection.browsing import list_artists
from artsim.collection.management import get_collection_sizes
from artsim.collection.starter import STARTER_NAME
from artsim.pipeline.context import Ranking
from artsim.runtime.formatting import format_count
from artsim.ui.components import create_panel
from artsim.ui.context import TabContext
from artsim.ui.html import render_button, render_note
from artsim.ui.listeners import UNQUEUED

_MAX_TOP_K = 24

SettingValues = tuple[str, str, int, Ranking]  # the arguments of `parse_options`
_RefreshOutputs = tuple[gr.Dropdown, gr.Dropdown, gr.Accordion, str]


class ExamineOptions(TypedDict):
    """Keyword arguments of `examine` and `examine_all`."""

    collection: str
    artist: str
    top_k: int
    neighbours: Ranking


@dataclass(frozen=True)
class SettingsControls:
    inputs: list[Component]  # in the order of `SettingValues`
    rerun_button: gr.Button


def parse_options(collection: str, artist: str, top_k: int, ranking: Ranking) -> ExamineOptions:
    artist = (artist or "").strip() or DEFAULT_ARTIST
    return {"collection": collection, "artist": artist, "top_k": int(top_k), "neighbours": ranking}


def build_settings_controls(context: TabContext) -> SettingsControls:
    with gr.Accordion("Settings (getting ready…)", open=False) as accordion:
        with gr.Row():
            collection = gr.Dropdown([STARTER_NAME], label="Collection", filterable=False)
            artist = gr.Dropdown(
                [DEFAULT_ARTIST], label="Artist of interest", allow_custom_value=True
            )
            top_k = gr.Slider(1, _MAX_TOP_K, 6, step=1, label="Neighbours in each row")
            choices = [("Our artist model", "ours"), ("Plain DINOv2", "plain")]
            ranking = gr.Radio(choices, value="ours", label="Rank neighbours by")
        rerun_button = gr.Button("Examine again with these settings")
    hint = create_panel()
    # The "collection" and "artist" that the user selected. A missing key is set automatically.
    selections = gr.State({})

    def refresh_settings(selections: dict[str, str]) -> _RefreshOutputs:
        sizes = get_collection_sizes()
        user_collections = [name for name, size in sizes.items() if size and name != STARTER_NAME]
        name = selections.get("collection", "")
        if name not in sizes:
            name = max(user_collections, key=sizes.__getitem__, default=STARTER_NAME)
        artists = [artist.name for artist in list_artists(name) if artist.name]
        selected_artist = selections.get("artist") or _choose_default_artist(artists)
        label = f"{name} ({format_count(sizes.get(name, 0), 'work')})"
        return (
            gr.Dropdown(list(sizes), value=name),
            gr.Dropdown(artists, value=selected_artist),
            gr.Accordion(f"Settings · collection: {label} · artist: {selected_artist}"),
            "" if user_collections else _render_starter_hint(context.is_owner),
        )

    def select_collection(selections: dict[str, str], name: str) -> _RefreshOutputs:
        selections["collection"] = name
        selections.pop("artist", None)
        return refresh_settings(selections)

    def select_artist(selections: dict[str, str], name: str) -> gr.Accordion:
        selections["artist"] = name
        return refresh_settings(selections)[2]

    bind, outputs = context.bind_handler, [collection, artist, accordion, hint]
    refresh = context.catch_user_errors(refresh_settings)
    gr.on([context.page.load, context.tab.select], refresh, selections, outputs, **UNQUEUED)
    bind(collection.input, select_collection, [selections, collection], outputs, queue=False)
    bind(artist.input, select_artist, [selections, artist], accordion, queue=False)
    hint.click(lambda: gr.Tabs(selected="collections"), None, context.tabs, **UNQUEUED)
    return SettingsControls([collection, artist, top_k, ranking], rerun_button)


def _choose_default_artist(artists: list[str]) -> str:
    has_default = normalize_artist_name(DEFAULT_ARTIST) in map(normalize_artist_name, artists)
    return DEFAULT_ARTIST if has_default or not artists else artists[0]


def _render_starter_hint(is_owner: bool) -> Markup:
    button = render_button("Add Van Gogh and his contemporaries in Collections", "collections")
    text = "Only the starter collection is here, so few sources can be found. "
    return render_note(text, button if is_owner else None)
