"""The process that draws one PDF. It writes JSON lines, each followed by `byte_count` bytes."""

import hashlib
import json
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import pypdfium2 as pdfium

from artsim.images.formats import MAX_PAGE_COUNT
from artsim.images.pdf.export import export_region
from artsim.images.pdf.regions import find_regions
from artsim.images.pdf.rendering import PageRenderer


def write_images(path: Path) -> None:
    document = pdfium.PdfDocument(path)
    if len(document) > MAX_PAGE_COUNT:
        _write_message(error=f"The PDF has more than {MAX_PAGE_COUNT:,} pages.")
        return
    seen_keys: set[object] = set()
    for page_number in range(1, len(document) + 1):
        _write_message(page=page_number)
        with closing(document[page_number - 1]) as page:
            for suffix, data in iter_page_images(page, seen_keys):
                _write_message(data, page=page_number, suffix=suffix, byte_count=len(data))


def iter_page_images(page: pdfium.PdfPage, seen_keys: set[object]) -> Iterator[tuple[str, bytes]]:
    """Yield the suffix and content of each image that no earlier page with `seen_keys` had."""
    renderer = PageRenderer(page)
    for region in find_regions(renderer, seen_keys):
        suffix, data = export_region(renderer, region)
        if (digest := hashlib.sha256(data).digest()) not in seen_keys:
            seen_keys.add(digest)
            yield suffix, data


def _write_message(data: bytes = b"", **fields: object) -> None:
    sys.stdout.buffer.writelines([json.dumps(fields).encode(), b"\n", data])
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent process handles Ctrl+C
    with suppress(BrokenPipeError):
        try:
            write_images(Path(sys.argv[1]))
        except pdfium.PdfiumError as error:
            if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
                _write_message(error="The PDF needs a password. Save a copy without one.")
            else:
                _write_message(error="The PDF is damaged. Copy or download it again.")
