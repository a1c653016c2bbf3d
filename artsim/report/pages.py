"""The pages of a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from artsim import __version__
from artsim.collection.labels import (
    format_work_byline,
    format_work_credit,
    get_file_name,
    get_work_title,
    list_catalog_facts,
)
from artsim.copy_detection.results import Version
from artsim.images.formats import Unreadable
from artsim.pipeline.results import Examination
from artsim.report import messages
from artsim.report.document import ReportDocument
from artsim.runtime.concurrency import iter_batches
from artsim.runtime.progress import Progress
from artsim.style_retrieval.inference import Neighbor

_WORKS_PER_ROW = 6
_MAX_CAPTION_LENGTH = 90  # the credits give a longer title in full


@dataclass(frozen=True)
class ReportEntry:
    """One file's result, with its images as JPEGs."""

    result: messages.Result
    query_jpeg: bytes = b""
    evidence: tuple[bytes, ...] = ()  # original, aligned, difference and regions
    previews: tuple[tuple[int, bytes], ...] = ()  # by work id
    origin_jpeg: bytes = b""  # the canvas and the regions, if there are any


def build_document(
    entries: Sequence[ReportEntry], examiner: str, case: str, notes: str, progress: Progress
) -> ReportDocument:
    now = datetime.now().astimezone()
    short_case = " ".join(case.split())[:60]
    document = ReportDocument(" · ".join(filter(None, ["artsim", short_case, f"{now:%Y-%m-%d}"])))
    document.set_title(f"Examination report {short_case}".strip())
    document.set_creator(f"artsim {__version__}")
    document.add_page()
    document.add_paragraph("Examination report", "title", space_after=3)
    date = f"{now.day} {now:%B %Y, %H:%M} (UTC{now:%z}), with artsim {__version__}"
    document.add_definition_list(
        [("Date", date), ("Examiner", examiner), ("Case", case), ("Notes", notes)]
    )
    is_batch = len(entries) > 1
    if is_batch:
        entries = sorted(entries, key=lambda entry: messages.get_sort_key(entry.result))
    if is_batch or isinstance(entries[0].result, Unreadable):
        _add_overview(document, [entry.result for entry in entries])
    for number, entry in enumerate(entries, 1):
        if isinstance(result := entry.result, Examination):
            name = f"{number}. " * is_batch + get_file_name(result.file)
            if is_batch:
                document.add_page()
                document.start_section(name)
            document.add_heading(name)
            _add_examination(document, result, entry)
        progress(number, len(entries), "Setting the pages")
    return document


def _add_overview(document: ReportDocument, results: Sequence[messages.Result]) -> None:
    counts_text, false_positive_text = messages.format_batch_summary(results)
    document.add_heading("Overview")
    document.add_paragraph(counts_text, "summary")
    document.add_paragraph(false_positive_text, "note", space_after=4)
    widths = (10, 60, 74, 30)

    def add_row(cells: Sequence[str], style: str) -> None:
        document.add_columns(
            [(cell, style, width) for cell, width in zip(cells, widths, strict=True)]
        )
        document.add_rule()

    add_row(["No.", "File", "Source", "Origin"], "note")
    for number, result in enumerate(results, 1):
        if isinstance(result, Unreadable):
            source, origin = result.error, "Unreadable"
        else:
            source = (
                messages.format_source_headline(result)[:300] if result.source else "None found"
            )
            origin = messages.get_origin_label(result.origin)
        add_row([str(number), get_file_name(result.file), source, origin], "body")


def _add_examination(document: ReportDocument, result: Examination, entry: ReportEntry) -> None:
    previews = dict(entry.previews)
    document.add_paragraph(result.summary, "summary")
    document.add_paragraph(result.caveat, "note", space_after=3)
    document.add_image_row([(entry.query_jpeg, "The picture as examined.")], 72)
    document.add_definition_list(
        [("File", get_file_name(result.file)), *messages.list_file_facts(result)]
    )

    origin = result.origin
    document.add_heading("Origin")
    document.add_paragraph(messages.format_origin_headline(origin), "lead")
    document.add_definition_list(messages.list_origin_facts(origin))
    if entry.origin_jpeg:
        document.add_image_row([(entry.origin_jpeg, messages.format_origin_caption(origin))], 60)
    document.add_paragraph(f"{origin.error_rates} {origin.limits}", "note")

    source = result.source
    document.add_heading("Source", required_height=80 if source else 8)
    document.add_paragraph(messages.format_source_headline(result), "lead")
    if source and (facts := list_catalog_facts(source)):  # a label must fit on one page
        document.add_definition_list((label[:100], text) for label, text in facts)
    if source and entry.evidence:
        document.add_definition_list(messages.list_match_facts(source.match, source.confidence))
        captions = ("The original.", "The suspect, aligned to it.", messages.DIFFERENCE_CAPTION)
        document.add_image_row(list(zip(entry.evidence[:3], captions, strict=True)), 46)
        document.add_image_row([(entry.evidence[3], messages.REGIONS_CAPTION)], 56)
        _add_works(document, result, messages.VERSIONS_HEADING, source.versions, previews)

    document.add_heading("Neighbours", required_height=55)
    if style_finding := result.manner:
        document.add_paragraph(style_finding.sentence, "lead")
        document.add_paragraph(messages.format_style_basis(style_finding), "note")
    for heading, row in messages.list_neighbor_rows(result):
        _add_works(document, result, heading, row, previews)
    document.add_paragraph(messages.RESEMBLANCE_NOTE, "note")

    document.add_heading("Credits", required_height=10)
    by_credit: dict[str, list[str]] = {}
    for work in messages.list_displayed_works(result):
        description = " ".join(
            filter(None, [get_work_title(work), f"({format_work_byline(work)})", work.page])
        )
        by_credit.setdefault(format_work_credit(work) or "No credit recorded", []).append(
            description
        )
    for credit, works in by_credit.items():
        document.add_paragraph(f"{credit}: {'; '.join(works)}.", "caption", space_after=1)


def _add_works(
    document: ReportDocument,
    result: Examination,
    heading: str,
    works: Sequence[Neighbor | Version],
    previews: dict[int, bytes],
) -> None:
    if works:
        document.ensure_space(50)
        document.add_paragraph(heading)
    for row in iter_batches(works, _WORKS_PER_ROW):
        captions = [
            (get_work_title(w), format_work_byline(w), messages.format_score_label(result, w))
            for w in row
        ]
        items = [
            (previews[w.id], "\n".join(map(_truncate_caption, c)))
            for w, c in zip(row, captions, strict=True)
        ]
        document.add_image_row(items, 24, _WORKS_PER_ROW)


def _truncate_caption(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _MAX_CAPTION_LENGTH else text[: _MAX_CAPTION_LENGTH - 1] + "…"
