"""Add images to a collection. Each batch is one transaction, so a killed add can be resumed."""

from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from artsim.collection.database import CorruptCollectionError
from artsim.collection.embedded import apply_embedded_record
from artsim.collection.features import extract_features, write_features
from artsim.collection.originals import is_keeping_originals, keep_original
from artsim.collection.records import Entry, Record, list_changed_values
from artsim.collection.report import AddReport, Note, SkippedItem
from artsim.collection.store import Collection, insert_work
from artsim.encoders.encode import get_batch_size, get_prefetch_count
from artsim.encoders.head import StoredFeature
from artsim.images.loader import PREVIEW_SIZE, compute_sha256, encode_jpeg, load_picture
from artsim.runtime.concurrency import iter_batches, map_with_prefetch
from artsim.runtime.errors import ArtsimError, Cancelled
from artsim.runtime.progress import Progress, ignore_progress

_PREVIEW_ONLY_BATCH_SIZE = 16


@dataclass
class _PreparedBatch:
    rows: list[tuple[Record, str, bytes, tuple[int, int]]] = field(default_factory=list)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # by feature name, for `rows`
    hashes: list[tuple[Entry, str]] = field(default_factory=list)  # of every readable entry
    skipped: list[SkippedItem] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


def add_entries(
    collection: Collection,
    entries: Iterable[Entry],
    features: Sequence[StoredFeature],
    progress: Progress = ignore_progress,
) -> AddReport:
    """Store `entries` with `features`. Other features are computed later from the previews."""
    entry_count = len(entries) if isinstance(entries, Sized) else 0
    report = AddReport()
    progress(0, entry_count, "Adding pictures")
    # `get_batch_size` imports OpenVINO or torch, which an add without features does not need.
    batches = iter_batches(entries, get_batch_size() if features else _PREVIEW_ONLY_BATCH_SIZE)
    prepare_batch = partial(_prepare_batch, collection, features, is_keeping_originals())
    for batch in map_with_prefetch(prepare_batch, batches, get_prefetch_count()):
        new_hashes = _store_rows(collection, batch)
        for entry, sha256 in batch.hashes:
            if sha256 in new_hashes:
                new_hashes.remove(sha256)  # a later entry of this batch may be identical
                report.added += 1
            elif work := collection.find_work(sha256):
                changes = (
                    list_changed_values(work, entry.apply_catalog(work))
                    if entry.apply_catalog
                    else []
                )
                report.record_present(entry.record.file, work, [name for name, *_ in changes])
        report.include(AddReport(skipped=batch.skipped, notes=batch.notes))
        progress(report.seen, entry_count, "Adding pictures")
    return report


def _store_rows(collection: Collection, batch: _PreparedBatch) -> set[str]:
    """Return the SHA-256 of each work that was inserted."""
    if not batch.rows:
        return set()
    with collection.begin_transaction(write=True) as database:
        ids = [insert_work(database, *row) for row in batch.rows]
        write_features(database, ids, batch.arrays)
    return {row[1] for row, id in zip(batch.rows, ids, strict=True) if id}


def _prepare_batch(
    collection: Collection,
    features: Sequence[StoredFeature],
    keeps_originals: bool,
    entries: list[Entry],
) -> _PreparedBatch:
    """Decode and encode the entries that are not yet in `collection`. Runs in a worker thread."""
    batch, images = _PreparedBatch(), []
    for entry in entries:
        try:
            source = entry.source if isinstance(entry.source, Path) else entry.source()
            sha256 = compute_sha256(source)
            loaded = None if collection.find_work(sha256) else load_picture(source, PREVIEW_SIZE)
        except (Cancelled, CorruptCollectionError):
            raise
        except ArtsimError as error:
            batch.skipped.append(SkippedItem(entry.record.file, str(error)))
            continue
        if loaded:
            record, sha256 = entry.record, loaded.sha256
            if entry.apply_catalog:
                record = entry.apply_catalog(apply_embedded_record(record, source))
            if loaded.page_count > 1:
                message = f"Only the first of its {loaded.page_count:,} pages was added."
                batch.notes.append(Note(record.file, message))
            images.append(loaded.image)
            batch.rows.append((record, sha256, encode_jpeg(loaded.image), loaded.size))
        if keeps_originals and entry.is_temporary:  # also for a present work that has no copy yet
            keep_original(collection.directory, sha256, source)
        batch.hashes.append((entry, sha256))
    if images and features:
        batch.arrays = extract_features(images, features)
    return batch
