"""Decode JPEG XL. imagecodecs has no header reader, so the size is parsed here."""

import io
from typing import BinaryIO

import imagecodecs

from artsim.images.containers import iter_boxes
from artsim.images.decoders import jpeg
from artsim.images.decoders.output import (
    DecoderOutput,
    Size,
    compute_scale,
    estimate_output_bytes,
    get_file_size,
)
from artsim.images.decoders.vips import downscale_image, wrap_array
from artsim.images.formats import check_size
from artsim.images.memory import reserve_memory

_CODESTREAM_SIGNATURE = b"\xff\x0a"
_ASPECT_RATIOS = {1: (1, 1), 2: (12, 10), 3: (4, 3), 4: (3, 2), 5: (16, 9), 6: (5, 4), 7: (2, 1)}
_BYTES_PER_PIXEL = 20  # libjxl's 32-bit planes and the output


def decode_file(file: BinaryIO, max_size: int) -> DecoderOutput:
    """libjxl applies the orientation."""
    header, is_recompressed_jpeg = _read_codestream_header(file)
    check_size(*(size := _parse_size(header)))
    byte_count = get_file_size(file) + _BYTES_PER_PIXEL * size[0] * size[1]
    file.seek(0)
    with reserve_memory(byte_count + estimate_output_bytes(size, max_size)):
        if not is_recompressed_jpeg:
            pixels = imagecodecs.jpegxl_decode(file.read(), index=0)
            size = (pixels.shape[1], pixels.shape[0])
            image = downscale_image(wrap_array(pixels), compute_scale(size, max_size))
            return DecoderOutput(image, size)
        original_jpeg = imagecodecs.jpegxl_decode_jpeg(file.read(), numthreads=1)
    return jpeg.decode_file(io.BytesIO(original_jpeg), max_size)


def _read_codestream_header(file: BinaryIO) -> tuple[bytes, bool]:
    """Also return whether the container can restore a JPEG file, with its color profile."""
    header, box_types = file.read(16), set()
    if not header.startswith(_CODESTREAM_SIGNATURE):
        header = b""
        for box_type, content_size in iter_boxes(file):
            box_types.add(box_type)
            if box_type in (b"jxlc", b"jxlp"):  # a partial codestream starts with its index
                header += file.read(min(content_size, 20))[4 * (box_type == b"jxlp") :]
    if not header.startswith(_CODESTREAM_SIGNATURE):
        raise ValueError("The JPEG XL container has no codestream.")
    return header[2:16], b"jbrd" in box_types


def _parse_size(header: bytes) -> Size:
    """Parse the SizeHeader of ISO/IEC 18181-1, whose bits start at the least significant."""
    bits = int.from_bytes(header, "little")

    def read_bits(bit_count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << bit_count)
        return value

    is_small = read_bits(1)

    def read_length() -> int:
        return 8 * (read_bits(5) + 1) if is_small else read_bits((9, 13, 18, 30)[read_bits(2)]) + 1

    height = read_length()
    ratio = _ASPECT_RATIOS.get(read_bits(3))
    return (height * ratio[0] // ratio[1] if ratio else read_length()), height
