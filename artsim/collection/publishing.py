"""The collections that visitors may see, stored by identity.

A published collection therefore stays published when it is renamed, and a new collection under a
deleted one's name is private.
"""

from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from artsim.collection.database import open_transaction
from artsim.collection.layout import get_collection_directory
from artsim.collection.starter import STARTER_NAME, is_starter
from artsim.collection.store import Collection
from artsim.runtime.errors import USER_ERRORS, ArtsimError
from artsim.runtime.files import DocumentFormat, read_document, write_document
from artsim.runtime.home import get_home_directory

PUBLISHED_FORMAT = DocumentFormat()


def publish_collection(name: str) -> None:
    """Let visitors browse the collection `name` and examine images against it."""
    if not is_starter(name):
        _set_published(Collection(name), True)


def unpublish_collection(name: str) -> None:
    """Hide the collection `name` from visitors, starting with their next request."""
    if is_starter(name):
        raise ArtsimError("Visitors always see the starter collection, so it cannot be hidden.")
    _set_published(Collection(name), False)


def is_published(name: str) -> bool:
    return is_starter(name) or Collection(name).get_revision()[0] in _read_identities()


def is_published_database(database_path: Path) -> bool:
    """The predicate for `restrict_collections`. On any read error, the collection is private."""
    if database_path.parent == get_collection_directory(STARTER_NAME):
        return True
    with suppress(*USER_ERRORS):
        if identities := _read_identities():
            with open_transaction(database_path) as database:
                rows = database.execute("SELECT value FROM meta WHERE key = 'identity'")
                return any(identity in identities for (identity,) in rows)
    return False


def _set_published(collection: Collection, is_public: bool) -> None:
    path, (identity, _) = _get_document_path(), collection.get_revision()
    with FileLock(path.with_suffix(".lock")):
        identities = _read_identities()
        identities = identities | {identity} if is_public else identities - {identity}
        write_document(path, PUBLISHED_FORMAT, {"identities": sorted(identities)})


def _read_identities() -> set[str]:
    if not (path := _get_document_path()).exists():
        return set()
    identities = read_document(path, PUBLISHED_FORMAT).get("identities")
    if not isinstance(identities, list):
        raise ArtsimError(f"{path} is damaged. Restore it from a copy or delete it.")
    return set(map(str, identities))


def _get_document_path() -> Path:
    return get_home_directory() / "published.json"
