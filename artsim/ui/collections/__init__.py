"""The Collections tab. Anyone can browse and search; only the owner's page has editing controls."""

import gradio as gr

from artsim.ui.collections.adding import build_import_controls
from artsim.ui.collections.browser import CollectionBrowser
from artsim.ui.collections.editing import build_editing_controls
from artsim.ui.collections.endpoints import add_collection_endpoints
from artsim.ui.collections.maintenance import build_maintenance_controls
from artsim.ui.collections.publishing import build_publishing_control
from artsim.ui.context import TabContext


def build_tab(context: TabContext) -> None:
    import_column = gr.Column(visible=context.is_owner)
    browser = CollectionBrowser(context)
    add_collection_endpoints(context)
    if context.is_owner:
        with import_column:
            jobs, target_name = build_import_controls(context, browser)
        build_editing_controls(context, browser)
        with browser.maintenance_column:
            build_publishing_control(browser)
            build_maintenance_controls(context, browser, jobs, target_name)
