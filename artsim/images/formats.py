"""The supported image formats, their size limits, and image errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from artsim.runtime.errors import ArtsimError

MAX_MEGAPIXELS = 600  # twice the largest WikiArt scan
MIN_IMAGE_SIZE = 32  # one CLIP patch
MAX_PAGE_COUNT = 2000  # of a PDF or TIFF

SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".avif"),
    *(".heic", ".heif", ".jp2", ".j2k", ".jpx", ".jpf", ".gif", ".bmp", ".jxl", ".psd", ".psb"),
    *(".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef"),
)
_FORMAT_NAMES = "JPEG, PNG, TIFF, WebP, AVIF, HEIC, JPEG 2000, JPEG XL, GIF, BMP, PSD or raw"

# The format is detected from these signatures, never from the name. No other decoder is used.
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    # Canon, Fujifilm, Olympus and Panasonic. Other raw files are recognized by their TIFF tags.
    "RAW": rb"II\*\x00....CR\x02|....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\x00",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "WEBP": rb"RIFF....WEBP",
    "AVIF": rb"....ftyp(....){0,8}avi[fs]",
    "HEIF": rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)",
    "JPEG2000": rb"\x00\x00\x00\x0cjP  |\xff\x4f\xff\x51",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{13}\x00\x00\x00",
    "JPEG XL": rb"\xff\x0a|\x00\x00\x00\x0cJXL ",
    "PSD": rb"8BPS",
}


class ImageError(ArtsimError):
    """A file cannot be used as an image. The message omits the file name, which callers add."""


@contextmanager
def prefix_image_errors(file: object) -> Iterator[None]:
    """Prefix the message of an `ImageError` with `file`, a name or a path."""
    try:
        yield
    except ImageError as error:
        raise ImageError(f"{file}: {error}") from error


def identify_format(header: bytes) -> str:
    """Return the format's name, as Pillow spells it. `header` is the file's first 64 bytes."""
    for name, signature in _SIGNATURES.items():
        if re.match(signature, header, re.DOTALL):
            return name
    if not header:
        raise ImageError("The file is empty.")
    if header.startswith(b"%PDF-"):
        raise ImageError("The file is a PDF, not one picture. Examine finds the pictures in it.")
    if header.startswith(b"PK\x03\x04"):
        raise ImageError("The file is a zip or an office document. Extract the pictures first.")
    if header.lstrip().startswith(b"<"):
        raise ImageError("The file is a web page or other markup, not a picture.")
    raise ImageError(f"The file is not a {_FORMAT_NAMES} picture.")


def check_size(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1_000_000:
        raise ImageError(
            f"The picture is too large: {width:,} x {height:,} pixels, "
            f"and the limit is {MAX_MEGAPIXELS} megapixels."
        )
    if min(width, height) < MIN_IMAGE_SIZE:
        raise ImageError(
            f"The picture is too small: {width} x {height} pixels, "
            f"and each side needs at least {MIN_IMAGE_SIZE}."
        )


@dataclass(frozen=True)
class Unreadable:
    """The result of a batch item whose file could not be read."""

    file: str
    error: str


@dataclass(frozen=True)
class IgnoredFile(Unreadable):
    """A file in a directory that is not an image. It is listed, but is not a failure."""
