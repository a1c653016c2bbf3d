"""Expand a path into the images to examine: a directory's files, a PDF's images, a TIFF's pages."""

import os
import tempfile
from collections import Counter
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path

from artsim.images.directories import list_files
from artsim.images.formats import SUFFIXES, IgnoredFile, ImageError, Unreadable, identify_format
from artsim.images.loader import count_pages, load_page
from artsim.images.pdf import extract_pdf_images, is_pdf
from artsim.runtime.files import PathLike

_MAX_PAGE_SIZE = 4096  # of a TIFF's later pages, in pixels
_MAX_NAME_LENGTH = 50  # of the container in an extracted file's name, which may take 255 bytes

ImageInputs = Generator[str | Unreadable, None, None]


def expand_path(path: PathLike, extraction_directory: Path) -> ImageInputs:
    """Yield at least one item for every file: an image's path, or the reason that it has none.

    The images of a PDF and the later pages of a TIFF are written to `extraction_directory`.
    """
    if not os.path.isdir(path):
        yield from _expand_file(os.fspath(path), extraction_directory)
        return
    errors: list[OSError] = []
    has_image = False
    for file in sorted(list_files(Path(path), errors.append)):
        if reason := _find_ignore_reason(file):
            yield IgnoredFile(str(file), reason)
        else:
            has_image = True
            yield from _expand_file(str(file), extraction_directory)
    for error in errors:
        yield Unreadable(error.filename, f"The folder cannot be opened: {error.strerror}.")
    if not (has_image or errors):
        yield Unreadable(os.fspath(path), "The folder holds no pictures.")


def _find_ignore_reason(path: Path) -> str:
    """Return "" for a file that is an image or a PDF by its suffix or by its content."""
    if path.suffix.lower() in (*SUFFIXES, ".pdf"):
        return ""
    try:
        with suppress(OSError), path.open("rb") as file:  # examining it reports an `OSError`
            if not is_pdf(path):
                identify_format(file.read(64))
    except ImageError as error:
        return f"Not examined. {error}"
    return ""


def _expand_file(file: str, extraction_directory: Path) -> ImageInputs:
    path = Path(file)
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        yield file  # the loader reports the cause
        return
    try:
        if is_pdf(path):
            yield from _extract_pdf(path, Path(tempfile.mkdtemp(dir=extraction_directory)))
            return
        page_count = count_pages(path)
    except ImageError as error:
        yield Unreadable(file, str(error))
        return
    yield file
    if page_count > 1:
        directory = Path(tempfile.mkdtemp(dir=extraction_directory))
        for page_index in range(1, page_count):
            yield _extract_page(path, page_index, directory)


def _extract_pdf(path: Path, directory: Path) -> ImageInputs:
    image_counts: Counter[int] = Counter()
    with closing(extract_pdf_images(path)) as images:
        for image in images:
            image_counts[image.page] += 1
            name = f"{_format_page_name(path, image.page)}, picture {image_counts[image.page]}"
            (image_path := directory / f"{name}{image.suffix}").write_bytes(image.data)
            yield str(image_path)


def _extract_page(path: Path, page_index: int, directory: Path) -> str | Unreadable:
    name = _format_page_name(path, page_index + 1)
    try:
        image = load_page(path, page_index, _MAX_PAGE_SIZE).image
    except ImageError as error:
        return Unreadable(str(path.with_name(name)), str(error))
    image.save(image_path := directory / f"{name}.png", compress_level=1)
    return str(image_path)


def _format_page_name(path: Path, page_number: int) -> str:
    return f"{path.name[:_MAX_NAME_LENGTH]}, page {page_number}"
