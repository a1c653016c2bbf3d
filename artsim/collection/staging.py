"""Working directories that the next operation deletes if their process was killed."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = "artsim-unfinished-"  # not hidden, so that a user can find what a kill left


@contextmanager
def create_staging_directory(parent: Path) -> Iterator[Path]:
    """Yield an empty directory below `parent`, which the block may move elsewhere."""
    parent.mkdir(parents=True, exist_ok=True)
    delete_abandoned_directories(parent)
    lock_path = parent / f"{_PREFIX}{uuid.uuid4().hex}.lock"
    directory = lock_path.with_suffix("")
    try:
        with FileLock(lock_path):
            directory.mkdir()
            yield directory
    finally:
        _delete_directory(directory)


def delete_abandoned_directories(parent: Path) -> None:
    """Delete the staging directories whose lock no process holds."""
    for directory in parent.glob(_PREFIX + "[0-9a-f]" * 32):
        with suppress(OSError):  # includes filelock's Timeout, and a read-only disk
            with FileLock(directory.with_suffix(".lock"), blocking=False):
                pass
            _delete_directory(directory)


def _delete_directory(directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    with suppress(OSError):
        directory.with_suffix(".lock").unlink()
