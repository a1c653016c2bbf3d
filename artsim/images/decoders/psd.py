"""Decode the composite image of a Photoshop document (PSD or PSB)."""

import struct
from typing import BinaryIO, cast

import numpy as np
from PIL import Image
from psd_tools import PSDImage
from psd_tools.constants import ColorMode, Resource

from artsim.images.decoders.output import (
    DecoderOutput,
    compute_scale,
    compute_target_size,
    estimate_output_bytes,
    get_file_size,
)
from artsim.images.decoders.pillow import resize_to_8_bits
from artsim.images.decoders.vips import downscale_image, wrap_array
from artsim.images.formats import ImageError, check_size
from artsim.images.memory import reserve_memory

_COLOR_CHANNEL_COUNTS = {
    ColorMode.GRAYSCALE: 1,
    ColorMode.DUOTONE: 1,
    ColorMode.RGB: 3,
    ColorMode.CMYK: 4,
}
_SAMPLE_TYPES = {8: "u1", 16: ">u2", 32: ">f4"}


def decode_file(file: BinaryIO, max_size: int) -> DecoderOutput:
    channel_count, height, width, depth = struct.unpack(">12xHIIH", file.read(24))
    check_size(*(size := (width, height)))
    byte_count = get_file_size(file) + 3 * channel_count * width * height * max(1, depth // 8)
    file.seek(0)
    with reserve_memory(byte_count + estimate_output_bytes(size, max_size)):
        document = PSDImage.open(file)
        if not document.has_preview():
            raise ImageError(
                "The Photoshop document has layers but no composite picture. "
                "Save it with Maximize Compatibility, or as a TIFF."
            )
        if document.color_mode in _COLOR_CHANNEL_COUNTS and depth in _SAMPLE_TYPES:
            image = _downscale_color_channels(document, compute_scale(size, max_size))
        else:
            composite = cast(Image.Image, document.topil(apply_icc=False))
            image = resize_to_8_bits(composite, compute_target_size(size, max_size))
        profile = document.image_resources.get_data(Resource.ICC_PROFILE)
    return DecoderOutput(image, size, profile=profile)


def _downscale_color_channels(document: PSDImage, scale: float) -> Image.Image:
    """The composite is already on white, so further channels, often selections, are ignored."""
    data = document.low_level.image_data.get_data(document.low_level.header, split=False)
    planes = np.frombuffer(cast(bytes, data), _SAMPLE_TYPES[document.depth])
    planes = planes.reshape(document.channels, document.height, document.width)
    first, *others = map(wrap_array, planes[: _COLOR_CHANNEL_COUNTS[document.color_mode]])
    image = first.bandjoin(others) if others else first
    if document.color_mode == ColorMode.CMYK:
        image = image.invert().copy(interpretation="cmyk")
    return downscale_image(image, scale)
