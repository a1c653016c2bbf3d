"""JPEG thumbnails for pages and reports."""

import io

from PIL import Image

from artsim.images.loader import encode_jpeg

ThumbnailSource = Image.Image | bytes  # the bytes of a trusted JPEG, such as a collection's preview


def create_thumbnail(source: ThumbnailSource, max_size: int) -> bytes:
    image = Image.open(io.BytesIO(source)) if isinstance(source, bytes) else source.convert("RGB")
    image.thumbnail((max_size, max_size))
    return encode_jpeg(image)
