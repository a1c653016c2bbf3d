"""Render one examination as HTML."""

from collections.abc import Iterable

from markupsafe import Markup
from PIL import Image

from artsim.ai_detection.inference import OriginFinding
from artsim.collection.labels import (
    format_work_byline,
    format_work_credit,
    get_file_name,
    get_work_title,
    list_catalog_facts,
)
from artsim.collection.store import Collection
from artsim.copy_detection.inference import match_pictures
from artsim.copy_detection.results import Version
from artsim.pipeline.results import Examination
from artsim.report import messages
from artsim.runtime.errors import ArtsimError
from artsim.style_retrieval.inference import Neighbor
from artsim.ui.evidence import render_match_evidence, render_origin_figure, render_pair_evidence
from artsim.ui.html import (
    join_markup,
    render_button,
    render_card,
    render_card_grid,
    render_details,
    render_facts,
    render_image,
    render_lead,
    render_link,
    render_note,
    render_section,
    render_tag,
    render_work_card,
)

_DEFAULT_CROP_PERCENT = {"left": 0, "top": 0, "right": 100, "bottom": 100}


def render_findings(result: Examination) -> Markup:
    collection, image = Collection(result.collection), result.image
    verdict = render_tag(
        "div.verdict",
        render_note(get_file_name(result.file)),
        render_tag("h2.summary", result.summary),
        render_note(result.caveat),
        _render_overview(result),
        _render_crop_controls(result),
    )
    canvas = render_tag(
        "div.canvas",
        render_image(image, "The examined picture"),
        render_tag("div.box"),
        style=f"--aspect-ratio: {image.width / image.height:.4f}",
    )
    file_facts = render_facts(messages.list_file_facts(result))
    return render_tag(
        "article.findings",
        render_tag("div.head", render_tag("div.image-frame", canvas), verdict),
        _render_source(result, collection),
        _render_origin(result.origin, image),
        _render_neighbors(result, collection),
        render_tag("div.part", render_details("File, collection and models", file_facts)),
    )


def render_comparison(result: Examination, work_id: int) -> Markup:
    """Render the query image beside the work `work_id`, with the evidence if they match."""
    collection, source = Collection(result.collection), result.source
    works = collection.get_works([work_id])
    if not works:
        raise ArtsimError(f"Work {work_id} has been removed from {result.collection}.")
    preview = collection.read_preview(work_id)
    query, reference = result.image, collection.load_preview_image(work_id)
    if source and source.id == work_id:
        evidence = render_match_evidence(query, reference, source.match, source.confidence)
    else:
        evidence = render_pair_evidence(query, reference, match_pictures(query, reference))
    cards = [
        render_card(query, get_file_name(result.file), "The suspect", max_size=None),
        render_work_card(works[0], preview, format_work_credit(works[0]), max_size=None),
    ]
    return render_card_grid(cards, "large") + render_section("Evidence", evidence)


def render_origin_badge(origin: OriginFinding) -> Markup:
    return render_tag(f"span.badge.{origin.finding}", messages.get_origin_label(origin))


def _render_overview(result: Examination) -> Markup:
    source_label = messages.format_source_headline(result) if result.source else "None found"
    rows = [("Source", source_label), ("Origin", render_origin_badge(result.origin))]
    if style := result.manner:
        closeness = "Close" if style.close else "Not distinctly close"
        rows.append(("Manner", f"{closeness} to {style.artist}"))
    return render_facts(rows)


def _render_crop_controls(result: Examination) -> Markup:
    sliders = []
    for edge, percent in _DEFAULT_CROP_PERCENT.items():
        slider = render_tag("input", type="range", value=percent, name=edge, step=0.5)
        sliders.append(render_tag("label", edge.title(), slider))
    hint = "Drag a box on the picture, or move these sliders, to leave out a frame or a wall."
    controls = render_tag(
        "details.crop",
        render_tag("summary", "Crop to the canvas"),
        render_note(hint),
        render_tag("div.edges", *sliders),
        render_button("Examine the crop", "crop:0,0,1,1"),
    )
    if not result.crop:
        return controls
    note = render_note(f"Cropped to {messages.format_crop(result.crop)}.")
    return join_markup([note, render_button("Use the whole picture", "reset-crop"), controls])


def _render_source(result: Examination, collection: Collection) -> Markup:
    source = result.source
    if not source:
        hint = render_note("A work that is not in the collection cannot be found.")
        return render_section("Source", render_lead(messages.format_source_headline(result)), hint)
    reference = collection.load_preview_image(source.id)
    citation = render_tag("cite", render_link(get_work_title(source), source.page))
    parts = [
        render_lead(citation, ". ", format_work_byline(source)),
        render_match_evidence(result.image, reference, source.match, source.confidence),
    ]
    if facts := list_catalog_facts(source):
        parts.append(render_details("The catalogue's record", render_facts(facts)))
    if source.versions:
        heading = render_tag("h3", messages.VERSIONS_HEADING)
        parts += [heading, _render_works(result, source.versions, collection)]
    return render_section("Source", *parts, render_note(format_work_credit(source)))


def _render_origin(origin: OriginFinding, image: Image.Image) -> Markup:
    return render_section(
        "Origin",
        render_lead(messages.format_origin_headline(origin)),
        render_facts(messages.list_origin_facts(origin)),
        render_origin_figure(image, origin),
        render_note(origin.error_rates, " ", origin.limits),
    )


def _render_neighbors(result: Examination, collection: Collection) -> Markup:
    parts = []
    if style := result.manner:
        parts += [render_lead(style.sentence), render_note(messages.format_style_basis(style))]
    empty_note = render_note("The collection has none.")
    for heading, row in messages.list_neighbor_rows(result):
        content = _render_works(result, row, collection) if row else empty_note
        parts.append(render_tag("div.neighbours", render_tag("h3", heading), content))
    hint = render_note(messages.RESEMBLANCE_NOTE, " Click a work to compare it with the suspect.")
    return render_section("Neighbours", *parts, hint)


def _render_works(
    result: Examination, works: Iterable[Neighbor | Version], collection: Collection
) -> Markup:
    return render_card_grid(
        render_work_card(
            work,
            collection.read_preview(work.id),
            messages.format_score_label(result, work),
            action=f"work:{work.id}",
        )
        for work in works
    )
