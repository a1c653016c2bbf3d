"""Download images to disk and add them in batches, so an interrupted fetch repeats no download."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from artsim.collection.adding import add_entries
from artsim.collection.importers.web import HttpClient, RequestFailedError, ServiceUnavailableError
from artsim.collection.records import Entry, Record
from artsim.collection.report import AddReport, SkippedItem
from artsim.collection.store import Collection
from artsim.encoders.encode import get_batch_size
from artsim.encoders.head import StoredFeature
from artsim.images.formats import ImageError, identify_format
from artsim.images.loader import compute_sha256
from artsim.runtime.files import write_atomically

# One failure does not imply an outage, since a single image may be on a different host.
_MAX_CONSECUTIVE_FAILURE_COUNT = 3


@dataclass(frozen=True)
class RemoteImage:
    key: str  # stored in `downloads.address`; stable across runs, unlike a signed URL
    urls: tuple[str, ...] = ()  # tried in order; may be empty if `key` is already stored
    record: Record = field(default_factory=lambda: Record(file=""))


@dataclass(frozen=True)
class FailedDownload(SkippedItem):
    """An item that was skipped because its host was unavailable."""


class Downloader:
    def __init__(
        self, collection: Collection, features: Sequence[StoredFeature], client: HttpClient
    ) -> None:
        self._collection, self._features, self._client = collection, features, client
        self._pending_entries: dict[str, Entry] = {}  # by key: downloaded, but not yet added
        self._consecutive_failure_count = 0
        self.report = AddReport()
        with collection.begin_transaction() as database:
            query = "SELECT address FROM downloads JOIN works USING (sha256)"
            self.stored_keys = {key for (key,) in database.execute(query)}

    def download_image(self, item: RemoteImage | SkippedItem) -> RemoteImage | SkippedItem:
        """Write the image to disk. Thread-safe. Pass the result to `record_result`."""
        if isinstance(item, SkippedItem) or item.key in self.stored_keys:
            return item
        path, error_message = self._get_download_path(item.key), "The item has no image URL."
        if path.exists():
            return item
        for url in item.urls:
            try:
                data = self._client.fetch_bytes(url)
                identify_format(data[:64])
            except (RequestFailedError, ImageError) as error:
                error_message = str(error)
            except ServiceUnavailableError as error:
                return FailedDownload(item.record.file, str(error))
            else:
                with write_atomically(path) as temporary_path:
                    temporary_path.write_bytes(data)
                return item
        return SkippedItem(item.record.file, error_message)

    def record_result(self, item: RemoteImage | SkippedItem) -> None:
        """Count `item` in the report or queue it, and flush the queue when a batch is full."""
        has_failed = isinstance(item, FailedDownload)
        self._consecutive_failure_count = self._consecutive_failure_count + 1 if has_failed else 0
        if isinstance(item, SkippedItem):
            self.report.skipped.append(item)
            if self._consecutive_failure_count >= _MAX_CONSECUTIVE_FAILURE_COUNT:
                raise ServiceUnavailableError(item.error)
        elif item.key in self.stored_keys or item.key in self._pending_entries:
            self.report.present += 1
        else:
            path = self._get_download_path(item.key)
            self._pending_entries[item.key] = Entry(item.record, path, is_temporary=True)
            if len(self._pending_entries) >= get_batch_size():
                self.flush_entries()

    def flush_entries(self) -> None:
        """Add the pending entries to the collection, and delete their downloaded files."""
        if not self._pending_entries:
            return
        paths = {key: self._get_download_path(key) for key in self._pending_entries}
        # Safe to insert before the works: a key counts as stored only once a work has its SHA-256.
        with self._collection.begin_transaction(write=True) as database:
            rows = [(key, compute_sha256(path)) for key, path in paths.items()]
            database.executemany("INSERT OR REPLACE INTO downloads VALUES (?, ?)", rows)
        entries = list(self._pending_entries.values())
        self.report.include(add_entries(self._collection, entries, self._features))
        self.stored_keys.update(paths)
        for path in paths.values():
            path.unlink(missing_ok=True)
        self._pending_entries.clear()

    def _get_download_path(self, key: str) -> Path:
        return self._collection.directory / "downloads" / hashlib.sha256(key.encode()).hexdigest()
