"""Read a whole work from one database and write it to another, for exports and repairs."""

import json
import sqlite3
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from artsim.collection.features import write_features
from artsim.collection.records import RECORD_FIELDS, Work
from artsim.collection.store import convert_to_work, insert_work

MAX_WORK_ID = 2**31
BATCH_SIZE = 200  # keeps transactions short, so that concurrent searches and adds can proceed
_FEATURES_QUERY = """
    SELECT name, dtype, shape, data FROM features JOIN feature_kinds ON kind = id WHERE work = ?
"""


@dataclass(frozen=True)
class StoredWork:
    work: Work
    jpeg: bytes
    arrays: dict[str, np.ndarray]  # by feature name, each with one row


def read_validated_work(database: sqlite3.Connection, id: int) -> Work | None:
    """Read a row of any format version. Raises `ValueError` if a value has the wrong type."""
    cursor = database.execute("SELECT * FROM works WHERE id = ?", [id])
    if not (row := cursor.fetchone()):
        return None
    work = convert_to_work({c[0]: value for c, value in zip(cursor.description, row, strict=True)})
    texts = [work.sha256, *(getattr(work, name) for name in RECORD_FIELDS)]
    if not (
        isinstance(work.columns, dict)
        and all(isinstance(text, str) for text in [*texts, *work.columns.values()])
        and all(isinstance(n, int) and 0 <= n < MAX_WORK_ID for n in (id, work.width, work.height))
        and len(bytes.fromhex(work.sha256)) == 32  # it names a file
    ):
        raise ValueError(f"work {id} has an invalid value")
    return work


def read_preview_bytes(database: sqlite3.Connection, id: int) -> bytes:
    row = database.execute("SELECT jpeg FROM previews WHERE work = ?", [id]).fetchone()
    if not row or not isinstance(row[0], bytes):  # `load_picture` would treat a string as a path
        raise ValueError(f"the preview of work {id} must be a BLOB")
    return row[0]


def read_feature_arrays(database: sqlite3.Connection, id: int) -> dict[str, np.ndarray]:
    arrays = {}
    for name, dtype, shape, data in database.execute(_FEATURES_QUERY, [id]):
        with suppress(ValueError, TypeError):  # a corrupt feature is recomputed from the preview
            arrays[name] = np.frombuffer(data, np.dtype(dtype)).reshape(1, *json.loads(shape))
    return arrays


def write_stored_work(database: sqlite3.Connection, stored: StoredWork, id: int | None) -> bool:
    """Insert under `id`, or else under the next id. Return False if the SHA-256 is present."""
    work = stored.work
    if new_id := insert_work(
        database, work, work.sha256, stored.jpeg, (work.width, work.height), id
    ):
        write_features(database, [new_id], stored.arrays)
    return new_id is not None


def read_last_id(database: sqlite3.Connection) -> int:
    """Return the highest id that was ever assigned."""
    row = database.execute("SELECT seq FROM sqlite_sequence WHERE name = 'works'").fetchone()
    if row and not (isinstance(row[0], int) and 0 <= row[0] < MAX_WORK_ID):
        raise ValueError(f"the last id must be below {MAX_WORK_ID}, got {row[0]!r}")
    return row[0] if row else 0


def reserve_ids(database: sqlite3.Connection, last_id: int) -> None:
    """Make the ids that are assigned automatically start above `last_id`."""
    last_id = max(last_id, read_last_id(database))
    database.execute("DELETE FROM sqlite_sequence WHERE name = 'works'")
    database.execute("INSERT INTO sqlite_sequence VALUES ('works', ?)", [last_id])
