"""Errors whose message is meant for the user."""

import errno
import sqlite3
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class ArtsimError(Exception):
    """One line that names the cause and, where there is one, the remedy."""


class Cancelled(ArtsimError):
    """Raised by a progress callback to stop the operation that called it."""

    def __init__(self, message: str = "Stopped.") -> None:
        super().__init__(message)


# Caused by the input or the environment. Any other exception is a bug and keeps its traceback.
USER_ERRORS = (ArtsimError, OSError, sqlite3.DatabaseError)


def format_error(error: BaseException) -> str:
    """Return the message that an interface shows for one of `USER_ERRORS`."""
    error_number = getattr(error, "errno", None)
    sqlite_code = getattr(error, "sqlite_errorname", "")
    if error_number == errno.ENOSPC or sqlite_code == "SQLITE_FULL":
        return "The disk is full. Free some space and try again; what was stored is intact."
    if error_number in (errno.EACCES, errno.EROFS) or sqlite_code.startswith("SQLITE_READONLY"):
        location = getattr(error, "filename", None) or "the collection"
        return (
            f"No permission for {location}. If artsim must write there, set ARTSIM_HOME elsewhere."
        )
    if isinstance(error, sqlite3.DatabaseError):
        return f"The database could not be used: {error}."
    return str(error)


def get_first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


def format_validation_error(error: "ValidationError") -> str:
    """Return the first failure as "path.to.field: reason"."""
    failure = error.errors()[0]
    return f"{'.'.join(map(str, failure['loc']))}: {failure['msg']}"


def is_out_of_memory(error: BaseException) -> bool:
    """torch, OpenVINO and faiss each raise a RuntimeError with a different message."""
    markers = ("out of memory", "allocate memory", "failed to allocate", "bad_alloc")
    return isinstance(error, MemoryError) or any(marker in str(error).lower() for marker in markers)
