"""Suspend Pillow's decompression bomb check in the current thread only.

Pillow 13.1 runs the check while it parses JPEG and TIFF headers. Its only public control,
`Image.MAX_IMAGE_PIXELS`, is global: changing it would also disable the check in other threads.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from PIL import Image

_is_suspended = ContextVar("is_suspended", default=False)
_original_check = Image._decompression_bomb_check


def check_pillow_limit(size: tuple[int, int], **options: bool) -> None:
    """Raise `Image.DecompressionBombError` as Pillow does, except in `suspend_pillow_limit`."""
    if not _is_suspended.get():
        _original_check(size, **options)


@contextmanager
def suspend_pillow_limit() -> Iterator[None]:
    """For parsing a header. The caller must check the image's size before decoding it."""
    token = _is_suspended.set(True)
    try:
        yield
    finally:
        _is_suspended.reset(token)


Image._decompression_bomb_check = check_pillow_limit
