"""Atomic file writes, and JSON documents with a format version."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from artsim.runtime.errors import ArtsimError
from artsim.runtime.migrations import StoredFormat
from artsim.runtime.temporary_files import create_temporary_path, delete_abandoned_files

PathLike = str | os.PathLike[str]
Document = dict[str, Any]  # parsed JSON, which its reader validates
DocumentFormat = StoredFormat[Document]


def unquote_path(text: str | None) -> str:
    """Strip whitespace, and the quotation marks that Windows adds to a copied path."""
    return (text or "").strip().strip('"')


@contextmanager
def write_atomically(path: Path, *, sync: bool = True) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block exits without an exception.

    `sync=False` skips fsync, for caches whose readers detect a file truncated by a power loss.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    _clean_directory(path.parent, int(time.monotonic()))
    temporary_path = create_temporary_path(path)
    try:
        yield temporary_path
        if sync:
            with temporary_path.open("r+b") as file:
                os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@lru_cache(512)
def _clean_directory(directory: Path, second: int) -> None:
    """Cached by `second`, since listing a large directory for every write would be quadratic."""
    delete_abandoned_files(directory)


def write_document(
    path: Path, stored_format: DocumentFormat, content: Mapping[str, object]
) -> None:
    text = json.dumps({"format": stored_format.version, **content}, indent=1, ensure_ascii=False)
    with write_atomically(path) as temporary_path:
        # A file name that is not UTF-8 has lone surrogates. This stores them as JSON escapes.
        temporary_path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")


def read_document(path: Path, stored_format: DocumentFormat) -> Document:
    """Parse the JSON at `path` and migrate it to the current version. The file is not modified."""
    try:
        content: Document = json.loads(path.read_bytes())
        stored_format.migrate(content, int(content.pop("format")), str(path))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ArtsimError(f"{path} is damaged. Restore it from a copy or delete it.") from error
    return content
