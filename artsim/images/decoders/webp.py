"""Decode WebP."""

from typing import BinaryIO

from artsim.images.decoders.output import DecoderOutput, get_file_size
from artsim.images.decoders.pillow import decode_with_pillow, open_header
from artsim.images.formats import check_size

_MAX_PILLOW_PIXELS = 44_000_000  # Pillow holds four copies of the pixels, and libvips two


def decode_file(file: BinaryIO, max_size: int) -> DecoderOutput:
    header = open_header(file, "WEBP")
    check_size(*header.size)
    if (pixel_count := header.width * header.height) <= _MAX_PILLOW_PIXELS:
        return decode_with_pillow(header, max_size)
    from artsim.images.decoders.vips import decode_stream, open_image

    codec_bytes = 8 * pixel_count + 2 * get_file_size(file)
    with open_image(file, "webpload_source") as image:
        return decode_stream(image, max_size, codec_bytes)
