"""The page's header and tabs, built for the owner or for visitors."""

from collections.abc import Callable, Sequence

import gradio as gr

from artsim.ui import collections, compare, evaluate, examine, generate, train
from artsim.ui.access import GuardedBlocks
from artsim.ui.components import create_panel
from artsim.ui.context import TabContext
from artsim.ui.html import render_note, render_tag
from artsim.ui.limits import get_limits

_TAB_BUILDERS: dict[str, Callable[[TabContext], None]] = {
    "examine": examine.build_tab,
    "compare": compare.build_tab,
    "generate": generate.build_tab,
    "collections": collections.build_tab,
    "train": train.build_tab,
    "evaluate": evaluate.build_tab,
}
TAB_NAMES = tuple(_TAB_BUILDERS)
_OWNER_ONLY_TABS = ("train",)


def build_page(is_owner: bool, notice: str = "", tabs: Sequence[str] = TAB_NAMES) -> gr.Blocks:
    with GuardedBlocks(is_owner) as page, gr.Column(elem_id="workbench"):
        subtitle = render_tag("p", "A forensic workbench for paintings")
        sign_out_link = render_tag("a", "Sign out", href="logout") if is_owner else None
        masthead = render_tag("div.masthead", render_tag("h1", "artsim"), subtitle, sign_out_link)
        create_panel(render_tag("header", masthead, render_note(notice) if notice else None))
        inboxes = {name: gr.State() for name in ("examine", "compare")}
        with gr.Tabs() as tab_bar:
            for name in tabs:
                if is_owner or name not in _OWNER_ONLY_TABS:
                    with gr.Tab(name.title(), id=name, elem_id=f"{name}-tab") as tab:
                        _TAB_BUILDERS[name](TabContext(is_owner, page, tab_bar, tab, inboxes))
    # With `api_open=False`, no request can bypass the queue and its `max_size`.
    max_size = get_limits(is_owner).max_queue_size
    return page.queue(api_open=False, max_size=max_size, default_concurrency_limit=2)
