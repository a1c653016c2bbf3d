"""Render the Collections tab's gallery, work details and dialogs as HTML."""

from dataclasses import dataclass

import gradio as gr

from artsim.collection.browsing import PAGE_SIZE, Page, browse_collection, work_preview
from artsim.collection.features import list_missing_features
from artsim.collection.labels import (
    format_pixel_size,
    format_work_byline,
    get_file_name,
    get_work_title,
    list_catalog_facts,
)
from artsim.collection.records import Work
from artsim.collection.starter import STARTER_NAME, is_starter, open_collection
from artsim.pipeline.indexing import open_indexed_collection
from artsim.pipeline.registry import list_active_features
from artsim.runtime.formatting import format_count
from artsim.runtime.progress import Progress, ignore_progress
from artsim.ui.components import get_click_action
from artsim.ui.html import (
    CardSize,
    join_markup,
    render_button,
    render_card_grid,
    render_facts,
    render_image,
    render_lead,
    render_link,
    render_note,
    render_pager,
    render_revealed_tag,
    render_tag,
    render_work_card,
)


@dataclass(frozen=True)
class BrowseQuery:
    collection: str = STARTER_NAME
    artist: str | None = None
    words: str = ""
    description: str = ""
    page: int = 1

    def load_page(self, progress: Progress = ignore_progress) -> Page:
        return browse_collection(
            self.collection,
            artist=self.artist,
            words=self.words,
            description=self.description,
            page=self.page,
            progress=progress,
        )

    @property
    def has_filter(self) -> bool:
        return self.artist is not None or bool(self.words or self.description)


def format_action(action: str, name: str, *numbers: int) -> str:
    """`name` is included because the selected collection may change after rendering."""
    return f"{action}:{','.join(map(str, numbers))}:{name}"


def parse_action(event: gr.EventData) -> tuple[str, str, list[int]]:
    """Return the arguments of `format_action` for the clicked element."""
    action, _, arguments = get_click_action(event).partition(":")
    numbers, _, name = arguments.partition(":")
    return action, name, [int(number) for number in numbers.split(",") if number.isdecimal()]


def render_work_grid(collection: str, works: list[Work], size: CardSize = "medium") -> str:
    cards = [
        render_work_card(work, work_preview(collection, work.id), action=f"work:{work.id}")
        for work in works
    ]
    return render_card_grid(cards, size)


def render_gallery(
    query: BrowseQuery, page: Page, is_owner: bool, *, scroll_to_top: bool = False
) -> str:
    if not page.total:
        text = "No work fits." if query.has_filter else "This collection has no works yet."
        return render_note(text)
    first = (page.number - 1) * PAGE_SIZE + 1
    last, total = first + len(page.works) - 1, format_count(page.total, "work")
    range_label = f"{first:,} to {last:,} of {total}" if page.pages > 1 else total
    # A search by description ranks every work instead of filtering, so it has no bulk removal.
    can_remove = is_owner and query.has_filter and not query.description
    pager = render_pager(page.number, page.pages)
    heading = (render_revealed_tag if scroll_to_top else render_tag)(
        "div.buttons",
        render_note(range_label, ", the best fit first" if query.description else None),
        pager,
        render_button(f"Remove {total}…", "remove", data_danger="") if can_remove else None,
    )
    grid = render_work_grid(query.collection, page.works)
    return join_markup([heading, grid, render_tag("div.buttons", pager)])


def render_work_details(collection: str, work: Work) -> str:
    facts = [
        ("Title", work.title if work.title != get_work_title(work) else ""),  # if it was truncated
        ("Genre", work.genre),
        ("Credit", work.credit),
        ("Licence", render_link(work.licence, work.licence)),
        ("Page", render_link(work.page, work.page)),
        ("File", get_file_name(work.file)),
        ("Size", format_pixel_size(work)),
        ("Number", f"{work.id} in {collection}"),
        *((label, render_link(text, text)) for label, text in list_catalog_facts(work)),
    ]
    title, byline = get_work_title(work), format_work_byline(work)
    return render_revealed_tag(
        "div.work",
        render_image(work_preview(collection, work.id), title),
        render_tag("div", render_tag("h2", title), render_lead(byline), render_facts(facts)),
    )


def render_index_status(collection: str, is_owner: bool) -> str:
    """Warn if the next examination would first have to compute features."""
    if is_starter(collection):  # browsing builds it without features, so compute them here
        open_indexed_collection(collection)
    if not list_missing_features(open_collection(collection), list_active_features()):
        return ""
    problem = "The collection is not prepared for the current models."
    remedy = ' Update it under "Manage this collection".' if is_owner else ""
    return render_note(problem, remedy, is_warning=True)


def render_confirmation(question: str, button_label: str, note: str) -> str:
    """Render a modal dialog. Either button closes it, through `method="dialog"`."""
    cancel_button = render_button("Cancel", None, type="submit")
    confirm_button = render_button(button_label, "confirm", type="submit", data_danger="")
    return render_revealed_tag(
        "dialog.confirmation",
        render_lead(question),
        render_note(note),
        render_tag("form.buttons", cancel_button, confirm_button, method="dialog"),
        aria_label="Confirmation",
    )
