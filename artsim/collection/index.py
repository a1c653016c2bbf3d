"""Nearest-neighbor search with faiss. An index file is a cache that is rebuilt from SQLite."""

import sys
import threading
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import faiss
import numpy as np

from artsim.collection.features import compute_missing_features, list_indexed_ids, read_features
from artsim.collection.store import Collection
from artsim.encoders.head import StoredFeature
from artsim.runtime.concurrency import iter_batches
from artsim.runtime.files import write_atomically

# Reading fewer changed works from SQLite is faster than writing the index file.
_MIN_CHANGE_COUNT_TO_SAVE = 1000
_CHECKSUM_SIZE = 4  # an index file is a CRC-32, then faiss's serialization


def search_index(
    collection: Collection,
    feature: StoredFeature,
    queries: np.ndarray,
    k: int,
    *,
    included_ids: Sequence[int] | None = None,
    excluded_ids: Sequence[int] | None = None,
) -> list[dict[int, float]]:
    """For each query, return the `k` largest inner products by work id, in descending order.

    `included_ids` restricts the search to those ids. Otherwise, `excluded_ids` excludes those ids.
    """
    identity, revision = collection.get_revision()
    index = _get_cached_index(collection.directory / "indexes" / f"{identity}-{feature.name}.faiss")
    with index.lock:
        if index.revision != revision:
            index.sync_vectors(collection, feature)
            index.revision = revision
        return index.search_vectors(queries, k, included_ids, excluded_ids)


class _VectorIndex:
    """A flat inner-product index. A work may have several vectors, all labeled with its id."""

    def __init__(self, path: Path) -> None:
        self.path, self.lock, self.revision = path, threading.Lock(), -1
        self._index = _read_index(path)

    def sync_vectors(self, collection: Collection, feature: StoredFeature) -> None:
        """Add and remove vectors until the index has the same works as `collection`."""
        compute_missing_features(collection, [feature])
        stored_ids = list_indexed_ids(collection, feature)
        loaded_ids = faiss.vector_to_array(self._index.id_map) if self._index else stored_ids[:0]
        removed_ids = np.setdiff1d(loaded_ids, stored_ids)
        added_ids = np.setdiff1d(stored_ids, loaded_ids)
        if self._index and len(removed_ids):
            self._index.remove_ids(removed_ids)
        for ids in iter_batches(added_ids, 4096):
            if arrays := read_features(collection, feature, ids):
                rows = np.stack(list(arrays.values()))
                vectors = rows.reshape(-1, rows.shape[-1]).astype(np.float32)
                labels = np.repeat(list(arrays), len(vectors) // len(rows))
                self._index = self._index or faiss.IndexIDMap(faiss.IndexFlatIP(rows.shape[-1]))
                self._index.add_with_ids(vectors, labels)
        if self._index and len(removed_ids) + len(added_ids) >= _MIN_CHANGE_COUNT_TO_SAVE:
            _write_index(self._index, self.path)

    def search_vectors(
        self,
        queries: np.ndarray,
        k: int,
        included_ids: Sequence[int] | None,
        excluded_ids: Sequence[int] | None,
    ) -> list[dict[int, float]]:
        results: list[dict[int, float]] = [{} for _ in queries]
        if self._index is None:
            return results
        if sys.platform == "darwin":  # faiss's and torch's OpenMP runtimes can crash together
            faiss.omp_set_num_threads(1)
        parameters = None
        if (filter_ids := excluded_ids if included_ids is None else included_ids) is not None:
            batch_selector = faiss.IDSelectorBatch(np.asarray(filter_ids, np.int64))
            is_inverted = included_ids is None
            selector = faiss.IDSelectorNot(batch_selector) if is_inverted else batch_selector
            parameters = faiss.SearchParameters(sel=selector)
        queries = np.ascontiguousarray(queries, np.float32)
        scores, ids = self._index.search(queries, k, params=parameters)
        for result, row_ids, row_scores in zip(results, ids.tolist(), scores.tolist(), strict=True):
            for id, score in zip(row_ids, row_scores, strict=True):
                if id != -1:  # faiss pads with -1 when there are fewer than k results
                    result.setdefault(id, score)
        return results


@lru_cache(12)
def _get_cached_index(path: Path) -> _VectorIndex:
    return _VectorIndex(path)


def _read_index(path: Path) -> faiss.IndexIDMap | None:
    """Return None if the file is missing or corrupt."""
    # Python opens the file, because faiss cannot open every path on Windows.
    with suppress(OSError), path.open("rb") as file:
        # Verify before parsing: faiss would load corrupt vectors and return wrong results.
        expected_checksum, checksum = int.from_bytes(file.read(_CHECKSUM_SIZE)), 0
        while chunk := file.read(1 << 22):
            checksum = zlib.crc32(chunk, checksum)
        if checksum and checksum == expected_checksum:
            file.seek(_CHECKSUM_SIZE)
            return faiss.read_index(faiss.PyCallbackIOReader(file.read))
    return None


def _write_index(index: faiss.IndexIDMap, path: Path) -> None:
    checksum = 0

    def write_chunk(chunk: bytes) -> int:
        nonlocal checksum
        checksum = zlib.crc32(chunk, checksum)
        return file.write(chunk)

    # On a full or read-only disk the search continues, and the next process rebuilds the index.
    with (
        suppress(OSError, RuntimeError),
        write_atomically(path) as temporary_path,
        temporary_path.open("wb") as file,
    ):
        file.seek(_CHECKSUM_SIZE)
        faiss.write_index(index, faiss.PyCallbackIOWriter(write_chunk))
        file.seek(0)
        file.write(checksum.to_bytes(_CHECKSUM_SIZE))
