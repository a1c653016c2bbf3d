"""The collection endpoints. Only the owner's page has those that modify a collection."""

from dataclasses import asdict

import artsim
from artsim.collection.browsing import browse_collection
from artsim.collection.management import get_collection_sizes
from artsim.collection.starter import STARTER_NAME
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import Document
from artsim.ui.context import TabContext
from artsim.ui.endpoints import UploadPath, add_endpoint
from artsim.ui.listeners import ENCODER_QUEUE


def add_collection_endpoints(context: TabContext) -> None:
    if context.is_owner:
        add_endpoint(context, "collection_add", _add_works, **ENCODER_QUEUE)
    add_endpoint(context, "collections", _list_collections)
    add_endpoint(context, "collection_browse", _browse_collection)
    if context.is_owner:
        add_endpoint(context, "collection_correct", _correct_work)
        add_endpoint(context, "collection_remove", _remove_works)
        add_endpoint(context, "collection_delete", _delete_collection)


def _list_collections() -> list[Document]:
    """The collections that can be opened, with their numbers of works."""
    return [{"name": name, "works": size} for name, size in get_collection_sizes().items()]


def _browse_collection(
    name: str = STARTER_NAME,
    artist: str = "",
    words: str = "",
    description: str = "",
    page: int = 1,
) -> Document:
    """One page of a collection's works, narrowed by artist, words or a description."""
    result = browse_collection(
        name,
        artist=artist or None,
        words=words or "",
        description=description or "",
        page=page or 1,
    )
    return asdict(result)


def _add_works(name: str, files: list[UploadPath], artist: str = "") -> Document:
    """Add pictures, zips, a catalogue of them, or exported collections."""
    return asdict(
        artsim.add_to_collection(name or "", files or [], artist=artist or "", copy_files=True)
    )


def _correct_work(name: str, id: int, changes: dict[str, str]) -> Document:
    """Set a work's artist, title, year, genre, credit, licence, page or inventory_number."""
    if not isinstance(changes, dict):
        example = '{"title": "Irises"}'
        raise ArtsimError(f"`changes` must be an object such as {example}, got {changes!r}.")
    values = {field: str(value) for field, value in changes.items()}
    return asdict(artsim.correct_work(name, id or 0, **values))


def _remove_works(name: str, ids: list[int]) -> list[Document]:
    """Remove works by their numbers."""
    if not isinstance(ids, list) or not all(isinstance(work_id, int) for work_id in ids):
        raise ArtsimError(f"`ids` must be a list of integers, got {ids!r}.")
    return [asdict(work) for work in artsim.remove_works(name, ids)]


def _delete_collection(name: str) -> Document:
    """Delete a collection."""
    artsim.delete_collection(name or "")
    return {"deleted": name}
