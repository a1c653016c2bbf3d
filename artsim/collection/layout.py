"""The directories of collections in the home directory, and the file that names each."""

import hashlib
import re
import shutil
import unicodedata
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock

from artsim.collection.database import DATABASE_FILE_NAME
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import DocumentFormat, read_document, write_document
from artsim.runtime.home import get_home_directory

MAX_NAME_LENGTH = 100
_NAME_FILE_NAME = "name.json"  # identifies a collection whose database is unreadable
_NAME_FORMAT = DocumentFormat()


class CollectionExistsError(ArtsimError):
    """The name for a new collection is in use."""


def get_collections_directory() -> Path:
    return get_home_directory() / "collections"


def get_staging_root() -> Path:
    return get_collections_directory() / ".staging"


def get_collection_directory(name: str) -> Path:
    """Validate `name`, and derive from it a directory name that is safe on any file system."""
    name = name.strip()
    if not name:
        raise ArtsimError("The collection name must not be empty.")
    if len(name) > MAX_NAME_LENGTH or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise ArtsimError(
            f"The collection name must be one line of up to {MAX_NAME_LENGTH} characters, "
            f"got {name[: 2 * MAX_NAME_LENGTH]!r}."
        )
    normalized_name = unicodedata.normalize("NFC", name).casefold()
    slug = re.sub(r"[^a-z0-9]+", "-", normalized_name)[:40].strip("-")
    digest = hashlib.sha256(normalized_name.encode()).hexdigest()[:8]
    return get_collections_directory() / f"{slug}-{digest}"


def has_collection(directory: Path) -> bool:
    """Also true if the collection is corrupt."""
    return any((directory / name).exists() for name in (DATABASE_FILE_NAME, _NAME_FILE_NAME))


def find_collection_directory(name: str) -> Path:
    """Also accepts a directory's name, which stands in for a name that is unreadable."""
    candidates = (path for path in get_collections_directory().glob("[!.]*") if path.name == name)
    for directory in (get_collection_directory(name), *candidates):
        if has_collection(directory):
            return directory
    raise ArtsimError(f"There is no collection named {name.strip()!r}.")


def lock_collections_directory() -> BaseFileLock:
    """Return the lock that is held while a collection's directory is moved. Not reentrant."""
    get_collections_directory().mkdir(parents=True, exist_ok=True)
    return FileLock(get_collections_directory() / ".lock")


def require_unused_name(name: str) -> Path:
    """Return the directory of a future collection `name`."""
    if has_collection(directory := get_collection_directory(name)):
        raise CollectionExistsError(f"A collection named {name.strip()!r} already exists.")
    return directory


def move_collection_directory(directory: Path, name: str) -> None:
    """Make `directory` that of the collection `name`. Requires `lock_collections_directory`."""
    destination = require_unused_name(name)
    # A job that was running when its collection was deleted may have recreated the directory.
    shutil.rmtree(destination, ignore_errors=True)
    directory.rename(destination)


def find_unused_name(name: str) -> str:
    """Return `name`, or else the first of "`name` (2)", "`name` (3)"... that no collection has."""
    candidate, number = name, 1
    while has_collection(get_collection_directory(candidate)):
        number += 1
        candidate = f"{name[: MAX_NAME_LENGTH - 10]} ({number})"
    return candidate


def write_name_file(directory: Path, name: str) -> None:
    write_document(directory / _NAME_FILE_NAME, _NAME_FORMAT, {"name": name})


def read_name_file(directory: Path, *guesses: str) -> str:
    """Without the file, as in format 1, return a name that gives `directory`, or else its name."""
    with suppress(OSError, ArtsimError, KeyError):
        return str(read_document(directory / _NAME_FILE_NAME, _NAME_FORMAT)["name"])
    slug = directory.name.rpartition("-")[0]
    for name in (*guesses, slug, slug.replace("-", " ")):
        with suppress(ArtsimError):
            if get_collection_directory(name).name == directory.name:
                return name.strip()
    return directory.name
