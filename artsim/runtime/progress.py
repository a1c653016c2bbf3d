"""The callback for progress reporting and cancellation."""

from collections.abc import Callable

# (done, total, message); total is 0 when unknown. To cancel, raise `Cancelled` from it.
Progress = Callable[[int, int, str], None]


def ignore_progress(done: int, total: int, message: str) -> None:
    """The default callback."""
