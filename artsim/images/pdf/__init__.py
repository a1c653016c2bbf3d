"""Extract the images that a PDF's pages display.

PDFium is not thread-safe, and a page's cost is unknown until it is drawn, so each PDF gets a worker
process with limits on its CPU time and memory.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from artsim.images.formats import ImageError
from artsim.images.memory import MAX_DECODING_BYTES, reserve_memory

MAX_CPU_SECONDS = 60  # from one image to the next
MIN_IMAGE_SIZE = 100  # anything smaller is a logo, a rule or an ornament
_MAX_UNRESERVED_BYTES = 250_000_000  # the interpreter and an ordinary page
_POLL_INTERVAL_SECONDS = 0.05


@dataclass(frozen=True)
class EmbeddedImage:
    page: int
    suffix: str
    data: bytes


def is_pdf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(1024).lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"%PDF-")


def extract_pdf_images(path: Path) -> Generator[EmbeddedImage, None, None]:
    """Yield each distinct image in reading order. Closing the generator ends the worker.

    Decode the images after the loop: the worker may hold the whole memory budget until it ends.
    """
    command = [sys.executable, "-P", "-m", f"{__name__}.worker", str(path.absolute())]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    page_number = image_count = 0
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=environment
    ) as process:
        assert process.stdout
        (watchdog := _Watchdog(process.pid)).start()
        try:
            while (line := process.stdout.readline()).endswith(b"\n"):
                message = json.loads(line)
                if "error" in message:
                    raise ImageError(message["error"])
                page_number, byte_count = message["page"], message.get("byte_count")
                if byte_count and len(data := process.stdout.read(byte_count)) == byte_count:
                    watchdog.reset_cpu_limit()
                    image_count += 1
                    yield EmbeddedImage(page_number, message["suffix"], data)
            process.wait()
        finally:
            process.kill()
    if process.returncode:
        cause = watchdog.failure or "it is damaged"
        raise ImageError(
            f"Page {page_number or 1} of the PDF and all later pages were not read: {cause}. "
            "Export their pictures as image files."
        )
    if not image_count:
        raise ImageError(f"The PDF holds no picture of at least {MIN_IMAGE_SIZE} pixels a side.")


class _Watchdog(threading.Thread):
    """Kills the worker past its limits, and suspends a large one until the budget has room."""

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self._process = psutil.Process(pid)
        self._cpu_seconds = self._cpu_start_seconds = 0.0
        self.failure = ""

    def reset_cpu_limit(self) -> None:
        self._cpu_start_seconds = self._cpu_seconds

    def run(self) -> None:
        has_reservation = False
        with suppress(psutil.Error), ExitStack() as stack:
            while not self.failure and self._process.status() != psutil.STATUS_ZOMBIE:
                # In a Windows virtual environment, the interpreter is a child of a launcher.
                children = self._process.children() if sys.platform == "win32" else []
                worker = children[0] if children else self._process
                self._cpu_seconds, byte_count = (
                    sum(worker.cpu_times()[:2]),
                    worker.memory_info().rss,
                )
                if self._cpu_seconds - self._cpu_start_seconds > MAX_CPU_SECONDS:
                    self.failure = f"drawing it takes more than {MAX_CPU_SECONDS} seconds"
                elif byte_count > MAX_DECODING_BYTES:
                    self.failure = f"drawing it takes more than {MAX_DECODING_BYTES // 10**6:,} MB"
                elif byte_count > _MAX_UNRESERVED_BYTES and not has_reservation:
                    worker.suspend()
                    stack.enter_context(reserve_memory(MAX_DECODING_BYTES))
                    has_reservation = True
                    worker.resume()
                else:
                    time.sleep(_POLL_INTERVAL_SECONDS)
            self._process.kill()
