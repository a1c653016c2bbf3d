"""Decode AVIF."""

import re
from typing import BinaryIO

from artsim.images.decoders.cicp import parse_cicp
from artsim.images.decoders.output import DecoderOutput, get_file_size
from artsim.images.decoders.pillow import decode_with_pillow, open_header
from artsim.images.decoders.vips import decode_stream, get_pixel_bytes, open_image

# Pillow 13.1 fails on an AVIF above 44.7 megapixels, half of `Image.MAX_IMAGE_PIXELS`.
_MAX_PILLOW_PIXELS = 44_000_000
# Neither library reports the code points. The first `colr` box is that of the primary image.
_COLOR_BOX = re.compile(rb"colr(?:prof|rICC|nclx\0(.)\0(.))", re.DOTALL)


def decode_file(file: BinaryIO, max_size: int) -> DecoderOutput:
    match = _COLOR_BOX.search(file.read(1 << 16))
    cicp = parse_cicp(ord(match[1]), ord(match[2])) if match and match[1] else None
    file.seek(0)
    header = open_header(file, "AVIF")
    if (pixel_count := header.width * header.height) <= _MAX_PILLOW_PIXELS and not cicp:
        return decode_with_pillow(header, max_size)
    with open_image(file, "heifload_source") as image:
        codec_bytes = 3 * pixel_count * get_pixel_bytes(image) + 2 * get_file_size(file)
        return decode_stream(image, max_size, codec_bytes, cicp)
