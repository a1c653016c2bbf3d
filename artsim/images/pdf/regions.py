"""Find the regions of a page that each display one image."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from artsim.images.pdf import MIN_IMAGE_SIZE
from artsim.images.pdf.boxes import Box, enclose_boxes
from artsim.images.pdf.layers import Layer
from artsim.images.pdf.rendering import PageRenderer, fit_box
from artsim.images.pdf.tiles import group_tiles

_PROBE_SIZE = 512
_MIN_SOLID_FRACTION = 0.6  # of opaque pixels; an oval has 0.79, and lettering far less
_MAX_COVERED_FRACTION = 0.8  # more, and the lower image is a shadow or a placeholder
_MIN_BACKGROUND_PAGE_FRACTION, _MIN_BACKGROUND_COVERED_FRACTION = 0.9, 0.1


@dataclass(frozen=True)
class Region:
    box: Box
    density: float  # pixels per point
    tiles: list[Layer]  # the image itself, the largest tile first
    overlays: list[Layer]  # what is drawn over it


class _Group:
    """The tiles of one image."""

    def __init__(self, renderer: PageRenderer, tiles: list[Layer], seen_keys: set[object]) -> None:
        self._renderer = renderer
        self.tiles = sorted(tiles, key=lambda tile: -tile.box.area)
        self.box = enclose_boxes(tile.box for tile in tiles)
        self.drawing_index = renderer.layers.index(tiles[-1])
        x_density, y_density = self.tiles[0].density
        self.is_large = round(min(self.box.width * x_density, self.box.height * y_density)) >= (
            MIN_IMAGE_SIZE
        )
        page_fraction = renderer.page_box.compute_overlap(self.box)
        self.is_page_sized = page_fraction >= _MIN_BACKGROUND_PAGE_FRACTION
        self._is_repeated = self.is_page_sized and _compute_key(self.tiles, self.box) in seen_keys

    @cached_property
    def is_page_template(self) -> bool:
        """True for a page's background that is plain or repeated, and so no part of an image."""
        return self._is_repeated or (self.is_page_sized and _is_plain(self.probe))

    @cached_property
    def probe(self) -> Image.Image:
        size = fit_box(self.box, _PROBE_SIZE)
        return self._renderer.render_layers(self.tiles, self.box, size, is_transparent=True)

    @cached_property
    def is_solid(self) -> bool:
        """False for a stamp, a watermark, a frame or the text layer of a scan."""
        alpha = self.probe.getchannel("A")
        opaque_fraction = np.mean(np.asarray(alpha.crop(alpha.getbbox())) > 250)
        return bool(opaque_fraction >= _MIN_SOLID_FRACTION)


def find_regions(renderer: PageRenderer, seen_keys: set[object]) -> Iterator[Region]:
    """Yield the regions in reading order, except those in `seen_keys`, to which it adds.

    A repeated image, such as a background on every page, is recognized without decoding it.
    """
    groups = [_Group(renderer, tiles, seen_keys) for tiles in group_tiles(renderer)]
    groups = [group for group in groups if group.is_large]
    for group in sorted(groups, key=lambda group: (round(group.box.top), group.box.left)):
        overlays = [
            layer
            for layer in renderer.layers[renderer.layers.index(group.tiles[0]) + 1 :]
            if layer.box.intersect(group.box).area > 0 and layer not in group.tiles
        ]
        key = _compute_key(group.tiles + ([] if group.is_page_sized else overlays), group.box)
        if key in seen_keys:
            continue
        region = _create_region(renderer, group, groups, overlays)
        if region or group.is_page_sized:
            seen_keys.add(key)
        if region:
            yield region


def _compute_key(layers: list[Layer], frame: Box) -> object:
    """The key does not depend on the position and scale of `frame`."""
    layer_keys = []
    for layer in layers:
        a, b, c, d, e, f = layer.matrix
        placement = Box(e, f, e + a + c, f + b + d).normalize(frame) if layer.digest else ()
        numbers = (*layer.box.normalize(frame), *placement, abs(a) > abs(b))
        layer_keys.append((layer.digest, *(round(number, 2) for number in numbers)))
    return round(frame.width / frame.height, 2), *layer_keys


def _create_region(
    renderer: PageRenderer,
    group: _Group,
    groups: list[_Group],
    overlays: list[Layer],
) -> Region | None:
    """Return None if `group` is hidden, is a decoration, or is part of another group's region."""
    others = [other for other in groups if other is not group]
    others = [other for other in others if other.box.intersect(group.box).area > 0]
    lower_groups = [other for other in others if other.drawing_index < group.drawing_index]
    if any(_is_overlay(group, lower) for lower in lower_groups):
        return None
    covers = [o for o in others if o.drawing_index > group.drawing_index and o.is_solid]
    covered_fraction = sum(group.box.compute_overlap(cover.box) for cover in covers)
    is_background = group.is_page_sized and covered_fraction >= _MIN_BACKGROUND_COVERED_FRACTION
    if covered_fraction > _MAX_COVERED_FRACTION:
        return None
    if len(others) > len(lower_groups) and group.is_page_template:
        return None
    if group.tiles[0].kind == "pattern" and _is_decoration(group.probe):
        return None
    if is_background:
        cover_tiles = {tile for cover in covers for tile in cover.tiles}
        overlays = [layer for layer in overlays if layer not in cover_tiles]
    box = _find_visible_box(renderer, group, [layer for layer in overlays if layer.kind == "fill"])
    density = max(group.tiles[0].density)
    if not box or round(min(box.width, box.height) * density) < MIN_IMAGE_SIZE:
        return None
    return Region(box, density, group.tiles, overlays)


def _is_overlay(upper: _Group, lower: _Group) -> bool:
    overlap = max(upper.box.compute_overlap(lower.box), lower.box.compute_overlap(upper.box))
    return overlap > 0.5 and not upper.is_solid and not lower.is_page_template and lower.is_solid


def _is_plain(probe: Image.Image) -> bool:
    from artsim.images.blank import is_blank  # few pages need OpenCV

    return is_blank(probe.convert("RGB"))


def _is_decoration(probe: Image.Image) -> bool:
    """True for a flat color, a gradient and hatching."""
    image = probe.convert("RGB")
    counts = sorted(count for count, _ in image.getcolors(math.prod(image.size)) or ())
    return sum(counts[-2:]) > 0.6 * sum(counts) or _is_plain(probe)


def _find_visible_box(renderer: PageRenderer, group: _Group, fills: list[Layer]) -> Box | None:
    """Trim what masks, curved clipping paths, hidden layers and opaque `fills` leave out."""
    box, (width, height) = group.box, group.probe.size
    is_visible = np.asarray(group.probe.getchannel("A")) > 8
    if fills:
        cover = renderer.render_layers(fills, box, (width, height), is_transparent=True)
        is_visible &= np.asarray(cover.getchannel("A")) < 250
    if not (pixel_box := Image.fromarray(is_visible).getbbox()):
        return None
    left, top, right, bottom = Box(*pixel_box).normalize(Box(0, 0, width, height))
    return Box(
        box.left + left * box.width,
        box.top + top * box.height,
        box.left + right * box.width,
        box.top + bottom * box.height,
    )
