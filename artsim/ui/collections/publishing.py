"""The owner's control that shows a collection to visitors, or hides it again."""

import gradio as gr
from markupsafe import Markup

from artsim.collection.publishing import is_published, publish_collection, unpublish_collection
from artsim.collection.starter import is_starter
from artsim.ui.collections.browser import CollectionBrowser
from artsim.ui.components import create_panel, get_click_action
from artsim.ui.html import render_button, render_note


def build_publishing_control(browser: CollectionBrowser) -> None:
    panel = create_panel(elem_id="publishing")
    browser.bind_panel(panel, lambda query: _render_status(query.collection))
    browser.context.bind_handler(panel.click, _apply_click, None, panel)


def _apply_click(event: gr.EventData) -> Markup:
    """The action carries the name, since the selection may have changed after rendering."""
    action, _, name = get_click_action(event).partition(":")
    (publish_collection if action == "publish" else unpublish_collection)(name)
    return _render_status(name)


def _render_status(name: str) -> Markup:
    if is_starter(name):
        return render_note("Visitors always see the starter collection, and what you add to it.")
    if is_published(name):
        button = render_button("Make it private", f"unpublish:{name}")
        return render_note(f"{name} is published: visitors can browse and search it. ", button)
    button = render_button("Publish it to visitors", f"publish:{name}")
    return render_note(f"{name} is private: only you can see it. ", button)
