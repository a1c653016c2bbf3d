"""One memory budget for all images that a process decodes at the same time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from artsim.images.formats import ImageError

MAX_DECODING_BYTES = 1_100_000_000  # keeps a server, with its models, below 3 GB
_MAX_UNRESERVED_BYTES = 100_000_000  # an ordinary photograph never waits for a large scan
DEFAULT_REMEDY = "Save it as a TIFF or a baseline JPEG, which take far less."

_condition = threading.Condition()
_reserved_bytes = 0


class MemoryLimitError(ImageError):
    """Decoding would take more than `MAX_DECODING_BYTES`."""


@contextmanager
def reserve_memory(byte_count: int, remedy: str = DEFAULT_REMEDY) -> Iterator[None]:
    """Block until `byte_count` fits the budget. Nested reservations would deadlock."""
    global _reserved_bytes
    if byte_count > MAX_DECODING_BYTES:
        raise MemoryLimitError(
            f"The picture is too large: decoding it takes {byte_count / 1e6:,.0f} MB of memory, "
            f"and the limit is {MAX_DECODING_BYTES / 1e6:,.0f} MB. {remedy}"
        )
    if byte_count <= _MAX_UNRESERVED_BYTES:
        yield
        return
    with _condition:
        _condition.wait_for(lambda: _reserved_bytes + byte_count <= MAX_DECODING_BYTES)
        _reserved_bytes += byte_count
    try:
        yield
    finally:
        with _condition:
            _reserved_bytes -= byte_count
            _condition.notify_all()
