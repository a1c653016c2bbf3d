"""Build the origin finding. A declaration in the file's metadata overrides the pixel detector."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from artsim.ai_detection.attribution import compute_attribution_mask, trace_regions
from artsim.ai_detection.comparison import compare_with_reference
from artsim.ai_detection.error_rates import (
    format_comparison_rates,
    format_error_rates,
    format_limits,
    get_medium_label,
)
from artsim.ai_detection.model import (
    MIN_IMAGE_SIZE,
    AbstentionReason,
    Finding,
    OriginDetector,
    OriginPrediction,
    normalize_quality,
)
from artsim.ai_detection.provenance import Provenance, read_provenance
from artsim.artwork_detection.inference import Canvas, find_canvases
from artsim.artwork_detection.model import CanvasSegmenter
from artsim.copy_detection.results import Match
from artsim.encoders.encode import encode_images
from artsim.encoders.registry import FeatureField, Features, select_rows
from artsim.images.geometry import Point, convert_to_points

Polygon = tuple[Point, ...]

# Of a comparison. Few hand-painted versions score higher, so it can uphold an `ai` finding.
_MIN_SUPPORTING_SCORE = 0.5

_FINDING_MESSAGES: dict[Finding, str] = {
    "ai": "The pixels show the traits of generated pictures.",
    "no_ai_signs": "The pixels show none of the traits of the generators that the detector knows.",
}
_ABSTENTION_MESSAGES: dict[AbstentionReason, str] = {
    "too_small": "The picture is too small to judge: each side needs at least "
    f"{MIN_IMAGE_SIZE} pixels.",
    "blank": "The picture is almost blank, so there is nothing to judge.",
    "blurred": "The picture is too blurred to judge: the fine marks that tell a generator from a "
    "painter are gone. Use a sharper copy.",
    "out_of_distribution": "The picture is unlike the paintings that the detector learned from. "
    "It may be a snapshot or a screenshot: if it shows a painting, crop to the painting.",
    "wall_scene": "This looks like a photograph of a picture on a wall, which the detector cannot "
    "judge safely. Crop to the canvas, or use a scan.",
    "between_thresholds": "The pixels point clearly neither to a generator nor to a painter.",
    "unreliable_medium": "The pixels resemble those of generated pictures, but the detector "
    "has seen too little human art of this kind to say so safely.",
}


@dataclass(frozen=True, kw_only=True)
class OriginFinding:
    """Points are (x, y) in fractions of the examined image's width and height."""

    finding: Finding
    ai_probability: float  # from the canvas's pixels alone, without its metadata or its source
    declared_ai: bool
    rests_on: Literal["pixels", "metadata"]
    reason: str
    metadata: Provenance
    error_rates: str  # of the pixel detector, as measured
    limits: str  # where those rates do not hold
    medium: str = ""  # the kind of art that `error_rates` is for
    canvas: Polygon | None = None  # the corners of the part that was judged; None for all of it
    regions: tuple[Polygon, ...] = ()  # where the evidence for a generator lies
    is_partial: bool = False  # outside `regions`, the image is a faithful copy of its source
    rests_on_source: bool = False  # the comparison with the source decided `finding`


def predict_canvas_origins(
    detector: OriginDetector,
    segmenter: CanvasSegmenter,
    images: Sequence[Image.Image],
    features: Features,
) -> list[OriginPrediction]:
    """Return what `find_origins` decides from the pixels, for images that have no larger file."""
    canvases = find_canvases(segmenter, images, features)
    features = _encode_canvases(canvases, features, detector.fields)
    return detector.predict_origin([canvas.image for canvas in canvases], features)


def find_origins(
    detector: OriginDetector, canvases: Sequence[Canvas], features: Features, paths: Sequence[Path]
) -> list[OriginFinding]:
    """`features` has one row per uncut image, and `paths` are the files with their metadata."""
    features = _encode_canvases(canvases, features, detector.fields + detector.attribution_fields)
    predictions = detector.predict_origin([canvas.image for canvas in canvases], features)
    findings = []
    for index, (prediction, canvas) in enumerate(zip(predictions, canvases, strict=True)):
        finding = _build_finding(detector, prediction, read_provenance(paths[index]))
        regions: list[np.ndarray] = []
        has_evidence = prediction.finding == "ai" or (
            prediction.abstention_reason == "between_thresholds" and prediction.logit > 0
        )
        if has_evidence and detector.attribution_fields:
            mask = compute_attribution_mask(detector, select_rows(features, [index]))
            regions = list(map(canvas.map_to_image, trace_regions(mask)))
        polygons = tuple(map(convert_to_points, regions))
        findings.append(replace(finding, canvas=canvas.outline, regions=polygons))
    return findings


def revise_with_reference(
    detector: OriginDetector,
    origin: OriginFinding,
    query: Image.Image,
    reference: Image.Image,
    match: Match,
) -> OriginFinding:
    """Weigh a finding from the pixels against the catalogued work that `query` was made from."""
    if origin.rests_on == "metadata":
        return origin
    comparison = compare_with_reference(detector, query, reference, match)
    if comparison and comparison.score >= 1 and detector.info.comparison:
        regions = tuple(map(convert_to_points, comparison.changed_regions))
        subject = "A part of it has been replaced, and that part" if regions else "It"
        return replace(
            origin,
            finding="ai",
            reason=f"{subject} differs from the catalogued work as a generator's repaints do.",
            error_rates=format_comparison_rates(detector.info.comparison),
            regions=regions or origin.regions,
            is_partial=bool(regions),
            rests_on_source=True,
        )
    reason, is_supported = "", comparison and comparison.score >= _MIN_SUPPORTING_SCORE
    if origin.finding == "ai" and not (comparison or match.change.repainted):
        reason = (
            "The pixels resemble those of generated pictures, but they also match a catalogued "
            "work mark for mark, so that is no ground for an accusation."
        )
    elif origin.finding == "ai" and comparison and not is_supported:
        reason = (
            "The pixels resemble those of generated pictures, but they differ from the catalogued "
            "work no more than a painter's own version would. That is no ground for an accusation."
        )
    elif origin.finding == "no_ai_signs" and comparison and comparison.changed_regions:
        reason = (
            "A part differs from the catalogued work, and the pixels do not show what changed it."
        )
    elif origin.finding == "no_ai_signs" and is_supported:
        reason = "It differs from the catalogued work in ways that could be a generator's."
    if not reason:
        return origin
    return replace(origin, finding="inconclusive", reason=reason, regions=(), rests_on_source=True)


def _encode_canvases(
    canvases: Sequence[Canvas], image_features: Features, fields: Sequence[FeatureField]
) -> Features:
    """Return `fields` for each canvas, reusing the rows of `image_features` that still apply."""
    views = [normalize_quality(canvas.image) for canvas in canvases]
    features = {field: image_features[field].copy() for field in fields if field in image_features}
    if indices := [i for i, c in enumerate(canvases) if c.is_resampled or views[i] is not c.image]:
        for field, rows in encode_images([views[index] for index in indices], features).items():
            features[field][indices] = rows
    if missing_fields := [field for field in fields if field not in features]:
        features |= encode_images(views, missing_fields)
    return features


def _build_finding(
    detector: OriginDetector, prediction: OriginPrediction, metadata: Provenance
) -> OriginFinding:
    if metadata.declared_ai:
        reason = _format_declaration(metadata)
    elif prediction.abstention_reason:
        reason = _ABSTENTION_MESSAGES[prediction.abstention_reason]
    else:
        reason = _FINDING_MESSAGES[prediction.finding]
    return OriginFinding(
        finding="ai" if metadata.declared_ai else prediction.finding,
        ai_probability=prediction.probability,
        declared_ai=metadata.declared_ai,
        rests_on="metadata" if metadata.declared_ai else "pixels",
        reason=reason,
        metadata=metadata,
        error_rates=format_error_rates(detector.info, prediction.medium),
        limits=format_limits(detector.info),
        medium=get_medium_label(detector.info, prediction.medium),
    )


def _format_declaration(metadata: Provenance) -> str:
    generator = metadata.generator or "a generator"
    action = "edited or composed" if metadata.edited_with_ai else "made"
    return (
        f"The file's own metadata says that it was {action} with {generator}. "
        "This finding rests on that metadata, not on the pixels."
    )
