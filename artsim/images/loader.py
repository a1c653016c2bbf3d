"""The only image loader. It applies EXIF orientation, converts to sRGB and downscales."""

import hashlib
import io
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from PIL import Image, ImageCms

from artsim.images.decoders import DecoderOutput, decode_image
from artsim.images.decoders.output import compute_target_size
from artsim.images.formats import ImageError, identify_format
from artsim.images.memory import MemoryLimitError
from artsim.runtime.files import PathLike

WORKING_SIZE = 1024  # the largest image that a page shows or a generator takes
PREVIEW_SIZE = 512

ImageSource = PathLike | bytes

_ORIENTATION_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# The parsers that are written in Python raise all of these for corrupt data.
CORRUPT_DATA_ERRORS = (
    *(OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error, zlib.error),
    *(TypeError, LookupError, ArithmeticError, AssertionError),
)


@dataclass(frozen=True)
class LoadedImage:
    image: Image.Image  # RGB
    sha256: str  # of the file
    size: tuple[int, int]  # the file's upright size in pixels
    page_count: int = 1  # of a TIFF; `image` is one of the pages


def load_picture(source: ImageSource, side: int = WORKING_SIZE) -> LoadedImage:
    """Read a path or a file's bytes, downscaled to at most `side` pixels. Raises `ImageError`.

    An image more than 8 times as long as it is wide may exceed `side`, to keep its detail. If
    a `side` above `WORKING_SIZE` does not fit the memory budget, the image comes back smaller.
    """
    return load_page(source, 0, side)


def load_page(source: ImageSource, page_index: int, max_size: int) -> LoadedImage:
    """Like `load_picture`, for any `page_index` below `count_pages(source)`."""
    with open_source(source) as file:
        decoded = _decode_file(file, max_size, page_index)
        image, size = _convert_to_srgb(decoded.image, decoded.profile), decoded.size
        if max(image.size) < max_size < max(size):  # a transparent margin was cropped off
            decoded = _decode_file(file, 4 * max_size, page_index)
            image = _convert_to_srgb(decoded.image, decoded.profile)
            image.thumbnail((max(compute_target_size(image.size, max_size)),) * 2)
        file.seek(0)
        sha256 = _hash_file(file)
    if decoded.orientation in _ORIENTATION_TRANSPOSES:
        image = image.transpose(_ORIENTATION_TRANSPOSES[decoded.orientation])
        size = size[::-1] if decoded.orientation >= 5 else size
    image.info.clear()  # or a saved copy would be oriented and converted twice
    return LoadedImage(image, sha256, size, decoded.page_count)


def count_pages(source: ImageSource) -> int:
    """Return `LoadedImage.page_count` without decoding the image."""
    with open_source(source) as file:
        if identify_format(file.read(64)) != "TIFF":
            return 1
        from artsim.images.decoders import tiff

        with _translate_decoder_errors("TIFF"):
            return tiff.count_pages(file)


def compute_sha256(source: ImageSource) -> str:
    """Return `LoadedImage.sha256` without decoding the image."""
    with open_source(source) as file:
        return _hash_file(file)


def encode_jpeg(image: Image.Image, quality: int = 85) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def _decode_file(file: BinaryIO, max_size: int, page_index: int) -> DecoderOutput:
    file.seek(0)
    image_format = identify_format(file.read(64))
    file.seek(0)
    try:
        with _translate_decoder_errors(image_format):
            if page_index:
                from artsim.images.decoders import tiff

                return tiff.decode_file(file, max_size, page_index)
            return decode_image(file, image_format, max_size)
    except MemoryLimitError:
        if max_size <= WORKING_SIZE:
            raise
    return _decode_file(file, max(WORKING_SIZE, max_size * 3 // 4), page_index)


@contextmanager
def _translate_decoder_errors(image_format: str) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError as error:
        raise ImageError(f"The picture is too large for a {image_format} file.") from error
    except CORRUPT_DATA_ERRORS as error:
        raise ImageError(
            f"The {image_format} file is truncated or damaged. Copy or download it again."
        ) from error


def _hash_file(file: BinaryIO) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


def open_source(source: ImageSource) -> BinaryIO:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    try:
        return Path(source).open("rb")
    except FileNotFoundError as error:
        raise ImageError("The file does not exist.") from error
    except (OSError, ValueError) as error:
        if os.path.isdir(source):
            raise ImageError("This is a folder, not a picture.") from error
        reason = getattr(error, "strerror", error)
        raise ImageError(f"The file cannot be opened: {reason}.") from error


def _convert_to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    alpha = image.getchannel("A") if image.mode in ("LA", "RGBA") else None
    if alpha:
        image = image.convert(image.mode[:-1])
    if profile:
        # Ignore a profile that is corrupt or is for another mode, as viewers do.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            converted = ImageCms.profileToProfile(
                image, io.BytesIO(profile), srgb, outputMode="RGB"
            )
            image = converted or image
    image = image.convert("RGB")
    if alpha:  # composite on white, and crop the transparent margin
        background = Image.new("RGB", image.size, "white")
        visible_box = alpha.point(lambda opacity: 255 * (opacity > 8)).getbbox()
        image = Image.composite(image, background, alpha).crop(visible_box)
    return image
