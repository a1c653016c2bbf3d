"""Join the tiles and strips into which printer drivers and flatteners cut an image."""

import math
from collections.abc import Iterator

import numpy as np

from artsim.images.pdf import MIN_IMAGE_SIZE
from artsim.images.pdf.boxes import Box
from artsim.images.pdf.layers import Layer
from artsim.images.pdf.rendering import PageRenderer

_MAX_GAP_POINTS = 0.5
_MAX_OVERLAP_POINTS = 3
_MIN_STRIP_ASPECT_RATIO = 3
_SEAM_SAMPLE_COUNT, _SEAM_LINE_COUNT = 64, 24  # along and across a seam
_SEAM_STEP = 5  # lines between the two that are compared, to skip a hairline at the seam
# A seam separates two images if its contrast exceeds the median by this factor and offset.
_SEAM_CONTRAST_FACTOR, _SEAM_CONTRAST_OFFSET = 1.5, 6


def group_tiles(renderer: PageRenderer) -> list[list[Layer]]:
    """Return one list of layers for each image, in drawing order."""
    layers = [layer for layer in renderer.layers if layer.kind != "fill"]
    labels = np.arange(len(layers))
    for first, second in _iter_touching_pairs(layers):
        if labels[first] != labels[second] and _is_one_image(
            renderer, layers[first], layers[second]
        ):
            labels[labels == labels[second]] = labels[first]
    groups: dict[int, list[Layer]] = {}
    for label, layer in zip(labels.tolist(), layers, strict=True):
        groups.setdefault(label, []).append(layer)
    return list(groups.values())


def _iter_touching_pairs(layers: list[Layer]) -> Iterator[tuple[int, int]]:
    boxes = np.array([layer.box for layer in layers])
    for second, box in enumerate(boxes):
        extents = np.minimum(boxes[:second, 2:], box[2:]) - np.maximum(boxes[:second, :2], box[:2])
        for first in np.flatnonzero((extents >= -_MAX_GAP_POINTS).all(axis=1)).tolist():
            yield first, second


def _is_one_image(renderer: PageRenderer, first: Layer, second: Layer) -> bool:
    if (first.digest, first.matrix) == (second.digest, second.matrix):
        return True  # one image, drawn through several clipping paths
    overlap = first.box.intersect(second.box)
    axis = int(overlap.width > overlap.height)  # across the seam: 0 is x, 1 is y
    extents = (overlap.width, overlap.height)
    sizes = [(layer.box.width, layer.box.height) for layer in (first, second)]
    shorter_edge = min(size[1 - axis] for size in sizes)
    if extents[axis] > _MAX_OVERLAP_POINTS or extents[1 - axis] < shorter_edge / 2:
        return False
    is_fragment = any(
        size[axis] * layer.density[axis] < MIN_IMAGE_SIZE
        or size[1 - axis] > _MIN_STRIP_ASPECT_RATIO * size[axis]
        for layer, size in zip((first, second), sizes, strict=True)
    )
    if is_fragment and math.isclose(first.density[1 - axis], second.density[1 - axis], rel_tol=0.1):
        return True
    return _is_seam_continuous(renderer, first, second, axis)


def _is_seam_continuous(renderer: PageRenderer, first: Layer, second: Layer, axis: int) -> bool:
    """False for two paintings that are printed edge to edge. `second` is drawn over `first`."""
    is_second_after = second.box[axis] > first.box[axis]
    seam = second.box[axis] if is_second_after else second.box[axis + 2]
    half_width = _SEAM_LINE_COUNT / 2 / max(first.density[axis], second.density[axis], 1e-3)
    edges = list(first.box.intersect(second.box))
    edges[axis], edges[axis + 2] = seam - half_width, seam + half_width
    size = (
        (_SEAM_SAMPLE_COUNT, _SEAM_LINE_COUNT) if axis else (_SEAM_LINE_COUNT, _SEAM_SAMPLE_COUNT)
    )
    if not (band := Box(*edges)).area:
        return False
    pixels = np.asarray(renderer.render_layers([first, second], band, size), np.float32)
    lines = pixels if axis else pixels.swapaxes(0, 1)
    contrasts = np.abs(lines[_SEAM_STEP:] - lines[:-_SEAM_STEP]).mean(axis=(1, 2))
    threshold = _SEAM_CONTRAST_FACTOR * np.median(contrasts) + _SEAM_CONTRAST_OFFSET
    return bool(contrasts[len(contrasts) // 2] <= threshold)
