"""Decode JPEG, also without its end-of-image marker."""

import io
from typing import BinaryIO, cast

from PIL.JpegImagePlugin import JpegImageFile

from artsim.images.decoders.output import DecoderOutput
from artsim.images.decoders.pillow import decode_with_pillow, open_header
from artsim.images.formats import ImageError

MAX_SCAN_COUNT = 200  # encoders write about 10, and each is a pass over the whole image
_START_OF_SCAN, _END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"
_PADDING = bytes(range(1, 255)) * 16  # contains no marker


def decode_file(file: BinaryIO, max_size: int) -> DecoderOutput:
    image, coefficient_bytes = _read_header(file)
    try:
        return decode_with_pillow(image, max_size, coefficient_bytes)
    except OSError as error:
        if "truncated" not in str(error):
            raise
    # Given an end marker, libjpeg fills missing data with gray and only warns. It ignores bytes
    # after a complete scan, so the image is complete if padding does not change it.
    plain, padded = (
        _decode_with_ending(file, ending, max_size, coefficient_bytes)
        for ending in (_END_OF_IMAGE, _PADDING + _END_OF_IMAGE)
    )
    if plain.image.tobytes() != padded.image.tobytes():
        raise OSError("The last scan is truncated.")
    return plain


def _decode_with_ending(
    file: BinaryIO, ending: bytes, max_size: int, coefficient_bytes: int
) -> DecoderOutput:
    file.seek(0)
    data = file.read() + ending
    image = open_header(io.BytesIO(data), "JPEG")
    return decode_with_pillow(image, max_size, coefficient_bytes + len(data))


def _read_header(file: BinaryIO) -> tuple[JpegImageFile, int]:
    """Also return the size of the DCT coefficients, which libjpeg holds if there are many scans."""
    try:
        image = cast(JpegImageFile, open_header(file, "JPEG"))
    except SyntaxError as error:
        if "12-bit" in str(error):
            raise ImageError("A 12-bit JPEG cannot be read. Save it as a TIFF.") from error
        raise
    # Pillow stops after the first scan header, whose length depends on its component count.
    file.seek(-(8 + 2 * image.layers), io.SEEK_CUR)
    if file.read(2) == _START_OF_SCAN and not image.info.get("progressive"):
        return image, 0
    _check_scan_count(file)
    block_counts = [horizontal * vertical for _, horizontal, vertical, _ in image.layer]
    return image, 2 * image.width * image.height * sum(block_counts) // max(1, *block_counts)


def _check_scan_count(file: BinaryIO) -> None:
    scan_count, has_ended = 0, False
    while not has_ended and (chunk := file.read(1 << 20)):
        scans, end_marker, _ = chunk.partition(_END_OF_IMAGE)
        scan_count, has_ended = scan_count + scans.count(_START_OF_SCAN), bool(end_marker)
        if scan_count > MAX_SCAN_COUNT:
            raise ImageError(f"The JPEG has more than {MAX_SCAN_COUNT} scans. Save it again.")
