"""Name temporary files after their process, so that a later writer can delete abandoned ones."""

import os
import re
import secrets
import socket
import time
import zlib
from contextlib import suppress
from pathlib import Path

_HOST_ID = f"{zlib.crc32(os.fsencode(socket.gethostname())):08x}"
_NAME_PATTERN = re.compile(r"\.artsim-(?P<host_id>[0-9a-f]{8})-(?P<pid>\d{1,9})-[0-9a-f]{8}\b")
_MAX_IDLE_SECONDS = 24 * 3600  # covers another machine's process, and a reused PID


def create_temporary_path(path: Path) -> Path:
    """Return an unused hidden path beside `path`, with the same suffix."""
    return path.with_name(f".artsim-{_HOST_ID}-{os.getpid()}-{secrets.token_hex(4)}{path.suffix}")


def delete_abandoned_files(directory: Path) -> None:
    """Delete the temporary files of killed processes, including SQLite's journals of them."""
    for path in directory.glob(".artsim-*"):
        with suppress(OSError):  # deleted concurrently, or owned by another account
            if _is_abandoned(path):
                path.unlink()


def _is_abandoned(path: Path) -> bool:
    import psutil

    if not (match := _NAME_PATTERN.match(path.name)):
        return False
    if match["host_id"] == _HOST_ID and not psutil.pid_exists(int(match["pid"])):
        return True
    return path.stat().st_mtime < time.time() - _MAX_IDLE_SECONDS
