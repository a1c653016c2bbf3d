"""Long-running collection operations as background jobs."""

import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath

from artsim.collection.importers.catalog import CATALOG_SUFFIXES
from artsim.collection.importers.files import sanitize_relative_path, strip_common_directory
from artsim.collection.layout import get_collection_directory
from artsim.collection.originals import record_missing_sizes
from artsim.collection.report import AddReport
from artsim.collection.starter import open_collection
from artsim.collection.store import Collection
from artsim.collection.transfer import EXPORT_SUFFIX
from artsim.jobs.context import JobContext
from artsim.jobs.job import Job, list_jobs
from artsim.jobs.launch import start_job
from artsim.pipeline import fetching
from artsim.pipeline.indexing import add_to_collection, reindex_collection
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import Document
from artsim.runtime.formatting import format_count
from artsim.runtime.home import get_home_directory

JOB_KIND = "collection"
_STANDALONE_SUFFIXES = (".zip", EXPORT_SUFFIX, *CATALOG_SUFFIXES, ".xls")
_FETCHERS: dict[str, Callable[..., AddReport]] = {
    "wikidata": fetching.fetch_wikidata,
    "contemporaries": fetching.fetch_contemporaries,
    "iiif": fetching.fetch_iiif,
    "huggingface": fetching.fetch_huggingface,
}
_UPLOAD_TTL = 3600  # seconds; a newer unreferenced upload may belong to a job that is starting


@dataclass(frozen=True)
class AddSources:
    label: str  # names them in the job's title
    paths: list[str]
    staged: str = ""  # for uploads, the name of their staging directory


def start_collection_job(operation: str, title: str, name: str, **arguments: object) -> Job:
    """Start `operation` (the end of a key of `JOB_TARGETS`) on the collection `name`."""
    get_collection_directory(name)  # raises for an invalid name before the job starts
    _delete_expired_uploads()
    arguments = {"name": name.strip(), **arguments}
    return start_job(JOB_KIND, f"artsim.jobs.collections:{operation}", arguments, title=title)


def start_add_job(name: str, sources: AddSources, **options: object) -> Job:
    """`options` are keyword arguments of `run_import`."""
    if not all(map(os.path.exists, sources.paths)):
        raise ArtsimError(f"{sources.label} can no longer be found. Choose the files again.")
    if sources.staged:
        os.utime(_get_staging_directory(sources.staged))  # restarts `_UPLOAD_TTL`
    title = f"Add {sources.label} to {name}"
    return start_collection_job(
        "add", title, name, sources=sources.paths, staged=sources.staged, **options
    )


def stage_uploads(uploads: Iterable[tuple[str, Path]]) -> AddSources:
    """Copy `uploads` (path on the client, local path) to a new staging directory."""
    _delete_expired_uploads()
    local_paths = {sanitize_relative_path(client_path): path for client_path, path in uploads}
    if not local_paths or PurePosixPath() in local_paths:
        raise ArtsimError("Choose pictures, a folder or a zip first.")
    staging_directory = _get_staging_directory(uuid.uuid4().hex)
    # A zip, a catalog or an export outside any uploaded directory is a separate source.
    standalone_paths = {
        path: staging_directory / path
        for path in local_paths
        if len(path.parts) == 1 and path.suffix.lower() in _STANDALONE_SUFFIXES
    }
    other_paths = [path for path in local_paths if path not in standalone_paths]
    destinations = standalone_paths | {
        path: staging_directory / "files" / stripped_path
        for path, stripped_path in zip(
            other_paths, strip_common_directory(other_paths), strict=True
        )
    }
    for client_path, destination in destinations.items():
        # On Windows, a drive letter would escape the directory.
        if not destination.resolve().is_relative_to(staging_directory.resolve()):
            raise ArtsimError(f"The file name {client_path} is not valid on this system.")
        destination.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(local_paths[client_path], destination)
        except OSError:  # on different file systems
            shutil.copyfile(local_paths[client_path], destination)
    source_paths = [staging_directory / "files", *standalone_paths.values()]
    sources = [str(path) for path in source_paths if path.exists()]
    return AddSources("uploads", sources, staging_directory.name)


def delete_staged_uploads(staged: str) -> None:
    if staged:
        shutil.rmtree(_get_staging_directory(staged), ignore_errors=True)


def _get_staging_directory(staged: str) -> Path:
    return get_home_directory() / "uploads" / staged


def _delete_expired_uploads() -> None:
    """Delete the staging directories of jobs that were deleted, or were never started."""
    referenced_names = {job.arguments.get("staged") for job in list_jobs(JOB_KIND)}
    expiry_time = time.time() - _UPLOAD_TTL
    for directory in (get_home_directory() / "uploads").glob("*"):
        if directory.name not in referenced_names and directory.stat().st_mtime < expiry_time:
            shutil.rmtree(directory, ignore_errors=True)


def run_import(
    context: JobContext,
    name: str,
    sources: list[str],
    artist: str = "",
    staged: str = "",
    columns: dict[str, str] | None = None,
    fetch_images: bool = False,
) -> Document:
    """`staged` is the name of a staging directory to delete after a successful import."""
    report = add_to_collection(
        name,
        sources,
        artist=artist,
        columns=columns,
        fetch_images=fetch_images,
        copy_files=bool(staged),
        progress=context.report_progress,
    )
    delete_staged_uploads(staged)
    return _serialize_report(name, report)


def run_download(context: JobContext, name: str, service: str, **request: object) -> Document:
    return _serialize_report(
        name, _FETCHERS[service](name, **request, progress=context.report_progress)
    )


def run_reindexing(context: JobContext, name: str) -> Document:
    reindex_collection(name, context.report_progress)
    return {"sentence": f"{name} is indexed for the active models."}


def run_duplicate_search(context: JobContext, name: str) -> Document:
    from artsim.copy_detection.duplicates import find_duplicates

    collection = open_collection(name, context.report_progress)
    identity, _ = collection.get_revision()
    duplicates = find_duplicates(name, context.report_progress)
    record_missing_sizes(collection, {work for pair in duplicates for work in (pair.a, pair.b)})
    pairs = [[pair.a.id, pair.b.id, pair.kind, pair.confidence] for pair in duplicates]
    message = f"Found {format_count(len(pairs), 'pair')} of duplicates or versions in {name}."
    return {"sentence": message, "identity": identity, "pairs": pairs}


def run_threshold_check(context: JobContext, name: str) -> Document:
    from artsim.pipeline.threshold_check import check_origin_threshold

    identity, _ = open_collection(name, context.report_progress).get_revision()
    report = check_origin_threshold(name, context.report_progress)
    return {"sentence": report.message, "identity": identity, "positive_ids": report.positive_ids}


def find_latest_result(operation: str, collection: Collection) -> Document | None:
    """Return the result of the newest finished `operation` on `collection`, under any name."""
    identity, _ = collection.get_revision()
    jobs = (job for job in list_jobs(JOB_KIND) if job.target.endswith(f":{operation}"))
    results = (job.status().result or {} for job in jobs)
    return next((result for result in results if result.get("identity") == identity), None)


def _serialize_report(name: str, report: AddReport) -> Document:
    return {"sentence": report.sentence(name), **asdict(report)}
