"""Restrict the collections that the current request can open or list."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_PREDICATE: ContextVar[Callable[[Path], bool] | None] = ContextVar("visibility", default=None)


@contextmanager
def restrict_collections(predicate: Callable[[Path], bool]) -> Iterator[None]:
    """Within the block, a collection exists only if `predicate` accepts its database path."""
    reset_token = _PREDICATE.set(predicate)
    try:
        yield
    finally:
        _PREDICATE.reset(reset_token)


def is_restricted() -> bool:
    """Return whether the current request is a visitor's."""
    return _PREDICATE.get() is not None


def is_visible(database_path: Path) -> bool:
    """Call this before reading the database, so that no error reveals a hidden collection."""
    predicate = _PREDICATE.get()
    return predicate is None or predicate(database_path)
