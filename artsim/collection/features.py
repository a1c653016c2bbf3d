"""Read and write the stored features of works. Missing ones are computed from the previews."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from PIL import Image

from artsim.collection.store import Collection
from artsim.encoders.encode import encode_images, get_batch_size, get_prefetch_count
from artsim.encoders.head import StoredFeature
from artsim.runtime.blas import limit_blas_threads
from artsim.runtime.concurrency import iter_batches, map_with_prefetch
from artsim.runtime.progress import Progress, ignore_progress

_KIND_ID_SUBQUERY = "(SELECT id FROM feature_kinds WHERE name = ?)"


@limit_blas_threads()
def extract_features(
    images: Sequence[Image.Image], features: Sequence[StoredFeature]
) -> dict[str, np.ndarray]:
    """Return an array by feature name, with one row per image and floats as float16."""
    encoded = encode_images(images, {field for feature in features for field in feature.fields})
    arrays = {feature.name: feature.compute(encoded) for feature in features}
    return {
        name: array.astype(np.float16) if array.dtype.kind == "f" else array
        for name, array in arrays.items()
    }


def write_features(
    database: sqlite3.Connection, ids: Sequence[int | None], arrays: Mapping[str, np.ndarray]
) -> None:
    """Insert one row of each array per id. Skip ids that are None or were deleted concurrently."""
    insert = f"INSERT OR IGNORE INTO features SELECT id, {_KIND_ID_SUBQUERY}, ? FROM works"
    for name, rows in arrays.items():
        database.execute(
            "INSERT OR IGNORE INTO feature_kinds (name, dtype, shape) VALUES (?, ?, ?)",
            [name, rows.dtype.str, json.dumps(rows.shape[1:])],
        )
        database.executemany(
            f"{insert} WHERE id = ?",
            [(name, row.tobytes(), id) for id, row in zip(ids, rows, strict=True)],
        )


def read_features(
    collection: Collection, feature: StoredFeature, ids: Iterable[int]
) -> dict[int, np.ndarray]:
    """Return `feature` by work id, omitting the works that do not have it."""
    with collection.begin_transaction() as database:
        query = "SELECT id, dtype, shape FROM feature_kinds WHERE name = ?"
        if not (kind_row := database.execute(query, [feature.name]).fetchone()):
            return {}
        kind_id, dtype, shape = kind_row[0], np.dtype(kind_row[1]), json.loads(kind_row[2])
        query = "SELECT data FROM features WHERE work = ? AND kind = ?"
        rows = {int(id): database.execute(query, [int(id), kind_id]).fetchone() for id in ids}
    return {id: np.frombuffer(row[0], dtype).reshape(shape) for id, row in rows.items() if row}


def list_indexed_ids(collection: Collection, feature: StoredFeature) -> np.ndarray:
    """Return the ids of the works that have `feature`."""
    query = f"SELECT work FROM features WHERE kind = {_KIND_ID_SUBQUERY}"
    with collection.begin_transaction() as database:
        return np.fromiter((id for (id,) in database.execute(query, [feature.name])), np.int64)


def list_missing_features(
    collection: Collection, features: Sequence[StoredFeature]
) -> list[StoredFeature]:
    """Return those of `features` that any work is missing."""
    query = f"SELECT count(*) FROM features WHERE kind = {_KIND_ID_SUBQUERY}"
    with collection.begin_transaction() as database:
        (work_count,) = database.execute("SELECT count(*) FROM works").fetchone()
        return [
            feature
            for feature in features
            if database.execute(query, [feature.name]).fetchone()[0] < work_count
        ]


def compute_missing_features(
    collection: Collection, features: Sequence[StoredFeature], progress: Progress = ignore_progress
) -> None:
    """Compute from the previews those of `features` that any work is missing.

    Each batch is one transaction, so an interrupted call resumes on the next one.
    """
    if not (missing_features := list_missing_features(collection, features)):
        return
    all_ids = collection.list_ids()
    missing_ids = [np.setdiff1d(all_ids, list_indexed_ids(collection, f)) for f in missing_features]
    ids = np.unique(np.concatenate(missing_ids)).tolist()

    def process_batch(batch_ids: list[int]) -> int:
        if existing_ids := [work.id for work in collection.get_works(batch_ids)]:
            images = [collection.load_preview_image(id) for id in existing_ids]
            arrays = extract_features(images, missing_features)
            with collection.begin_transaction(write=True) as database:
                write_features(database, existing_ids, arrays)
        return len(batch_ids)

    done_count, batches = 0, iter_batches(ids, get_batch_size())
    for batch_size in map_with_prefetch(process_batch, batches, get_prefetch_count()):
        done_count += batch_size
        progress(done_count, len(ids), f"Indexing {collection.name} for the active models")
