"""Format the sentence that heads a result, and its caveat."""

from artsim.ai_detection.inference import OriginFinding
from artsim.collection.labels import get_work_title
from artsim.copy_detection.results import Source
from artsim.runtime.formatting import format_count
from artsim.style_retrieval.style_scoring import StyleFinding


def format_summary(
    source: Source | None, origin: OriginFinding, style: StyleFinding | None, work_count: int
) -> str:
    if origin.metadata.edited_with_ai:  # the rest of the image may be a real painting
        findings = _format_findings(source, "", "", style, work_count)
        return f"Edited with AI, by its own metadata. {findings}"
    origin_phrase = ""
    if origin.finding == "ai":
        is_declared = origin.rests_on == "metadata"
        origin_phrase = "Generated, by its own metadata," if is_declared else "Probably generated"
        origin_phrase += " in part," * origin.is_partial
    has_no_signs = origin.finding == "no_ai_signs"
    origin_clause = "no signs of AI" if has_no_signs else "no answer on AI either way"
    return _format_findings(source, origin_phrase, origin_clause, style, work_count)


def _format_findings(
    source: Source | None,
    origin_phrase: str,
    origin_clause: str,
    style: StyleFinding | None,
    work_count: int,
) -> str:
    """`origin_phrase` opens the sentence. Without it, `origin_clause` may close the sentence."""
    if source:
        work = f"“{get_work_title(source)}”"
        work += f" by {source.artist}" if source.artist else ""
        if origin_phrase:
            return f"{origin_phrase} and made from {work}."
        if source.match.change.repainted:
            return f"Made from {work} or a close version of it, with changes to what it shows."
        kind = "An altered copy" if source.match.change.altered else "A reproduction"
        return f"{kind} of {work}."
    no_source_phrase = f"no source found among the {format_count(work_count, 'work')} searched"
    style_phrase = f"the manner of {style.artist}" if style and style.close else ""
    if origin_phrase:
        opening = f"{origin_phrase} in {style_phrase}" if style_phrase else origin_phrase
        return f"{opening.removesuffix(',')}, with {no_source_phrase}."
    clauses = list(filter(None, [no_source_phrase, origin_clause]))
    if style_phrase:
        return f"Close to {style_phrase}, with {' and '.join(clauses)}."
    return f"{', and '.join([clauses[0].capitalize(), *clauses[1:]])}."


def format_caveat(artist: str, artist_work_count: int, page_count: int = 1) -> str:
    works = format_count(artist_work_count, "work")
    coverage = (
        f"The search covered {works} by {artist}, and cannot find any other."
        if artist_work_count
        else f"This collection has no works by {artist}."
    )
    if page_count > 1:
        coverage = f"This result is for page 1 of the file's {page_count:,}. {coverage}"
    return f"{coverage} Resemblance is not attribution, and a forgery by hand is not tested."
