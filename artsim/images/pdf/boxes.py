"""Rectangles on a displayed page, in points from its top left corner."""

from collections.abc import Iterable
from typing import NamedTuple


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return max(0, self.width) * max(0, self.height)

    def intersect(self, other: "Box") -> "Box":
        """The width or height is negative for disjoint boxes: it is the gap between them."""
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def compute_overlap(self, other: "Box") -> float:
        """Return the fraction of this box that lies in `other`."""
        return self.intersect(other).area / self.area

    def normalize(self, frame: "Box") -> "Box":
        """Return the coordinates as fractions of `frame`."""
        origin, size = frame[:2] * 2, (frame.width, frame.height) * 2
        return Box(*((value - o) / s for value, o, s in zip(self, origin, size, strict=True)))


def enclose_boxes(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))
