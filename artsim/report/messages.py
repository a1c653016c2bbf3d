"""Text for the findings, shared by the page, the PDF and the CSV."""

from collections.abc import Sequence

from artsim.ai_detection.error_rates import describe_expected_false_positives
from artsim.ai_detection.inference import OriginFinding
from artsim.collection.labels import format_work_byline, get_work_title
from artsim.collection.records import Work
from artsim.copy_detection.results import Match, Source, Version
from artsim.images.formats import Unreadable
from artsim.images.transforms import Crop
from artsim.pipeline.results import Examination
from artsim.runtime.formatting import format_count
from artsim.style_retrieval.inference import Neighbor
from artsim.style_retrieval.style_scoring import StyleFinding

Result = Examination | Unreadable
Facts = list[tuple[str, str]]

ORIGIN_LABELS = {
    "ai": "AI-generated",
    "no_ai_signs": "No signs of AI",
    "inconclusive": "Inconclusive",
}
VERSIONS_HEADING = "Other versions that match too"
REGIONS_CAPTION = (
    "The suspect (left) and the original, with the region and some points that they share."
)
DIFFERENCE_CAPTION = "Red marks where the suspect departs from the original."
RESEMBLANCE_NOTE = (
    "Every picture has nearest neighbours, so these show resemblance only. "
    "A similarity of 1 means identical."
)


def format_percent(fraction: float) -> str:
    """Format `fraction`, never as 0% or 100%."""
    return "over 99%" if fraction > 0.99 else "under 1%" if fraction < 0.01 else f"{fraction:.0%}"


def format_source_headline(result: Examination) -> str:
    if not result.source:
        return f"No source was found among the {format_count(result.searched, 'work')} searched."
    return f"{get_work_title(result.source)} ({format_work_byline(result.source)})"


def get_source_kind(source: Source) -> str:
    return "Altered" if source.match.change.altered else "Reproduction"


def list_match_facts(match: Match, confidence: float) -> Facts:
    change = match.change
    return [
        ("Kind", "An altered version" if change.altered else "A plain reproduction"),
        ("What changed", change.words[:1].upper() + change.words[1:]),
        ("Confidence", format_percent(confidence)),
    ]


def format_origin_headline(origin: OriginFinding) -> str:
    return f"{get_origin_label(origin)}. {origin.reason}"


def get_origin_label(origin: OriginFinding) -> str:
    return "Edited with AI" if origin.metadata.edited_with_ai else ORIGIN_LABELS[origin.finding]


def list_origin_facts(origin: OriginFinding) -> Facts:
    metadata = origin.metadata
    text = ", ".join(metadata.standards) or "Nothing on its origin, which proves nothing"
    probability = format_percent(origin.ai_probability)
    probability += ", before the comparison with the source" * origin.rests_on_source
    return [
        ("From the pixels", f"Probability of AI {probability}"),
        ("Error rates for", origin.medium[:1].upper() + origin.medium[1:]),
        ("In the file", text),
        ("Generator", metadata.generator),
        ("Prompt", metadata.prompt),
        ("Source type", metadata.source_type),
        ("Signature", metadata.signature.sentence if metadata.signature else ""),
    ]


def format_origin_caption(origin: OriginFinding) -> str:
    """The caption of `render_origin_evidence`."""
    sentences = ["Only the canvas inside the blue line was judged."] if origin.canvas else []
    if origin.is_partial:
        sentences.append("Yellow marks the part that was replaced.")
    elif origin.regions:
        sentences.append(
            "Yellow marks the regions that look most like a generator's work. They need not be "
            "its only work. To judge one by itself, crop to it."
        )
    return " ".join(sentences)


def format_style_basis(style: StyleFinding) -> str:
    return (
        f"It lies closer to the {format_count(style.works, 'work')} compared than "
        f"{format_percent(style.closer_than)} of other painters' works do."
    )


def list_neighbor_rows(result: Examination) -> list[tuple[str, tuple[Neighbor, ...]]]:
    return [
        (f"Nearest by {result.artist}", result.artist_neighbours),
        ("Nearest by other artists", result.other_neighbours),
    ]


def format_score_label(result: Examination, work: Neighbor | Version) -> str:
    """Label a verified work by its match, and any other by its cosine similarity."""
    if source := result.source:
        if work.id == source.id:
            return "The source"
        for version in source.versions:
            if version.id == work.id:
                return f"Matches too, confidence {format_percent(version.confidence)}"
    return f"Similarity {work.score:.2f}"


def list_displayed_works(result: Examination) -> list[Work]:
    matching = (result.source, *result.source.versions) if result.source else ()
    works = (*matching, *result.artist_neighbours, *result.other_neighbours)
    return list({work.id: work for work in works}.values())


def format_crop(crop: Crop | None) -> str:
    if not crop:
        return ""
    left, top, right, bottom = crop
    return f"{left:.0%} to {right:.0%} of the width, {top:.0%} to {bottom:.0%} of the height"


def list_file_facts(result: Examination) -> Facts:
    return [
        ("SHA-256", result.sha256),
        ("Cropped to", format_crop(result.crop)),
        ("Collection", f"{result.collection} ({format_count(result.searched, 'work')})"),
        ("Models", "; ".join(f"{role}: {model}" for role, model in result.models.items())),
    ]


def is_ai(result: Result) -> bool:
    return isinstance(result, Examination) and result.origin.finding == "ai"


def has_source(result: Result) -> bool:
    return isinstance(result, Examination) and result.source is not None


def is_inconclusive(result: Result) -> bool:
    return isinstance(result, Examination) and result.origin.finding == "inconclusive"


def get_sort_key(result: Result) -> tuple[bool, ...]:
    """Sort source matches first, then AI findings, and unreadable files last."""
    is_unreadable = isinstance(result, Unreadable)
    return not has_source(result), not is_ai(result), not is_inconclusive(result), is_unreadable


def format_batch_summary(results: Sequence[Result]) -> tuple[str, str]:
    """Return the counts of findings, and the expected false positives for this batch size."""
    examined_count = sum(isinstance(result, Examination) for result in results)
    text = (
        f"{format_count(examined_count, 'picture')} examined: "
        f"{sum(map(has_source, results)):,} with a source in the "
        f"collection, {sum(map(is_ai, results)):,} found AI-generated."
    )
    if unreadable_count := len(results) - examined_count:
        text += f" {format_count(unreadable_count, 'file')} could not be read."
    return text, describe_expected_false_positives(examined_count) if examined_count else ""
