"""Render the pictorial evidence for a match or an origin finding, for Examine and Compare."""

from markupsafe import Markup
from PIL import Image

from artsim.ai_detection.evidence import render_origin_evidence
from artsim.ai_detection.inference import OriginFinding
from artsim.copy_detection.evidence import evidence
from artsim.copy_detection.results import Match
from artsim.report.messages import (
    DIFFERENCE_CAPTION,
    REGIONS_CAPTION,
    format_origin_caption,
    list_match_facts,
)
from artsim.ui.html import render_facts, render_image, render_lead, render_note, render_tag


def render_pair_evidence(query: Image.Image, reference: Image.Image, match: Match | None) -> Markup:
    if not match:
        note = render_note("There is no evidence here that one was made from the other.")
        return render_lead("No part of one picture lines up with the other.") + note
    lead = render_lead("The two pictures line up.")
    return lead + render_match_evidence(query, reference, match, match.confidence)


def render_match_evidence(
    query: Image.Image, reference: Image.Image, match: Match, confidence: float
) -> Markup:
    images = evidence(query, reference, match)
    slider_label = "Wipe from the suspect to the original"
    wipe = render_tag(
        "div.wipe",
        render_image(images.original, "The original"),
        render_image(images.aligned, "The suspect, aligned to the original"),
        render_tag("input", type="range", value=50, aria_label=slider_label),
    )
    wipe_caption = "Drag the line: the suspect is on its left, the original on its right."
    difference = render_image(images.difference, "Map of the differences")
    regions = render_image(images.regions, "Both pictures, with the shared region outlined")
    return render_facts(list_match_facts(match, confidence)) + render_tag(
        "div.evidence",
        _render_figure(wipe, wipe_caption),
        _render_figure(difference, DIFFERENCE_CAPTION),
        _render_figure(regions, REGIONS_CAPTION),
    )


def render_origin_figure(image: Image.Image, origin: OriginFinding) -> Markup | None:
    if not (marked := render_origin_evidence(image, origin)):
        return None
    content = render_image(marked, "The picture, with what the finding rests on outlined")
    return render_tag("div.evidence", _render_figure(content, format_origin_caption(origin)))


def _render_figure(content: Markup, caption: str) -> Markup:
    frame = render_tag("div.image-frame", content)
    return render_tag("figure", frame, render_tag("figcaption.note", caption))
