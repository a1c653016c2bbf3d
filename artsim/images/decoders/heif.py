"""Decode HEIC at its own bit depth, since Pillow's plugin ignores the HDR transfer function."""

from typing import BinaryIO

import numpy as np
import pillow_heif

from artsim.images.decoders.cicp import parse_cicp
from artsim.images.decoders.output import (
    DecoderOutput,
    compute_scale,
    estimate_output_bytes,
    get_file_size,
)
from artsim.images.decoders.vips import downscale_image, wrap_array
from artsim.images.formats import check_size
from artsim.images.memory import reserve_memory


def decode_file(file: BinaryIO, max_size: int) -> DecoderOutput:
    """libheif applies the orientation."""
    file_size = get_file_size(file)
    heif = pillow_heif.open_heif(file, convert_hdr_to_8bit=False, hdr_to_16bit=True)
    size, profile, nclx = heif.size, heif.info.get("icc_profile"), heif.info.get("nclx_profile")
    check_size(*size)
    cicp = parse_cicp(nclx["color_primaries"], nclx["transfer_characteristics"]) if nclx else None
    bytes_per_pixel = 5 if heif.info["bit_depth"] == 8 else 10  # YCbCr 4:2:0 and RGB
    byte_count = file_size + bytes_per_pixel * size[0] * size[1]
    with reserve_memory(byte_count + estimate_output_bytes(size, max_size)):
        image = downscale_image(wrap_array(np.asarray(heif)), compute_scale(size, max_size), cicp)
        del heif
    return DecoderOutput(image, size, profile=profile)
