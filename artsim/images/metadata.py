"""Read an image file's text metadata without decoding its pixels."""

import re
import struct
import zlib
from contextlib import suppress
from typing import BinaryIO

from PIL import ExifTags, Image

from artsim.images.containers import iter_boxes
from artsim.images.decoders import open_header
from artsim.images.formats import ImageError, identify_format
from artsim.images.loader import CORRUPT_DATA_ERRORS

# Keys: a PNG keyword, "xmp", "comment", or the name of an EXIF tag, such as "UserComment".
TextMetadata = dict[str, str]

_MAX_TEXT_BYTES = 16 << 20  # per file; the largest ComfyUI graphs take a few megabytes
_MAX_CHUNK_COUNT = 500_000  # 4 GB of pixels in libpng's 8 kB chunks
# ComfyUI writes one value to each tag from Model (0x0110) downwards.
_EXIF_TEXT_TAGS = ("DocumentName", "ImageDescription", "Make", "Model", "Software", "Artist")
_CORRUPT_DATA_ERRORS = (ImageError, Image.DecompressionBombError, *CORRUPT_DATA_ERRORS)
_RAW_PROFILE_KEYWORD = re.compile(r"Raw profile type (xmp|exif|app1)", re.IGNORECASE)
_EXTENDED_XMP_PREFIX = b"http://ns.adobe.com/xmp/extension/\0"
_EXTENDED_XMP_HEADER_BYTES = len(_EXTENDED_XMP_PREFIX) + 40  # a GUID, a length and an offset
_SCANNED_FORMATS = ("PSD", "RAW", "JPEG2000", "GIF")  # whose XMP is found by its opening tag


def read_text_metadata(file: BinaryIO) -> TextMetadata:
    texts: TextMetadata = {}
    with suppress(*_CORRUPT_DATA_ERRORS):  # entries read before the error are kept
        image_format = identify_format(file.read(64))
        file.seek(0)
        if image_format == "PNG":
            _read_png_chunks(file, texts)
        elif image_format == "JPEG XL":
            _read_jpeg_xl_boxes(file, texts)
        elif image_format in _SCANNED_FORMATS:
            texts["xmp"] = _find_xmp_packet(file.read(_MAX_TEXT_BYTES))
        else:
            _read_pillow_header(file, image_format, texts)
    return texts


def _read_pillow_header(file: BinaryIO, image_format: str, texts: TextMetadata) -> None:
    try:
        image = open_header(file, image_format)
    except SyntaxError:  # such as a floating-point TIFF, which only the loader can decode
        if image_format != "TIFF":
            raise
        file.seek(0)
        (exif := Image.Exif()).load_from_fp(file)
        texts["xmp"] = _decode_text(exif.get(ExifTags.Base.XMLPacket))
        _read_exif_tags(exif, texts)
        return
    segments = [data for _, data in getattr(image, "applist", ())]
    extension = b"".join(
        data[_EXTENDED_XMP_HEADER_BYTES:]
        for data in segments
        if data.startswith(_EXTENDED_XMP_PREFIX)
    )
    texts["xmp"] = _decode_text(image.info.get("xmp"))
    texts["extended_xmp"] = _decode_text(extension)
    texts["comment"] = _decode_text(image.info.get("comment"))
    _read_exif_tags(image.getexif(), texts)


def _read_jpeg_xl_boxes(file: BinaryIO, texts: TextMetadata) -> None:
    import imagecodecs

    remaining_bytes = _MAX_TEXT_BYTES
    for box_type, content_size in iter_boxes(file):
        if box_type in (b"Exif", b"xml ", b"brob") and content_size < remaining_bytes:
            data = file.read(content_size)
            if box_type == b"brob":  # any other box, compressed with Brotli
                box_type, data = data[:4], imagecodecs.brotli_decode(data[4:], out=remaining_bytes)
            remaining_bytes -= len(data)
            if box_type == b"xml ":
                texts["xmp"] = _decode_text(data)
            elif box_type == b"Exif":
                _read_exif_block(data[4 + int.from_bytes(data[:4]) :], texts)


def _find_xmp_packet(data: bytes) -> str:
    _, opening_tag, rest = data.partition(b"<x:xmpmeta")
    body, closing_tag, _ = rest.partition(b"</x:xmpmeta>")
    return _decode_text(opening_tag + body + closing_tag) if closing_tag else ""


def _read_png_chunks(file: BinaryIO, texts: TextMetadata) -> None:
    """Parse the chunks directly: Pillow reads those after IDAT only by decoding the image."""
    file.seek(8)
    remaining_bytes = _MAX_TEXT_BYTES
    for _ in range(_MAX_CHUNK_COUNT):
        length, chunk_type = struct.unpack(">I4s", file.read(8))
        next_offset = file.tell() + length + 4
        if chunk_type == b"IEND":
            return
        if chunk_type in (b"tEXt", b"zTXt", b"iTXt", b"eXIf") and length < remaining_bytes:
            data = file.read(length)
            remaining_bytes -= length
            with suppress(*_CORRUPT_DATA_ERRORS):
                if chunk_type == b"eXIf":
                    _read_exif_block(data, texts)
                else:
                    keyword, text = _decode_text_chunk(chunk_type, data, remaining_bytes)
                    remaining_bytes -= len(text)
                    _store_png_text(keyword, text, texts)
        file.seek(next_offset)


def _store_png_text(keyword: str, text: str, texts: TextMetadata) -> None:
    if not _RAW_PROFILE_KEYWORD.fullmatch(keyword):
        texts["xmp" if keyword == "XML:com.adobe.xmp" else keyword] = text
        return
    # ImageMagick and GIMP write a line with the type, one with the length, and hexadecimal data.
    data = bytes.fromhex(text.split("\n", 3)[3])
    if data.startswith((b"Exif", b"II", b"MM")):
        _read_exif_block(data, texts)
    else:
        texts["xmp"] = _find_xmp_packet(data) or _decode_text(data)


def _decode_text_chunk(chunk_type: bytes, data: bytes, max_length: int) -> tuple[str, str]:
    keyword, _, body = data.partition(b"\0")
    is_compressed = chunk_type == b"zTXt" or (chunk_type == b"iTXt" and body[0] == 1)
    if chunk_type == b"zTXt":
        body = body[1:]
    elif chunk_type == b"iTXt":
        _language, _translated_keyword, body = body[2:].split(b"\0", 2)
    if is_compressed:
        body = zlib.decompressobj().decompress(body, max_length)
    return keyword.decode("latin-1"), body.decode("utf-8" if chunk_type == b"iTXt" else "latin-1")


def _read_exif_block(data: bytes, texts: TextMetadata) -> None:
    (exif := Image.Exif()).load(data)
    _read_exif_tags(exif, texts)


def _read_exif_tags(exif: Image.Exif, texts: TextMetadata) -> None:
    for name in _EXIF_TEXT_TAGS:
        if text := _decode_text(exif.get(ExifTags.Base[name])):
            texts[name] = text
    comment = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.UserComment)
    comment = comment or exif.get(ExifTags.Base.UserComment)  # Fooocus writes it to the first IFD
    if isinstance(comment, bytes) and comment.startswith(b"UNICODE\0"):
        # Writers disagree on the byte order, and settings are mostly ASCII, whose high byte is 0.
        body = comment[8:]
        byte_order = "be" if body[::2].count(0) >= body[1::2].count(0) else "le"
        texts["UserComment"] = body.decode(f"utf-16-{byte_order}", "replace")
    else:
        texts["UserComment"] = _decode_text(comment).removeprefix("ASCII").lstrip("\0")


def _decode_text(value: object) -> str:
    if isinstance(value, bytes):
        return value[:_MAX_TEXT_BYTES].decode("utf-8", "replace")
    return value if isinstance(value, str) else ""
