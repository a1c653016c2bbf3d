"""Judge a query against the reference that it was made from. Aligned, subject and style cancel."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from artsim.ai_detection.attribution import trace_regions
from artsim.ai_detection.model import OriginDetector, find_quality_problem, normalize_quality
from artsim.copy_detection.alignment.difference import (
    DIFFERENCE_MAP_SIZE,
    compute_change_mask,
    compute_difference_map,
)
from artsim.copy_detection.alignment.pixels import align_images
from artsim.copy_detection.results import Match
from artsim.encoders.encode import encode_images
from artsim.encoders.head import l2_normalize
from artsim.encoders.intermediates import Weights, compute_quadratic_score
from artsim.images import geometry

_MIN_CHANGED_AREA = 0.01  # of the common region
# An edit is local if this fraction of the common region has a difference below `_MAX_DIFFERENCE`.
_MIN_UNCHANGED_AREA, _MAX_DIFFERENCE = 0.45, 0.25
_MIN_CROP_EXTENT = 0.5  # of the common region's sides; a smaller crop of a preview has no texture


@dataclass(frozen=True)
class ReferenceComparison:
    score: float  # relative to the threshold: 1 or more is a generator's repaint
    changed_regions: list[np.ndarray]  # outlines in the query, if all the rest is unchanged


def compare_with_reference(
    detector: OriginDetector, query: Image.Image, reference: Image.Image, match: Match
) -> ReferenceComparison | None:
    """Return None if nothing was changed, or if the detector or the images cannot tell by what."""
    is_changed = match.change.repainted or match.change.changed_area > _MIN_CHANGED_AREA
    if not (is_changed and detector.info.comparison):
        return None
    to_query = np.linalg.inv(match.homography)
    aligned = align_images(
        np.asarray(query), np.asarray(reference), np.array(match.homography), DIFFERENCE_MAP_SIZE
    )
    differences = compute_difference_map(aligned)
    is_local = np.mean(differences[aligned.mask] < _MAX_DIFFERENCE) > _MIN_UNCHANGED_AREA
    regions = trace_regions(compute_change_mask(differences)) if is_local else []
    to_reference = aligned.to_reference @ _build_crop(regions)
    corners = geometry.transform_points(to_reference, geometry.CORNERS)
    images = [
        geometry.rectify_image(query, geometry.transform_points(to_query, corners).clip(0, 1)),
        geometry.rectify_image(reference, corners),
    ]
    if any(map(find_quality_problem, images)):
        return None
    vectors = detector.project_features(
        encode_images(list(map(normalize_quality, images)), detector.projected_fields)
    )
    logits = compute_quadratic_score(vectors[:1], detector.weights)
    (score,) = compute_comparison_scores(vectors[:1], vectors[1:], logits, detector.weights)
    return ReferenceComparison(
        float(score / detector.info.comparison.threshold),
        [geometry.transform_points(to_query @ aligned.to_reference, r) for r in regions],
    )


def compute_comparison_scores(
    queries: np.ndarray, references: np.ndarray, query_logits: np.ndarray, weights: Weights
) -> np.ndarray:
    """Combine the direction in which each query's features moved with its own logit."""
    direction_scores = l2_normalize(queries - references) @ weights["comparison_slope"]
    logit_weight, bias = weights["comparison_logit_weights"]
    return np.asarray(direction_scores + logit_weight * query_logits + bias)


def _build_crop(regions: list[np.ndarray]) -> np.ndarray:
    """Return the homography from a box around `regions` to their image. No regions: all of it."""
    if not regions:
        return geometry.IDENTITY
    points = np.concatenate(regions)
    extent = np.maximum(np.ptp(points, axis=0), _MIN_CROP_EXTENT)
    origin = ((points.min(0) + points.max(0) - extent) / 2).clip(0, 1 - extent)
    return geometry.build_crop_homography(*origin, *(origin + extent))
