"""Create, list and rename the collections in the home directory."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from artsim.collection.database import (
    DATABASE_FILE_NAME,
    FORMAT,
    CorruptCollectionError,
    convert_corruption_errors,
    open_transaction,
    read_intact_version,
)
from artsim.collection.layout import (
    get_collection_directory,
    get_collections_directory,
    get_staging_root,
    has_collection,
    lock_collections_directory,
    move_collection_directory,
    read_name_file,
    require_unused_name,
    write_name_file,
)
from artsim.collection.originals import measure_kept_megabytes
from artsim.collection.staging import delete_abandoned_directories
from artsim.collection.starter import STARTER_NAME, is_starter, list_starter_entries
from artsim.collection.store import Collection, read_stored_name, stage_collection
from artsim.collection.visibility import is_visible
from artsim.runtime.errors import USER_ERRORS, ArtsimError, format_error


@dataclass(frozen=True)
class CollectionInfo:
    name: str
    works: int = 0
    megabytes: float = 0  # of the database
    problem: str = ""  # the error message, if the collection cannot be opened
    originals_megabytes: float = 0  # of the files that it keeps
    is_corrupt: bool = False  # `repair_collection` resolves `problem`


def create_collection(name: str) -> None:
    """Create an empty collection. Adding works under a new name also creates one."""
    require_free_name(name)
    with stage_collection(name.strip()):
        pass


def rename_collection(name: str, new_name: str) -> None:
    """Rename a collection. Its works keep their numbers, and it stays published if it was."""
    if is_starter(name):
        raise ArtsimError(
            "The starter collection cannot be renamed. Export it, and import it under a new name."
        )
    collection, new_name = Collection(name), new_name.strip()
    with lock_collections_directory():
        is_moving = get_collection_directory(new_name) != collection.directory
        if is_moving:
            require_free_name(new_name)
        # This is the commit point. After a kill, `_list_directories` completes the move.
        old_name = store_name(collection.directory, new_name)
        try:
            if is_moving:
                move_collection_directory(collection.directory, new_name)
        except OSError:  # Windows cannot move a directory in which a file is open
            store_name(collection.directory, old_name)
            raise


def list_collections() -> list[CollectionInfo]:
    """Return the starter collection, even if it is not built yet, then the others by name."""
    delete_abandoned_directories(get_staging_root())
    return [
        replace(info, originals_megabytes=measure_kept_megabytes(directory))
        for directory, info in _list_directories().items()
    ]


def get_collection_sizes() -> dict[str, int]:
    """Return the work count of each collection that can be opened, by name."""
    return {info.name: info.works for info in _list_directories().values() if not info.problem}


def list_collection_names() -> list[str]:
    return list(get_collection_sizes())


def require_free_name(name: str) -> None:
    if is_starter(name):  # it exists even before it is built
        raise ArtsimError(f"A collection named {name.strip()!r} already exists.")
    require_unused_name(name)


def store_name(directory: Path, name: str) -> str:
    """Write `name` to the collection in `directory`, and return its previous name."""
    with open_transaction(directory / DATABASE_FILE_NAME, write=True) as database:
        old_name = read_stored_name(database)
        database.execute("UPDATE meta SET value = ? WHERE key = 'name'", [name])
    write_name_file(directory, name)
    return old_name


def read_collection_info(directory: Path) -> CollectionInfo | None:
    """Read the name and size of a collection in any older or current format, without migrating."""
    path, name = directory / DATABASE_FILE_NAME, read_name_file(directory)
    try:
        with convert_corruption_errors(name):
            version = read_intact_version(path)
            with open_transaction(path) as database:
                name = read_stored_name(database)
                FORMAT.check_version(version, "It")
                (work_count,) = database.execute("SELECT count(*) FROM works").fetchone()
        return CollectionInfo(name, work_count, round(path.stat().st_size / 1e6, 1))
    except USER_ERRORS as error:
        if not has_collection(directory):  # not a collection, or moved concurrently
            return None
        is_corrupt = isinstance(error, CorruptCollectionError)
        return CollectionInfo(name, problem=format_error(error), is_corrupt=is_corrupt)


def _list_directories() -> dict[Path, CollectionInfo]:
    infos = {}
    for directory in get_collections_directory().glob("[!.]*"):
        if is_visible(directory / DATABASE_FILE_NAME) and (info := read_collection_info(directory)):
            infos[directory if info.problem else _complete_rename(directory, info.name)] = info
    starter_directory = get_collection_directory(STARTER_NAME)
    starter = infos.pop(starter_directory, None)
    if not starter or starter.is_corrupt:  # opening it builds it
        starter = CollectionInfo(STARTER_NAME, len(list_starter_entries()))
    others = sorted(infos.items(), key=lambda item: item[1].name.casefold())
    return {starter_directory: starter, **dict(others)}


def _complete_rename(directory: Path, name: str) -> Path:
    """Move `directory` to where its stored `name` belongs, and return that path."""
    with suppress(*USER_ERRORS):
        if (destination := get_collection_directory(name)) != directory:
            with lock_collections_directory():
                if (info := read_collection_info(directory)) and info.name == name:
                    move_collection_directory(directory, name)
        return destination
    return directory
