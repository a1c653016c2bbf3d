"""Evaluate artwork detection on bare pictures, synthetic scenes and real photographs."""

from collections.abc import Sequence
from random import Random
from typing import cast

import numpy as np
from PIL import Image

from artsim.artwork_detection.inference import find_canvas_corners
from artsim.artwork_detection.model import CanvasSegmenter
from artsim.artwork_detection.quadrilateral import compute_coverage
from artsim.artwork_detection.scenes import render_scene
from artsim.datasets.records import DataSet, Item
from artsim.datasets.sampling import sample_across_domains
from artsim.encoders.cache import Sample
from artsim.encoders.encode import encode_images
from artsim.encoders.head import Head
from artsim.images import geometry
from artsim.metrics.results import Cell, Results, Table
from artsim.metrics.statistics import estimate_mean
from artsim.runtime.errors import ArtsimError
from artsim.runtime.progress import Progress, ignore_progress

_MAX_IMAGE_COUNT = 160  # per row
_MIN_OVERLAP = 0.8  # intersection over union
_OVERLAP_GRID_SIZE = 16


def evaluate_canvas(
    head: Head, data: DataSet, split_name: str, progress: Progress = ignore_progress
) -> Results:
    split = data.select_splits(split_name)
    bare = [item for item in split.items if item.role != "pair_only" and item.medium != "framed"]
    if not (bare := sample_across_domains(bare, _MAX_IMAGE_COUNT, 0)):
        raise ArtsimError(f"The {split_name} split of {data.name} has no unframed pictures.")

    def find_corners(images: Sequence[Image.Image]) -> list[np.ndarray | None]:
        segmenter, found = cast(CanvasSegmenter, head), []
        for index, image in enumerate(images):
            progress(index, len(images), "Finding canvases")
            found.append(find_canvas_corners(segmenter, image, encode_images([image], head.fields)))
        return found

    photographed = [item for item in split.items if item.medium == "framed"]
    photographed += [pair.derived for pair in split.pairs if pair.kind == "phone_photo"]
    groups = {"Bare pictures": bare, "Real photographs": photographed[:_MAX_IMAGE_COUNT]}
    rows = [_build_row(name, find_corners(_load_images(items))) for name, items in groups.items()]
    photos = [pair.original.path for pair in split.pairs if pair.kind.endswith("_of_photo")]
    rendered = (
        render_scene(image, Random(i), photos) for i, image in enumerate(_load_images(bare))
    )
    scenes = [(scene, true) for scene, true in rendered if geometry.compute_area(true) < 0.8]
    found = find_corners([scene for scene, _ in scenes])
    overlaps = [_compute_overlap(c, true) for c, (_, true) in zip(found, scenes, strict=True)]
    accuracy = estimate_mean(np.array(overlaps) >= _MIN_OVERLAP)
    rows.append(_build_row("Synthetic scenes", found) | {"Cut accurately": accuracy})
    note = (
        "A bare picture is rightly cut only if it has a border or a mount. An accurate cut has an "
        f"intersection over union of at least {_MIN_OVERLAP}. Real photographs have no labels."
    )
    return Results([Table("Canvases found", [row for row in rows if row["Pictures"]], note)])


def _load_images(items: Sequence[Item]) -> list[Image.Image]:
    return [Sample(item.path).load_image() for item in items]


def _build_row(name: str, found: Sequence[np.ndarray | None]) -> dict[str, Cell]:
    is_cut = [corners is not None for corners in found]
    return {"Group": name, "Pictures": len(found), "Cut": estimate_mean(is_cut)}


def _compute_overlap(first: np.ndarray | None, second: np.ndarray) -> float:
    if first is None:
        return 0
    masks = [compute_coverage(corners, _OVERLAP_GRID_SIZE) for corners in (first, second)]
    return float(np.minimum(*masks).sum() / np.maximum(*masks).sum())
