"""Carry a JPEG's metadata over to a PNG that is rendered from it."""

import io
from contextlib import suppress
from typing import TypedDict, cast

from PIL import ExifTags
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngInfo

from artsim.images.decoders import open_header
from artsim.images.loader import CORRUPT_DATA_ERRORS


class PngMetadata(TypedDict, total=False):
    """Options of `Image.save`."""

    pnginfo: PngInfo
    exif: bytes


def convert_jpeg_metadata(jpeg: bytes) -> PngMetadata:
    """Return the XMP, comment, C2PA manifest and EXIF, without the orientation."""
    chunks = PngInfo()
    metadata = PngMetadata(pnginfo=chunks)
    with suppress(*CORRUPT_DATA_ERRORS):
        header = cast(JpegImageFile, open_header(io.BytesIO(jpeg), "JPEG"))
        for key, keyword in (("xmp", "XML:com.adobe.xmp"), ("comment", "comment")):
            if text := header.info.get(key):
                chunks.add_itxt(keyword, text.decode("utf-8", "replace"))
        if manifest := _join_jumbf_segments(header):
            chunks.add(b"caBX", manifest)
        if exif := header.getexif():
            exif[ExifTags.Base.Orientation] = 1  # also overrides `tiff:Orientation` in the XMP
            metadata["exif"] = exif.tobytes()
    return metadata


def _join_jumbf_segments(header: JpegImageFile) -> bytes:
    """Each APP11 segment has an 8-byte prefix, and each repeats the 8-byte header of the box."""
    segments = [data for name, data in header.applist if name == "APP11" and data[:2] == b"JP"]
    first = next((data for data in segments if b"c2pa" in data[:64]), b"")
    return first[8:16] + b"".join(data[16:] for data in segments if data[:4] == first[:4])
