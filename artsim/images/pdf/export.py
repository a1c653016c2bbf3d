"""Turn a region into a file: the embedded one if the page displays it unchanged, or a rendering."""

import io
import math
from contextlib import suppress

import numpy as np
from PIL import Image

from artsim.images.formats import ImageError
from artsim.images.loader import load_picture
from artsim.images.metadata_copy import convert_jpeg_metadata
from artsim.images.pdf.layers import Layer
from artsim.images.pdf.regions import Region
from artsim.images.pdf.rendering import PageRenderer

MAX_RENDERED_MEGAPIXELS = 36
_FILE_SUFFIXES = {"DCTDecode": ".jpg", "JPXDecode": ".jp2"}  # filters whose stream is a file
_COMPARISON_SIZE, _GRID_SIZE = 768, 96
_MAX_MEAN_DIFFERENCE, _MAX_CELL_DIFFERENCE = 2.5, 24  # in levels of 255


def export_region(renderer: PageRenderer, region: Region) -> tuple[str, bytes]:
    """Return the file's suffix and content."""
    layers, box = region.tiles + region.overlays, region.box
    suffix, embedded = _read_embedded_file(region.tiles[0])
    if embedded and len(region.tiles) == 1:
        with suppress(ImageError):  # PDFium reads some streams that are not valid files
            if _is_displayed_unchanged(renderer, region, embedded):
                return suffix, embedded
    density = min(region.density, math.sqrt(MAX_RENDERED_MEGAPIXELS * 1e6 / box.area))
    size = max(1, round(box.width * density)), max(1, round(box.height * density))
    metadata = convert_jpeg_metadata(embedded) if suffix == ".jpg" else None
    image, buffer = renderer.render_layers(layers, box, size), io.BytesIO()
    image.save(buffer, "PNG", compress_level=1, **(metadata or {}))
    return ".png", buffer.getvalue()


def _read_embedded_file(layer: Layer) -> tuple[str, bytes]:
    filters = layer.image.get_filters(skip_simple=True) if layer.image else []
    if not layer.image or len(filters) != 1 or filters[0] not in _FILE_SUFFIXES:
        return "", b""
    return _FILE_SUFFIXES[filters[0]], bytes(layer.image.get_data(decode_simple=True))


def _is_displayed_unchanged(renderer: PageRenderer, region: Region, embedded: bytes) -> bool:
    """Compare pixels, which covers flips, clipping, masks, /Decode, color spaces and overlays."""
    stored, box = load_picture(embedded, _COMPARISON_SIZE).image, region.box
    if not math.isclose(stored.width / stored.height, box.width / box.height, rel_tol=0.02):
        return False
    displayed = renderer.render_layers(region.tiles + region.overlays, box, stored.size)
    stored_grid, displayed_grid = (
        np.asarray(image.resize((_GRID_SIZE,) * 2, Image.Resampling.BOX), np.float32)
        for image in (stored, displayed)
    )
    difference = np.abs(stored_grid - displayed_grid)
    return bool(
        difference.mean() <= _MAX_MEAN_DIFFERENCE and difference.max() <= _MAX_CELL_DIFFERENCE
    )
