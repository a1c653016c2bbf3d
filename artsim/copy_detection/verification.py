"""Geometric verification: align a retrieved candidate, then compute its match features."""

from dataclasses import dataclass

import numpy as np

from artsim.copy_detection.alignment.pixels import compute_pixel_features, refine_homography
from artsim.copy_detection.alignment.tokens import (
    TokenMatch,
    align_tokens,
    is_plausible_homography,
    match_tokens,
)
from artsim.copy_detection.model import MatchFeatures
from artsim.copy_detection.query import QueryImage, QueryView
from artsim.copy_detection.references import References
from artsim.copy_detection.retrieval import RetrievedCandidate
from artsim.encoders.head import l2_normalize
from artsim.images import geometry

_MIN_REENCODING_SCORE = 9  # the `match_score` of a chance alignment stays below this
_SUFFICIENT_INLIER_FRACTION = 0.4  # above this, no other initial homography is tried
_REFIT_COUNT = 8  # halves the standard deviation of the logit; more refits gain little
_TOKEN_NOISE_STD = 0.012  # per dimension; a token keeps a cosine of 0.99 with its noisy copy
_CORNER_NOISE_STD = 0.006  # of the image size: about half a pixel of the coarse alignment


@dataclass(frozen=True)
class VerifiedCandidate:
    work_id: int
    homography: np.ndarray  # from the query to the reference
    correspondences: np.ndarray  # (n, 2, 2), the most accurate first
    features: MatchFeatures
    confidence: float


def verify_candidate(
    query: QueryImage, references: References, candidate: RetrievedCandidate, work_count: int
) -> VerifiedCandidate:
    """Align `candidate`. If its confidence is uncertain, refit with noise and return the median.

    A loose repaint has many alignments of similar quality. Without the refits, rounding errors in
    the tokens, which depend on the hardware and the file's compression, would select among them.
    """
    view, match = _select_best_view(query, candidate)
    reference = references.load_pixels(candidate.work_id)
    # The tokens of a blurred repaint can mismatch, so also start from the retrieved window.
    window = candidate.window
    to_window = np.linalg.inv(geometry.build_crop_homography(*window.bounds))
    fallback = to_window @ window.view.homography
    fits = [_align_candidate(query, reference, candidate, view, match, fallback, work_count)]
    if _is_uncertain(fits[0].confidence):
        rng = np.random.default_rng(0)
        for _ in range(_REFIT_COUNT):
            noise = _TOKEN_NOISE_STD * rng.standard_normal(view.tokens.shape, np.float32)
            tokens = l2_normalize(view.tokens + noise)
            match = match_tokens(tokens, candidate.reference_tokens, allow_perspective=True)
            corners = geometry.CORNERS + rng.normal(0, _CORNER_NOISE_STD, (4, 2))
            jittered = geometry.fit_corner_homography(corners) @ fallback
            fits.append(
                _align_candidate(query, reference, candidate, view, match, jittered, work_count)
            )
    return sorted(fits, key=lambda fit: fit.confidence)[len(fits) // 2]


def _is_uncertain(confidence: float) -> bool:
    return 0.05 < confidence < 0.95


def _align_candidate(
    query: QueryImage,
    reference: np.ndarray,
    candidate: RetrievedCandidate,
    view: QueryView,
    match: TokenMatch,
    fallback_homography: np.ndarray,
    work_count: int,
) -> VerifiedCandidate:
    estimates = [match.homography @ view.homography] if match.match_score else []
    estimates = list(filter(is_plausible_homography, [*estimates, fallback_homography]))
    refinements = []
    for estimate in estimates or [geometry.IDENTITY]:
        refinements.append(refine_homography(query.pixels, reference, estimate, size=98, radius=7))
        if refinements[-1].inlier_fraction > _SUFFICIENT_INLIER_FRACTION:
            break
    coarse = max(refinements, key=lambda refinement: refinement.inlier_fraction)
    fine = refine_homography(query.pixels, reference, coarse.homography, size=196, radius=5)
    homography = fine.homography
    view_to_reference = homography @ np.linalg.inv(view.homography)
    reference_fraction = geometry.compute_area(geometry.compute_target_overlap(homography))
    query_fraction = geometry.compute_area(geometry.compute_source_overlap(homography))
    values = {
        **candidate.features,
        "generated": query.generated_score,
        "strength": np.log1p(match.match_score),
        "coarse_blocks": np.sqrt(coarse.inlier_fraction),
        "fine_blocks": np.sqrt(fine.inlier_fraction),
        **compute_pixel_features(query.pixels, reference, homography),
        **_compute_token_features(view.tokens, candidate.reference_tokens, view_to_reference),
        "coverage": np.sqrt(reference_fraction),
        "share": np.sqrt(query_fraction),
        "cropped": 1 - np.sqrt(reference_fraction),
        "surrounded": query_fraction < 0.8,
    }
    features = {name: float(value) for name, value in values.items()}
    by_tokens = match.unwarp_correspondences(view.homography)
    correspondences = np.concatenate([fine.correspondences, coarse.correspondences, by_tokens])
    confidence = query.model.predict_confidence(features, work_count)
    return VerifiedCandidate(candidate.work_id, homography, correspondences, features, confidence)


def _select_best_view(
    query: QueryImage, candidate: RetrievedCandidate
) -> tuple[QueryView, TokenMatch]:
    """Tokens match far better after the query is warped to the reference and encoded again."""
    view, match = candidate.window.view, candidate.match
    if not match.match_score:
        return view, match
    region = geometry.compute_target_overlap(match.homography)
    crop = geometry.build_crop_homography(*region.min(0), *region.max(0))
    view_to_region = np.linalg.inv(crop) @ match.homography
    query_to_region = view_to_region @ view.homography
    displacements = geometry.transform_points(view_to_region, geometry.CORNERS) - geometry.CORNERS
    if (
        (np.linalg.norm(displacements, axis=1).mean() > 0.17 or not view.is_encoded)
        and match.match_score > _MIN_REENCODING_SCORE
        and is_plausible_homography(query_to_region)
    ):
        (view,) = query.encode_warped_views([query_to_region])
    rematch = match_tokens(view.tokens, candidate.reference_tokens, allow_perspective=True)
    if rematch.match_score >= match.match_score:
        return view, rematch
    return candidate.window.view, match


def _compute_token_features(
    first: np.ndarray, second: np.ndarray, homography: np.ndarray
) -> MatchFeatures:
    if not is_plausible_homography(homography):
        return {"patches": 0.0, "subject": 0.0}
    first, second = align_tokens(first, second, homography)
    return {
        "patches": (first * l2_normalize(second)).sum() / max(1, len(first)),
        "subject": l2_normalize(first.sum(0)) @ l2_normalize(second.sum(0)),
    }
