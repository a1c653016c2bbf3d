"""Render each variant beside its original."""

from collections.abc import Callable
from pathlib import Path

from markupsafe import Markup

from artsim.generation.variants import Variant
from artsim.images.loader import load_picture
from artsim.ui.html import (
    join_markup,
    render_button,
    render_card,
    render_card_grid,
    render_facts,
    render_lead,
    render_note,
    render_section,
    render_tag,
)


def render_variants(variants: list[Variant], redact_paths: Callable[[str], str]) -> Markup:
    original = load_picture(variants[0].original).image
    sections = []
    for index, variant in enumerate(variants):
        image = load_picture(variant.file).image
        cards = (
            render_card(original, Path(variant.original).stem, "The original", max_size=None),
            render_card(image, variant.label, _format_settings(variant), max_size=None),
        )
        facts = [
            ("Siamese similarity", f"{variant.similarity:.4f}"),
            ("Prompt" if variant.engine == "sdxl" else "What was done", variant.prompt),
            ("The original's caption", variant.original_caption),
            ("Its own caption", variant.caption),
        ]
        buttons = (
            render_button("Examine it", f"examine {index}"),
            render_button("Compare the two", f"compare {index}"),
        )
        section = render_section(
            "Result" if len(variants) == 1 else f"Result {index + 1}",
            render_card_grid(cards, "large"),
            render_lead(variant.meaning),
            render_facts(facts),
            *(render_note(redact_paths(note), is_warning=True) for note in variant.notes),
            render_tag("div.buttons", *buttons),
        )
        sections.append(section)
    return join_markup(sections)


def _format_settings(variant: Variant) -> str:
    seed = "" if variant.seed is None else f"seed {variant.seed}"
    return ", ".join(filter(None, [variant.level.title(), variant.strategy, seed]))
