"""Develop a camera raw file with LibRaw. Its embedded preview is not used."""

from typing import BinaryIO

import rawpy

from artsim.images.decoders.output import (
    DecoderOutput,
    compute_scale,
    estimate_output_bytes,
    get_file_size,
)
from artsim.images.decoders.vips import downscale_image, wrap_array
from artsim.images.formats import ImageError, check_size
from artsim.images.memory import reserve_memory

_REMEDY = "Export it as a TIFF or JPEG."
_SRGB_GAMMA = (2.4, 12.92)


def decode_file(file: BinaryIO, max_size: int) -> DecoderOutput:
    """LibRaw applies the orientation."""
    file_size = get_file_size(file)
    try:
        with reserve_memory(file_size, _REMEDY), _open_raw(file) as raw:
            # `sizes` does not unpack the sensor data, unlike the attributes that describe colors.
            sizes = raw.sizes
        size = (sizes.height, sizes.width) if sizes.flip & 4 else (sizes.width, sizes.height)
        check_size(*size)
        is_halved = compute_scale(size, max_size) <= 0.5
        byte_count = file_size + (9 if is_halved else 17) * size[0] * size[1]
        byte_count += estimate_output_bytes(size, max_size)
        with reserve_memory(byte_count, _REMEDY), _open_raw(file) as raw:
            pixels = raw.postprocess(use_camera_wb=True, half_size=is_halved, gamma=_SRGB_GAMMA)
            scale = compute_scale((pixels.shape[1], pixels.shape[0]), max_size)
            return DecoderOutput(downscale_image(wrap_array(pixels), scale), size)
    except rawpy.LibRawError as error:
        raise ImageError(
            f"The camera raw file is damaged, or from a camera that is not supported. {_REMEDY}"
        ) from error


def _open_raw(file: BinaryIO) -> rawpy.RawPy:
    file.seek(0)
    return rawpy.imread(file)
