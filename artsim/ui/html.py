"""HTML builders. A plain string is always escaped; only `Markup` is inserted verbatim.

Images are embedded as data URLs, so that the server has no URL that another visitor could open.
"""

import base64
import io
import uuid
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from markupsafe import Markup

from artsim.collection.labels import format_work_byline, get_work_title
from artsim.collection.records import Record
from artsim.images.loader import encode_jpeg
from artsim.images.thumbnails import ThumbnailSource, create_thumbnail
from artsim.runtime.formatting import escape_surrogates

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Child = str | None  # None is omitted
AttributeValue = str | float | None  # None omits the attribute
CardSize = Literal["small", "medium", "large"]

_THUMBNAIL_SIZE = 360  # pixels


def render_tag(selector: str, /, *children: Child, **attributes: AttributeValue) -> Markup:
    """`render_tag("p.note", text, data_id=3)` returns `<p data-id="3" class="note">text</p>`."""
    name, *classes = selector.split(".")
    attributes["class"] = " ".join(classes) or None
    attribute_markup = Markup().join(
        Markup(' {}="{}"').format(key.replace("_", "-"), value)
        for key, value in attributes.items()
        if value is not None
    )
    start_tag = Markup("<{}{}>").format(name, attribute_markup)
    if name in ("img", "input"):
        return start_tag
    return start_tag + join_markup(children) + Markup(f"</{name}>")


def join_markup(children: Iterable[Child]) -> Markup:
    markup = Markup().join(child for child in children if child is not None)
    return Markup(escape_surrogates(markup))  # from a file name that is not UTF-8


def render_image(image: ThumbnailSource, alt: str, max_size: int | None = None) -> Markup:
    """Embed `image`, uncropped. Pass `max_size` to downscale it on a page with many images."""
    image = create_thumbnail(image, max_size) if max_size else image
    jpeg = image if isinstance(image, bytes) else encode_jpeg(image.convert("RGB"))
    return render_tag("img", src=_encode_data_url("image/jpeg", jpeg), alt=alt)


def render_button(text: str, action: str | None, **attributes: AttributeValue) -> Markup:
    attributes = {"type": "button", "data_action": action, **attributes}
    return render_tag("button.chip", text, **attributes)


def render_card(
    image: ThumbnailSource,
    title: str,
    *lines: Child,
    action: str | None = None,
    is_misclassified: bool = False,
    max_size: int | None = _THUMBNAIL_SIZE,
) -> Markup:
    """Render a captioned image: a button if it has an `action`, in red if `is_misclassified`."""
    content = (
        render_tag("span.image-frame", render_image(image, "", max_size)),
        render_tag("span.title", title),
        *(render_tag("span.line", line) for line in lines if line),
    )
    classes = ".card.wrong" if is_misclassified else ".card"
    if action is None:
        return render_tag(f"div{classes}", *content)
    return render_tag(f"button{classes}", *content, type="button", data_action=action)


def render_work_card(
    work: Record,
    preview: ThumbnailSource,
    *lines: Child,
    action: str | None = None,
    max_size: int | None = _THUMBNAIL_SIZE,
) -> Markup:
    title, byline = get_work_title(work), format_work_byline(work)
    return render_card(preview, title, byline, *lines, action=action, max_size=max_size)


def render_card_grid(cards: Iterable[Markup], size: CardSize = "medium") -> Markup:
    return render_tag(f"div.cards.{size}", *cards)


def render_section(title: str, *children: Child) -> Markup:
    return render_tag("section.part", render_tag("h2", title), *children)


def render_lead(*children: Child) -> Markup:
    """Render a lead paragraph, which is larger than the body text."""
    return render_tag("p.lead", *children)


def render_note(*children: Child, is_warning: bool = False) -> Markup:
    return render_tag("p.note.warning" if is_warning else "p.note", *children)


def render_details(summary: str, *children: Child) -> Markup:
    return render_tag("details", render_tag("summary", summary), *children)


def render_link(text: str, url: str) -> Markup:
    """Render a link if `url` is HTTP or HTTPS, and only `text` otherwise."""
    if not url.lower().startswith(("https://", "http://")):
        return join_markup([text])
    return render_tag("a", text, href=url, target="_blank", rel="noopener noreferrer")


def render_facts(rows: Iterable[tuple[str, Child]]) -> Markup:
    """Render (name, value) rows as a description list, omitting those with an empty value."""
    items = (render_tag("dt", name) + render_tag("dd", value) for name, value in rows if value)
    return render_tag("dl.facts", *items)


def render_table(headings: Sequence[str], rows: Iterable[Sequence[Child]]) -> Markup:
    header_row = render_tag("tr", *(render_tag("th", cell, scope="col") for cell in headings))
    body_rows = (render_tag("tr", *(render_tag("td", cell) for cell in row)) for row in rows)
    table = render_tag("table", render_tag("thead", header_row), render_tag("tbody", *body_rows))
    return render_tag("div.table", table)


def render_pager(current_page: int, page_count: int) -> Markup | None:
    """Render buttons whose actions are "page:N", with N from 1. Return None for a single page."""

    def render_page_button(text: str, page: int) -> Markup:
        is_disabled = page == current_page or not 1 <= page <= page_count
        return render_button(text, f"page:{page}", disabled="" if is_disabled else None)

    has_jump_buttons = page_count > 20
    items = [
        render_page_button("First", 1) if page_count > 2 else None,
        render_page_button("10 back", current_page - 10) if has_jump_buttons else None,
        render_page_button("Previous", current_page - 1),
        render_tag("span", f"Page {current_page:,} of {page_count:,}"),
        render_page_button("Next", current_page + 1),
        render_page_button("10 on", current_page + 10) if has_jump_buttons else None,
        render_page_button("Last", page_count) if page_count > 2 else None,
    ]
    return render_tag("nav.pager", *items, aria_label="Pages") if page_count > 1 else None


def render_revealed_tag(selector: str, /, *children: Child, **attributes: AttributeValue) -> Markup:
    """Like `render_tag`. findings.js then opens it (a dialog) or scrolls it into view."""
    return render_tag(selector, *children, data_reveal=uuid.uuid4().hex, **attributes)


def render_chart(figure: "Figure", alt: str) -> Markup:
    """Embed `figure` as a PNG, with a white background in both the light and the dark theme."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130, facecolor="white")
    url = _encode_data_url("image/png", buffer.getvalue())
    return render_tag("div.chart", render_tag("img", src=url, alt=alt))


def _encode_data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
