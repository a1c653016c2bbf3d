"""Decode to 8 bits per channel, downscaling while decoding to bound memory for large scans."""

from importlib import import_module
from typing import BinaryIO

from artsim.images.decoders.output import DecoderOutput
from artsim.images.decoders.pillow import decode_with_pillow, open_header

__all__ = ["DecoderOutput", "decode_image", "open_header"]

# Each module has `decode_file(file, max_size)`. It is imported on first use, with its library.
_DECODER_MODULES = {
    "JPEG": "jpeg",
    "PNG": "png",
    "TIFF": "tiff",
    "HEIF": "heif",
    "AVIF": "avif",
    "WEBP": "webp",
    "JPEG XL": "jpeg_xl",
    "PSD": "psd",
    "RAW": "raw",
}


def decode_image(file: BinaryIO, image_format: str, max_size: int) -> DecoderOutput:
    if image_format not in _DECODER_MODULES:
        return decode_with_pillow(open_header(file, image_format), max_size)
    module = import_module(f"{__name__}.{_DECODER_MODULES[image_format]}")
    output: DecoderOutput = module.decode_file(file, max_size)
    return output
