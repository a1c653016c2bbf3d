"""Iterate over the boxes of an ISO base media file, such as a JPEG XL container."""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO

_MAX_BOX_COUNT = 10_000


def iter_boxes(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Yield the type and content size of each top-level box, with `file` at its content."""
    offset, file_size = 0, file.seek(0, os.SEEK_END)
    for _ in range(_MAX_BOX_COUNT):
        if offset + 8 > file_size:
            return
        file.seek(offset)
        box_size, box_type = struct.unpack(">I4s", file.read(8))
        if box_size == 1:
            (box_size,) = struct.unpack(">Q", file.read(8))
        offset = min(file_size, offset + box_size) if box_size else file_size
        if offset < file.tell():
            raise ValueError(f"The size of box {box_type!r} is less than its header's.")
        yield box_type, offset - file.tell()
