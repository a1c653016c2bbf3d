"""The temporary directory for uploads and downloads, and the expiry of its files."""

import atexit
import os
import shutil
import tempfile
import threading
import time
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path

PUBLIC_EXPIRY_HOURS = 1
LOCAL_EXPIRY_HOURS = 24


@cache
def get_upload_directory() -> Path:
    """Return this process's own GRADIO_TEMP_DIR, creating it on the first call.

    Gradio serves every file in that directory, and its default is shared by all Gradio apps.
    """
    parent = os.environ.get("GRADIO_TEMP_DIR")
    if parent:
        Path(parent).mkdir(parents=True, exist_ok=True)
    directory = Path(tempfile.mkdtemp(prefix="artsim-", dir=parent)).resolve()
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    os.environ["GRADIO_TEMP_DIR"] = str(directory)
    return directory


def create_scratch_directory() -> Path:
    """Create a directory for uploads or downloads. It has a random name, and expires."""
    directory = get_upload_directory() / uuid.uuid4().hex
    directory.mkdir(parents=True)
    return directory


def start_expiry_thread(max_age_hours: float) -> None:
    """Call `delete_expired` every minute. Gradio's own expiry covers only components' files."""
    permanent_paths = frozenset(get_upload_directory().iterdir())  # the pages' own images

    def run_expiry_loop() -> None:
        while True:
            time.sleep(60)
            delete_expired(max_age_hours, permanent_paths)

    threading.Thread(target=run_expiry_loop, name="expiry", daemon=True).start()


def delete_expired(max_age_hours: float, permanent_paths: frozenset[Path] = frozenset()) -> None:
    for path in set(get_upload_directory().glob("*")) - permanent_paths:
        with suppress(OSError):  # Windows cannot delete an open file; the next call retries
            # An upload in progress modifies its file, but not the directory.
            modified_at = max(entry.stat().st_mtime for entry in [path, *path.glob("*")])
            if modified_at < time.time() - max_age_hours * 3600:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
