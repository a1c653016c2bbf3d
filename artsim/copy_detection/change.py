"""Measure and describe how a query differs from the reference that it is aligned to."""

import numpy as np

from artsim.copy_detection.alignment.difference import (
    DIFFERENCE_MAP_SIZE,
    compute_change_mask,
    compute_difference_map,
)
from artsim.copy_detection.alignment.pixels import AlignedPair, align_images
from artsim.copy_detection.results import Change
from artsim.images import geometry

_FULL_COVERAGE = 0.85  # differently cropped scans of one painting overlap by at least this fraction
_MAX_CAMERA_ROLL = 12  # degrees, in a handheld photograph
_MIN_EDITED_AREA = 0.01
_MAX_GLARE_AREA = 0.2  # the fraction that glass and glare change in a photograph of a wall


def describe_change(
    query: np.ndarray, reference: np.ndarray, homography: np.ndarray, *, is_repainted: bool
) -> Change:
    """`is_repainted` is the classifier's prediction that the texture differs globally."""
    region, inverse = geometry.compute_target_overlap(homography), np.linalg.inv(homography)
    reference_fraction = geometry.compute_area(region)
    query_fraction = geometry.compute_area(geometry.compute_source_overlap(homography))
    jacobian = geometry.compute_jacobian(inverse, region.mean(0))
    jacobian = np.diag(query.shape[1::-1]) @ jacobian / reference.shape[1::-1]
    is_flipped, angle = _compute_orientation(jacobian)
    aligned = align_images(query, reference, homography, DIFFERENCE_MAP_SIZE)
    difference_map = compute_difference_map(aligned)
    change_mask = compute_change_mask(difference_map)
    changed_area = float(change_mask.sum() / max(1, aligned.mask.sum()))
    color_change = _describe_color_change(aligned)
    area_threshold = _MIN_EDITED_AREA if query_fraction > _FULL_COVERAGE else _MAX_GLARE_AREA
    has_new_texture = is_repainted or changed_area > area_threshold

    phrases = ["mirrored"] * is_flipped
    if abs(angle) >= 3:
        direction = "" if abs(angle) == 180 else " clockwise" if angle > 0 else " anticlockwise"
        phrases.append(f"turned {abs(angle)} degrees{direction}")
    max_scale, min_scale = np.linalg.svd(jacobian)[1]
    if np.abs(inverse[2, :2] / inverse[2, 2]).max() > 0.12 and not is_repainted:
        phrases.append("seen at an angle")
    elif max_scale > 1.15 * min_scale:
        phrases.append(f"stretched by {max_scale / min_scale - 1:.0%}")
    if reference_fraction < _FULL_COVERAGE:
        position = _describe_position((region.min(0) + region.max(0)) / 2)
        phrases.append(f"covers the {position} {reference_fraction:.0%} of the original")
    if query_fraction < _FULL_COVERAGE:
        phrases.append(f"fills {query_fraction:.0%} of the suspect picture")
    if color_change:
        phrases.append(color_change)
    is_mostly_unchanged = (difference_map[aligned.mask] < 0.15).sum() > aligned.mask.sum() / 2
    if changed_area > _MIN_EDITED_AREA and (is_mostly_unchanged or not is_repainted):
        y, x = (axis.mean() / DIFFERENCE_MAP_SIZE for axis in np.nonzero(change_mask))
        centroid = geometry.transform_points(aligned.to_reference, np.array([x, y]))
        position = _describe_position(centroid)
        phrases.append(f"{changed_area:.0%} of it differs, in the {position} part")
    elif is_repainted:
        phrases.append("repainted or reworked")
    return Change(
        words=", ".join(phrases) or "the whole work, with no change found",
        altered=any([has_new_texture, is_flipped, color_change, abs(angle) > _MAX_CAMERA_ROLL]),
        repainted=has_new_texture,
        mirrored=is_flipped,
        turn=angle,
        coverage=reference_fraction,
        share=query_fraction,
        recoloured=bool(color_change),
        changed_area=changed_area,
    )


def _compute_orientation(jacobian: np.ndarray) -> tuple[bool, int]:
    """Return whether `jacobian` flips, and its clockwise rotation in degrees after that flip."""
    is_flipped = bool(np.linalg.det(jacobian) < 0)
    (a, b), (c, d) = jacobian * [-1 if is_flipped else 1, 1]
    angle = round(np.degrees(np.arctan2(c - b, a + d)))
    return is_flipped, 180 if angle == -180 else angle


def _describe_position(point: np.ndarray) -> str:
    x, y = point
    vertical = "upper" if y < 0.42 else "lower" if y > 0.58 else ""
    horizontal = "left" if x < 0.42 else "right" if x > 0.58 else ""
    return f"{vertical} {horizontal}".strip() or "central"


def _describe_color_change(aligned: AlignedPair) -> str:
    """Compare the mean-centered chroma, since a scanner or a lamp shifts all colors equally."""
    if not aligned.mask.any():
        return ""
    query, reference = (  # chroma as complex numbers, whose angle is the hue
        image[aligned.mask] @ np.array([0, 1.15, 1j])
        for image in (aligned.query, aligned.reference)
    )
    if np.abs(query).mean() < 0.5:
        return "turned to greyscale" if np.abs(reference).mean() > 1.5 else ""
    if np.abs(reference).mean() < 0.5:
        return "coloured" if query.std() > 3 else ""
    if min(query.std(), reference.std()) < 2:  # too little chroma variance for a correlation
        return ""
    correlation = np.vdot(reference - reference.mean(), query - query.mean())
    correlation /= len(query) * query.std() * reference.std()
    has_hue_shift = abs(np.angle(correlation, deg=True)) > 28
    return "colours changed" if has_hue_shift or abs(correlation) < 0.4 else ""
