"""Find the reference work that a query image was made from, if any."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from artsim.collection.store import Collection
from artsim.copy_detection.change import describe_change
from artsim.copy_detection.model import CopyDetector, load_active_copy_detector
from artsim.copy_detection.query import QueryImage, build_query
from artsim.copy_detection.references import CollectionReferences, InMemoryReferences, References
from artsim.copy_detection.results import Match, Source, Version
from artsim.copy_detection.retrieval import retrieve_candidates, should_verify_candidate
from artsim.copy_detection.verification import VerifiedCandidate, verify_candidate
from artsim.encoders.encode import encode_images
from artsim.encoders.registry import Features
from artsim.images import geometry
from artsim.images.blank import is_blank
from artsim.images.geometry import Point, convert_to_points
from artsim.runtime.blas import limit_blas_threads

MATCH_THRESHOLD = 0.5  # the minimum confidence at which a work is reported
_MAX_VERSION_COUNT = 8
_MAX_CORRESPONDENCE_COUNT = 7


def find_source(
    collection: Collection,
    image: Image.Image,
    features: Features,
    model: CopyDetector,
    compute_scores: Callable[[list[int]], dict[int, float]],
) -> Source | None:
    """`features` is the one row of `image`. `compute_scores` gives each `Version.score` by id."""
    if not (query := build_query(image, model, features)):
        return None
    references = CollectionReferences(collection)
    matches = {match.work_id: match for match in find_matches(query, references)}
    if not (works := collection.get_works(matches)):
        return None
    best, scores = matches[works[0].id], compute_scores([work.id for work in works[1:]])
    return Source(
        **vars(works[0]),
        confidence=best.confidence,
        match=build_match(model, query, references, best),
        versions=tuple(
            Version(**vars(work), confidence=matches[work.id].confidence, score=scores[work.id])
            for work in works[1:]
            if work.id in scores
        ),
    )


@limit_blas_threads()
def match_pictures(suspect: Image.Image, original: Image.Image) -> Match | None:
    """Return how `suspect` was made from `original`, or None if the two do not match."""
    model = load_active_copy_detector()
    if is_blank(original) or not (query := build_query(suspect, model)):
        return None
    features = encode_images([original], model.fields)
    stored = {feature.name: feature.compute(features) for feature in model.list_stored_features()}
    references = InMemoryReferences(stored, lambda _: original, ids=np.arange(1))
    matches = find_matches(query, references)
    return build_match(model, query, references, matches[0]) if matches else None


def search_references(
    query: QueryImage, references: References, excluded_id: int | None = None
) -> list[VerifiedCandidate]:
    """Return every verified candidate, best first, with the matches before the others.

    Examination, training and evaluation all call this. Ties keep their retrieval order.
    """
    retrieved = [c for c in retrieve_candidates(query, references) if c.work_id != excluded_id]
    work_count = len(references)
    verified: list[VerifiedCandidate] = []
    for rank, candidate in enumerate(retrieved):
        match_count = sum(map(is_match, verified))
        # While every candidate so far is a match, the next may be another version of the work.
        may_be_version = 0 < match_count == rank < _MAX_VERSION_COUNT
        is_extended = query.is_wall_scene and not match_count
        should_verify = should_verify_candidate(rank, retrieved, is_extended_search=is_extended)
        if not (may_be_version or should_verify):
            break
        verified.append(verify_candidate(query, references, candidate, work_count))
    return sorted(verified, key=_compute_ranking_key, reverse=True)


def find_matches(
    query: QueryImage, references: References, excluded_id: int | None = None
) -> list[VerifiedCandidate]:
    return list(filter(is_match, search_references(query, references, excluded_id)))


def is_match(candidate: VerifiedCandidate) -> bool:
    return candidate.confidence >= MATCH_THRESHOLD


def _compute_ranking_key(candidate: VerifiedCandidate) -> tuple[bool, float]:
    """Several versions can have a confidence near 1, so matches add their texture correlation."""
    if is_match(candidate):
        return True, candidate.confidence + candidate.features["fine"]
    return False, candidate.confidence


def build_match(
    model: CopyDetector, query: QueryImage, references: References, candidate: VerifiedCandidate
) -> Match:
    homography = candidate.homography / candidate.homography[2, 2]
    is_repainted = model.is_repainted(candidate.features)
    reference = references.load_pixels(candidate.work_id)
    return Match(
        confidence=candidate.confidence,
        homography=tuple(map(tuple, homography.tolist())),
        suspect_region=convert_to_points(geometry.compute_source_overlap(homography)),
        original_region=convert_to_points(geometry.compute_target_overlap(homography)),
        correspondences=_select_correspondences(candidate),
        change=describe_change(query.pixels, reference, homography, is_repainted=is_repainted),
    )


def _select_correspondences(candidate: VerifiedCandidate) -> tuple[tuple[Point, Point], ...]:
    """Return the best inliers of the final homography, with a minimum distance between them."""
    selected: list[np.ndarray] = []
    min_distance = 0.27 * candidate.features["coverage"]
    for pair in candidate.correspondences:
        error = np.linalg.norm(geometry.transform_points(candidate.homography, pair[0]) - pair[1])
        is_distant = all(np.linalg.norm(pair[1] - other[1]) > min_distance for other in selected)
        if error < 0.04 and is_distant and geometry.is_inside_image(pair).all():
            selected.append(pair)
            if len(selected) == _MAX_CORRESPONDENCE_COUNT:
                break
    return tuple((first, second) for first, second in map(convert_to_points, selected))
