"""Download the works that a web service lists, and add them to a collection."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice

from filelock import FileLock, Timeout

from artsim.collection.importers.downloads import Downloader, RemoteImage
from artsim.collection.importers.web import HttpClient, RequestFailedError, ServiceUnavailableError
from artsim.collection.layout import get_collection_directory
from artsim.collection.report import AddReport, SkippedItem
from artsim.collection.starter import open_collection
from artsim.encoders.head import StoredFeature
from artsim.runtime.concurrency import map_with_prefetch
from artsim.runtime.errors import ArtsimError
from artsim.runtime.formatting import format_count
from artsim.runtime.home import get_home_directory
from artsim.runtime.progress import Progress


@dataclass(frozen=True)
class ServiceConfig:
    name: str
    request_interval: float = 0  # minimum seconds between the starts of two requests
    worker_count: int = 1  # download thread count


@dataclass(frozen=True)
class WorkListing:
    item_count: int  # 0 if unknown
    # Receives the keys that are already stored.
    iter_items: Callable[[Container[str]], Iterable[RemoteImage | SkippedItem]]


def fetch_listing(
    name: str,
    service: ServiceConfig,
    list_works: Callable[[HttpClient], WorkListing],
    limit: int | None,
    features: Sequence[StoredFeature],
    progress: Progress,
) -> AddReport:
    """Add the first `limit` works. Stored works count too, so a rerun completes the same set."""
    get_collection_directory(name)  # validates `name` before the first request
    if limit is not None and not 0 < limit < 10**9:
        raise ArtsimError(
            f'limit ("At most so many works") must be from 1 to 999,999,999, got {limit}.'
        )
    done_count, total_count = 0, 0

    def report_progress(message: str) -> None:
        progress(done_count, total_count, message)

    with (
        _lock_service(service, report_progress),
        closing(HttpClient(report_progress, service.request_interval)) as client,
    ):
        report_progress(f"Looking up the works at {service.name}")
        listing = list_works(client)
        total_count = min(listing.item_count, limit or listing.item_count)
        collection = open_collection(name, progress, create=True, features=features)
        downloader = Downloader(collection, features, client)
        items = islice(listing.iter_items(downloader.stored_keys), limit)
        results: Iterable[RemoteImage | SkippedItem] = map(downloader.download_image, items)
        if service.worker_count > 1:
            results = map_with_prefetch(downloader.download_image, items, service.worker_count)
        try:
            for result in results:
                downloader.record_result(result)
                done_count += 1
                report_progress("Downloading pictures")
        except (ServiceUnavailableError, RequestFailedError) as error:
            downloader.flush_entries()
            raise ArtsimError(
                f"{error} Stopped after adding {format_count(downloader.report.added, 'work')}. "
                "Repeat the request to resume."
            ) from error
        downloader.flush_entries()
    return downloader.report


@contextmanager
def _lock_service(service: ServiceConfig, on_wait: Callable[[str], None]) -> Iterator[None]:
    """Serialize fetches across processes. Two at once would double the request rate."""
    get_home_directory().mkdir(parents=True, exist_ok=True)
    lock = FileLock(get_home_directory() / f".{service.name}.lock")
    while not lock.is_locked:
        with suppress(Timeout):
            lock.acquire(timeout=1)
        if not lock.is_locked:
            on_wait(f"Waiting for another fetch from {service.name}")
    try:
        yield
    finally:
        lock.release()
