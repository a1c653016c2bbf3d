"""Decode PNG, which libvips streams."""

import re
from typing import BinaryIO

from artsim.images.decoders.cicp import parse_cicp
from artsim.images.decoders.output import DecoderOutput
from artsim.images.decoders.vips import decode_stream, get_pixel_bytes, open_image

_INTERLACE_METHOD_OFFSET = 28
_HDR_CHUNK = re.compile(rb"\0\0\0\x04cICP(.)([\x10\x12])", re.DOTALL)  # PQ or HLG


def decode_file(file: BinaryIO, max_size: int) -> DecoderOutput:
    header = file.read(1 << 16).partition(b"IDAT")[0]
    with open_image(file, "pngload_source") as image:
        is_interlaced = bool(header[_INTERLACE_METHOD_OFFSET])
        codec_bytes = is_interlaced * image.width * image.height * get_pixel_bytes(image)
        match = _HDR_CHUNK.search(header)
        cicp = parse_cicp(ord(match[1]), ord(match[2])) if match else None
        return decode_stream(image, max_size, codec_bytes, cicp)
