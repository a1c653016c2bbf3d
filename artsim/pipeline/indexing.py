"""Add works to collections, and index them with the active models' features."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from artsim.collection import editing
from artsim.collection.adding import add_entries
from artsim.collection.features import compute_missing_features
from artsim.collection.importers.catalog_updates import list_source_paths
from artsim.collection.importers.catalog_urls import list_catalog_works
from artsim.collection.importers.fetching import ServiceConfig, fetch_listing
from artsim.collection.importers.local import SourceScan
from artsim.collection.importing import merge_export, select_import_name
from artsim.collection.layout import get_collection_directory
from artsim.collection.originals import record_source_directories
from artsim.collection.report import AddReport, IgnoredItem
from artsim.collection.starter import open_collection
from artsim.collection.store import Collection
from artsim.collection.transfer import EXPORT_SUFFIX, read_exported_name
from artsim.pipeline.registry import list_active_features
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import PathLike
from artsim.runtime.formatting import format_count
from artsim.runtime.progress import Progress, ignore_progress

_CATALOG_HOSTS = ServiceConfig("the catalogue's hosts", request_interval=1)  # as for IIIF


def open_indexed_collection(name: str | None, progress: Progress = ignore_progress) -> Collection:
    """Open a collection, and compute the features that it is missing for the active models."""
    features = list_active_features()
    collection = open_collection(name, progress, features=features)
    compute_missing_features(collection, features, progress)
    return collection


def add_to_collection(
    name: str,
    sources: PathLike | Iterable[PathLike],
    *,
    artist: str = "",
    columns: Mapping[str, str] | None = None,
    fetch_images: bool = False,
    copy_files: bool = False,
    progress: Progress = ignore_progress,
) -> AddReport:
    """Add directories, zips, images, catalogues (CSV, xlsx or XML) and exported collections.

    Files already in the collection are skipped, so repeating the call resumes an interrupted add.
    `artist` applies to the images whose artist no catalogue gives. `columns` maps a catalogue's
    headers to fields, as in {"Wer": "artist"}. `fetch_images` downloads the images that a catalogue
    names only by URL. `copy_files` keeps copies of files on disk too, as of those in a zip.
    """
    get_collection_directory(name)  # validates `name` before the sources are read
    paths, artist = list_source_paths(sources), artist.strip()
    exports = {
        path: read_exported_name(path) for path in paths if path.suffix.lower() == EXPORT_SUFFIX
    }
    progress(0, 0, "Looking for pictures")
    report, features = AddReport(), list_active_features()
    with ExitStack() as open_files:
        scan = SourceScan([path for path in paths if path not in exports], open_files, columns)
        entries, remote_rows = scan.list_entries(artist, is_temporary=copy_files), scan.remote_rows
        if remote_rows and not fetch_images:
            message = (
                "Their pictures are only at URLs, which are fetched on request (--fetch-images)."
            )
            label = format_count(len(remote_rows), "catalogue row")
            scan.skipped.insert(0, IgnoredItem(label, message))
            remote_rows = []
        if not (entries or exports or remote_rows):
            reason = f" {scan.skipped[0].file}: {scan.skipped[0].error}" if scan.skipped else ""
            hint = " To correct works that are there already, apply the catalogue."
            raise ArtsimError(f"Found no pictures to add.{reason}{hint if scan.catalogs else ''}")
        for path in exports:  # first, so that their works keep their numbers
            report.include(merge_export(name, path, progress))
        if entries:
            collection = open_collection(name, progress, create=True, features=features)
            record_source_directories(collection, entries)
            report.include(add_entries(collection, entries, features, progress))
    report.skipped += scan.skipped
    if remote_rows:
        listing = list_catalog_works(remote_rows, artist)
        report.include(
            fetch_listing(name, _CATALOG_HOSTS, lambda _: listing, None, features, progress)
        )
    open_indexed_collection(name, progress)  # so that the next examination need not index it
    return report


def import_collection(
    path: PathLike,
    name: str | None = None,
    progress: Progress = ignore_progress,
    *,
    merge: bool = False,
) -> tuple[str, AddReport]:
    """Import an exported file as a new collection, and return its name. Works keep their numbers.

    The name is by default the exported one, with a number if that is in use: "Loans (2)". With
    `merge`, the works are added to the collection of that name. A corrupt collection of that name
    is repaired and then completed from the file.
    """
    path = Path(path).expanduser()
    exported_name = read_exported_name(path)
    name = (name or exported_name).strip() if merge else select_import_name(exported_name, name)
    report = merge_export(name, path, progress)
    return open_indexed_collection(name, progress).name, report


def reindex_collection(name: str, progress: Progress = ignore_progress) -> None:
    """Compute the active models' missing features, and delete other models' features."""
    collection = open_indexed_collection(name, progress)
    editing.delete_stale_features(collection, {feature.name for feature in list_active_features()})
