"""Write examinations as a PDF report."""

from collections.abc import Iterable, Sized
from functools import cache
from pathlib import Path

from artsim.ai_detection.evidence import render_origin_evidence
from artsim.collection.store import Collection
from artsim.copy_detection.evidence import evidence
from artsim.images.formats import Unreadable
from artsim.images.thumbnails import create_thumbnail
from artsim.pipeline.results import Examination, release_image
from artsim.report.messages import list_displayed_works
from artsim.report.pages import ReportEntry, build_document
from artsim.report.references import verify_references
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import PathLike, write_atomically
from artsim.runtime.overwrite import check_output_paths
from artsim.runtime.progress import Progress, ignore_progress


def write_report(
    examinations: Examination | Iterable[Examination | Unreadable],
    path: PathLike,
    *,
    examiner: str = "",
    case: str = "",
    notes: str = "",
    progress: Progress = ignore_progress,
) -> None:
    """Write one result, or a batch with an overview. Only thumbnails are kept in memory.

    In a batch, a result whose file or works changed after the examination is listed as unreadable.
    """
    results = [examinations] if isinstance(examinations, Examination) else examinations
    total = len(results) if isinstance(results, Sized) else 0
    if Path(path).suffix.lower() != ".pdf":  # a mistyped command must not overwrite an image
        raise ArtsimError(f"A report's name must end in .pdf, and {Path(path).name} does not.")

    @cache
    def get_work_thumbnail(collection: str, id: int) -> bytes:
        return create_thumbnail(Collection(collection).read_preview(id), 220)

    def build_entry(result: Examination) -> ReportEntry:
        image, evidence_jpegs = result.image, []
        verify_references(result)
        if source := result.source:
            original = Collection(result.collection).load_preview_image(source.id)
            evidence_images = evidence(image, original, source.match)
            evidence_jpegs = [
                create_thumbnail(p, 400)
                for p in (
                    evidence_images.original,
                    evidence_images.aligned,
                    evidence_images.difference,
                )
            ]
            evidence_jpegs.append(create_thumbnail(evidence_images.regions, 900))
        previews = [
            (work.id, get_work_thumbnail(result.collection, work.id))
            for work in list_displayed_works(result)
        ]
        marked = render_origin_evidence(image, result.origin)
        return ReportEntry(
            release_image(result),
            create_thumbnail(image, 640),
            (*evidence_jpegs,),
            (*previews,),
            create_thumbnail(marked, 640) if marked else b"",
        )

    entries, errors = [], []
    for result in results:
        check_output_paths([path], [result.file])
        try:
            entry = build_entry(result) if isinstance(result, Examination) else ReportEntry(result)
        except ArtsimError as error:
            errors.append(error)
            entry = ReportEntry(Unreadable(result.file, str(error)))
        entries.append(entry)
        if total:
            progress(len(entries), total, "Preparing the report")
    if not entries:
        raise ArtsimError("There is nothing to report.")
    if len(errors) == len(entries):
        raise errors[0]
    document = build_document(entries, examiner, case, notes, progress)
    with write_atomically(Path(path)) as temporary_path:
        document.output(temporary_path)
