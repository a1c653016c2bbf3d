"""List what a page draws: its objects, including those in forms, and its annotations."""

import ctypes
import hashlib
import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Literal

import pypdfium2 as pdfium
from pypdfium2 import PdfMatrix, raw

from artsim.images.pdf.boxes import Box, enclose_boxes

_MIN_PATTERN_POINTS = 50
# PDFium does not expose the image inside a tiling pattern, so its resolution is unknown.
_PATTERN_DENSITY, _MIN_PATTERN_PIXELS = 200 / 72, 1024
_MAX_FORM_DEPTH = 40


@dataclass(frozen=True, eq=False)
class Layer:
    kind: Literal["image", "pattern", "fill"]
    box: Box  # within its clipping paths and the page
    set_visible: Callable[[bool], object]
    density: tuple[float, float] = (0, 0)  # pixels per point, along the page's x and y
    digest: bytes = b""  # of the stored pixels
    matrix: tuple[float, ...] = (1, 0, 0, 1, 0, 0)  # from the unit square to the displayed page
    image: pdfium.PdfImage | None = None


def list_layers(page: pdfium.PdfPage) -> list[Layer]:
    """Return the layers in drawing order. Everything on the page, text included, is left hidden."""
    left, bottom, right, top = page.get_bbox()
    to_display = PdfMatrix().rotate(page.get_rotation()).mirror(True, False).mirror(True, True)
    origin = to_display.on_rect(left, bottom, right, top)[:2]
    to_display = to_display.translate(-origin[0], -origin[1])
    page_box = Box(0, 0, *page.get_size())
    layers = [*_iter_objects(page, to_display, page_box), *_iter_annotations(page, to_display)]
    return [layer for layer in layers if layer.box.intersect(page_box).area > 0]


def _iter_objects(page: pdfium.PdfPage, to_display: PdfMatrix, page_box: Box) -> Iterator[Layer]:
    contexts = {None: (to_display, page_box)}  # the matrix and clip box of each form
    for item in page.get_objects(max_depth=_MAX_FORM_DEPTH):
        is_form = item.type == raw.FPDF_PAGEOBJ_FORM
        raw.FPDFPageObj_SetIsActive(item, is_form)
        if not (is_form or item.type == raw.FPDF_PAGEOBJ_IMAGE or _is_filled_path(item)):
            continue
        parent_matrix, clip_box = contexts[item.container]
        for box in _iter_clip_boxes(item, parent_matrix):
            clip_box = clip_box.intersect(box)
        if is_form:
            contexts[item] = (item.get_matrix().multiply(parent_matrix), clip_box)
            continue
        box = Box(*parent_matrix.on_rect(*item.get_bounds())).intersect(clip_box)
        set_visible = partial(raw.FPDFPageObj_SetIsActive, item)
        if not box.area > 0:
            continue
        if isinstance(item, pdfium.PdfImage):
            yield _create_image_layer(item, parent_matrix, box, set_visible)
        elif min(box.width, box.height) >= _MIN_PATTERN_POINTS and (digest := _hash_pattern(item)):
            density = max(_PATTERN_DENSITY, _MIN_PATTERN_PIXELS / max(box.width, box.height))
            matrix = (box.width, 0, 0, -box.height, box.left, box.bottom)
            yield Layer("pattern", box, set_visible, (density, density), digest, matrix)
        else:
            yield Layer("fill", box, set_visible)


def _iter_annotations(page: pdfium.PdfPage, to_display: PdfMatrix) -> Iterator[Layer]:
    """Viewers store a pasted image as a stamp annotation, whose appearance fills its rectangle."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        if not (annotation := raw.FPDFPage_GetAnnot(page, index)):
            continue
        flags, rectangle = raw.FPDFAnnot_GetFlags(annotation), raw.FS_RECTF()
        set_visible = partial(_set_annotation_visible, annotation, flags)
        set_visible(False)
        handles = map(
            partial(raw.FPDFAnnot_GetObject, annotation),
            range(raw.FPDFAnnot_GetObjectCount(annotation)),
        )
        items = [pdfium.PdfObject(handle, page=page) for handle in handles]
        if not (images := _list_images(page, items)):
            continue
        raw.FPDFAnnot_GetRect(annotation, rectangle)
        box = Box(*to_display.on_rect(*(getattr(rectangle, edge) for edge in Box._fields)))
        if box.area > 0:
            image = max(images, key=lambda image: math.prod(image.get_px_size()))
            density = math.sqrt(sum(math.prod(i.get_px_size()) for i in images) / box.area)
            digest = b"".join(map(_hash_image, images))
            matrix = (box.width, 0, 0, -box.height, box.left, box.bottom)
            yield Layer("image", box, set_visible, (density, density), digest, matrix, image)


def _set_annotation_visible(annotation: object, flags: int, is_visible: bool) -> None:
    raw.FPDFAnnot_SetFlags(annotation, flags if is_visible else raw.FPDF_ANNOT_FLAG_HIDDEN)


def _list_images(page: pdfium.PdfPage, items: list[pdfium.PdfObject]) -> list[pdfium.PdfImage]:
    forms = [item for item in items if item.type == raw.FPDF_PAGEOBJ_FORM]
    nested_items = [item for form in forms for item in page.get_objects(form=form)]
    return [item for item in items + nested_items if isinstance(item, pdfium.PdfImage)]


def _create_image_layer(
    image: pdfium.PdfImage,
    parent_matrix: PdfMatrix,
    box: Box,
    set_visible: Callable[[bool], object],
) -> Layer:
    a, b, c, d, _, _ = matrix = image.get_matrix().multiply(parent_matrix).get()
    width, height = image.get_px_size()
    across, down = width / (math.hypot(a, b) or 1), height / (math.hypot(c, d) or 1)
    density = (across, down) if abs(a) >= abs(b) else (down, across)
    return Layer("image", box, set_visible, density, _hash_image(image), matrix, image)


def _is_filled_path(item: pdfium.PdfObject) -> bool:
    fill_mode, is_stroked = ctypes.c_int(), ctypes.c_int()
    return bool(raw.FPDFPath_GetDrawMode(item, fill_mode, is_stroked) and fill_mode.value)


def _iter_clip_boxes(item: pdfium.PdfObject, matrix: PdfMatrix) -> Iterator[Box]:
    clip_path, x, y = raw.FPDFPageObj_GetClipPath(item), ctypes.c_float(), ctypes.c_float()
    for path_index in range(raw.FPDFClipPath_CountPaths(clip_path)):
        points = []
        for index in range(raw.FPDFClipPath_CountPathSegments(clip_path, path_index)):
            segment = raw.FPDFClipPath_GetPathSegment(clip_path, path_index, index)
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            points.append(Box(*matrix.on_point(x.value, y.value) * 2))
        if points:
            yield enclose_boxes(points)


def _hash_image(image: pdfium.PdfImage) -> bytes:
    return hashlib.sha256(image.get_data()).digest()  # of the stream, without decoding it


def _hash_pattern(item: pdfium.PdfObject) -> bytes:
    """Return b"" unless `item` is filled with a tiling pattern."""
    if not (handle := raw.FPDFPageObj_GetRenderedFillPattern(item.pdf, item)):
        return b""
    with closing(pdfium.PdfBitmap.from_raw(handle)) as tile:
        return hashlib.sha256(tile.buffer).digest()
