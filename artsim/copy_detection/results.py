"""The results of matching two images. Points are (x, y) in fractions of the width and height.

The field names are public JSON keys, in which `suspect` is the query and `original` the reference.
"""

from dataclasses import dataclass

from PIL import Image

from artsim.collection.records import Work
from artsim.images.geometry import Point


@dataclass(frozen=True)
class Change:
    """How the query differs from the reference, measured after alignment."""

    words: str  # such as "mirrored, turned 90 degrees clockwise, colours changed"
    altered: bool  # False for a plain reproduction: a scan, a photograph or a detail
    repainted: bool  # the texture differs, globally or in one region
    mirrored: bool
    turn: int  # the clockwise rotation in degrees, after any flip
    coverage: float  # the fraction of the reference that the query shows
    share: float  # the fraction of the query that the reference fills
    recoloured: bool
    changed_area: float  # the fraction of the common region whose content differs


@dataclass(frozen=True)
class Match:
    confidence: float
    homography: tuple[tuple[float, ...], ...]  # 3 x 3, from the query to the reference
    suspect_region: tuple[Point, ...]  # the common region, as a polygon on each image
    original_region: tuple[Point, ...]
    correspondences: tuple[tuple[Point, Point], ...]  # at most 7, as (query, reference)
    change: Change


@dataclass(frozen=True)
class Evidence:
    """Visualizations of a match. The first three have the same size."""

    original: Image.Image
    aligned: Image.Image  # the query, warped to the reference
    difference: Image.Image  # the reference, tinted where the query differs
    regions: Image.Image  # both side by side, with the common region and the correspondences


@dataclass(frozen=True, kw_only=True)
class Version(Work):
    """Another work that passes verification, besides the source."""

    confidence: float
    score: float  # cosine similarity with the query, as in a neighbor


@dataclass(frozen=True, kw_only=True)
class Source(Work):
    confidence: float
    match: Match
    versions: tuple[Version, ...]
