"""Update the works of a collection. Each operation is one transaction."""

from collections.abc import Container
from dataclasses import replace

from artsim.collection.records import EDITABLE_FIELDS, Work
from artsim.collection.starter import open_collection
from artsim.collection.store import Collection, update_work
from artsim.runtime.errors import ArtsimError


def correct_work(name: str, id: int, /, **changes: str) -> Work:
    """Set a work's `artist`, `title`, `year`, `inventory_number` or other record field."""
    collection = open_collection(name)
    if unknown_fields := changes.keys() - EDITABLE_FIELDS:
        raise ArtsimError(
            f"The editable fields are {', '.join(EDITABLE_FIELDS)}, "
            f"got {', '.join(sorted(unknown_fields))}."
        )
    # Take the write lock before reading, so that a concurrent update is not lost.
    with collection.begin_transaction(write=True) as database:
        (work,) = collection.require_works([id])
        update_work(database, id, replace(work, **changes))  # type: ignore[arg-type]
    return collection.require_works([id])[0]


def rename_artist(name: str, old: str, new: str) -> int:
    """Set the artist to `new` in every work by any spelling of `old`. Return the work count."""
    collection = open_collection(name)
    with collection.begin_transaction(write=True) as database:
        works = collection.get_works(collection.list_ids(old))
        if not works:
            raise ArtsimError(f"The collection {collection.name!r} has no work by {old!r}.")
        for work in works:
            update_work(database, work.id, replace(work, artist=new))
    return len(works)


def mark_distinct_works(name: str, first_id: int, second_id: int) -> None:
    """Keep both works of a pair, which `find_duplicates` then no longer reports."""
    collection = open_collection(name)
    if first_id == second_id:
        raise ArtsimError(f"The two work numbers must differ, got {first_id} twice.")
    hashes = sorted(work.sha256 for work in collection.require_works([first_id, second_id]))
    with collection.begin_transaction(write=True) as database:
        database.execute("INSERT OR IGNORE INTO distinct_pairs VALUES (?, ?)", hashes)


def list_distinct_pairs(collection: Collection) -> set[frozenset[int]]:
    """Return the ids of each pair that was passed to `mark_distinct_works`."""
    query = """
        SELECT first.id, second.id FROM distinct_pairs
        JOIN works first ON a = first.sha256 JOIN works second ON b = second.sha256
    """
    with collection.begin_transaction() as database:
        return set(map(frozenset, database.execute(query)))


def delete_stale_features(collection: Collection, active_names: Container[str]) -> None:
    """Delete the features not in `active_names`, and all index files, which a search rebuilds."""
    with collection.begin_transaction(write=True) as database:
        names = {name for (name,) in database.execute("SELECT name FROM feature_kinds")}
        stale_rows = [[name] for name in names if name not in active_names]
        database.executemany("DELETE FROM feature_kinds WHERE name = ?", stale_rows)
    for index_path in collection.directory.glob("indexes/*"):
        index_path.unlink(missing_ok=True)
