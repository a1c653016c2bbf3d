"""Render any subset of a page's layers."""

from collections.abc import Sequence
from contextlib import closing

import pypdfium2 as pdfium
from PIL import Image
from pypdfium2 import raw

from artsim.images.pdf.boxes import Box
from artsim.images.pdf.layers import Layer, list_layers

Size = tuple[int, int]

# PDFium rounds an image's edges outwards, so a rounding error would resample all of its pixels.
_INSET_PIXELS = 0.02


class PageRenderer:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self._page = page
        self.layers = list_layers(page)
        self.page_box = Box(0, 0, *page.get_size())

    def render_layers(
        self, layers: Sequence[Layer], box: Box, size: Size, *, is_transparent: bool = False
    ) -> Image.Image:
        """Return `box` in RGB on white, or in RGBA if `is_transparent`."""
        matrix = (
            pdfium.PdfMatrix()
            .translate(-box.left, -box.top)
            .scale((size[0] - 2 * _INSET_PIXELS) / box.width, 1)
            .scale(1, (size[1] - 2 * _INSET_PIXELS) / box.height)
            .translate(_INSET_PIXELS, _INSET_PIXELS)
        )
        bitmap_format = raw.FPDFBitmap_BGRA if is_transparent else raw.FPDFBitmap_BGR
        with closing(pdfium.PdfBitmap.new_native(*size, bitmap_format)) as bitmap:
            bitmap.fill_rect((255, 255, 255, 0 if is_transparent else 255), 0, 0, *size)
            for layer in layers:
                layer.set_visible(True)
            raw.FPDF_RenderPageBitmapWithMatrix(
                bitmap, self._page, matrix, raw.FS_RECTF(0, 0, *size), raw.FPDF_ANNOT
            )
            for layer in layers:
                layer.set_visible(False)
            image: Image.Image = bitmap.to_pil()  # a copy, because the channels are reordered
        return image


def fit_box(box: Box, max_size: int) -> Size:
    scale = max_size / max(box.width, box.height)
    return max(1, round(box.width * scale)), max(1, round(box.height * scale))
