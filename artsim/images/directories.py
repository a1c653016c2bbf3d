"""List a directory's files, without the metadata files of operating systems and NAS drives."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from artsim.images.formats import SUFFIXES

IGNORED_NAMES = re.compile(r"\..*|~\$.*|__MACOSX|@eaDir|Thumbs\.db|desktop\.ini", re.I | re.S)


def list_files(
    directory: Path, on_error: Callable[[OSError], None] | None = None
) -> Iterator[Path]:
    visited = set()
    for parent, subdirectories, file_names in os.walk(
        directory, onerror=on_error, followlinks=True
    ):
        visited.add(os.path.realpath(parent))
        subdirectories[:] = [
            name
            for name in sorted(subdirectories)
            if not IGNORED_NAMES.fullmatch(name)
            and os.path.realpath(Path(parent, name)) not in visited
        ]
        for name in sorted(file_names):
            path = Path(parent, name)
            # Reading a named pipe would block.
            if not IGNORED_NAMES.fullmatch(name) and not path.is_fifo():
                yield path


def list_image_files(directory: Path) -> list[Path]:
    return sorted(path for path in list_files(directory) if path.suffix.lower() in SUFFIXES)
