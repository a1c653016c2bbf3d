"""List the images that a catalog names only by URL, for a fetch that the user has requested."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from artsim.collection.importers.catalog import CatalogRow
from artsim.collection.importers.catalog_matching import list_remote_urls
from artsim.collection.importers.catalog_references import list_url_paths
from artsim.collection.importers.downloads import RemoteImage
from artsim.collection.importers.fetching import WorkListing
from artsim.collection.records import Record


def list_catalog_works(rows: Sequence[CatalogRow], artist: str) -> WorkListing:
    """`artist` is the default for rows that name none."""
    images = [
        RemoteImage(url, (url,), row.update_record(Record(file=_get_file_name(url), artist=artist)))
        for row in rows
        for url in list_remote_urls(row)
    ]
    return WorkListing(len(images), lambda stored_keys: images)


def _get_file_name(url: str) -> str:
    return PurePosixPath(next(iter(list_url_paths(url)), "")).name or url
