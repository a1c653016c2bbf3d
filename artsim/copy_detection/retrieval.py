"""Retrieve a query's candidate sources by descriptor, and rerank them by a token alignment."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from artsim.copy_detection.alignment.tokens import TokenMatch, match_tokens
from artsim.copy_detection.layout import FULL_WINDOW
from artsim.copy_detection.model import WINDOW_DIMENSIONS, MatchFeatures
from artsim.copy_detection.query import QueryImage, QueryWindow
from artsim.copy_detection.references import References, ScoresById
from artsim.encoders.head import l2_normalize

_GLOBAL_HIT_COUNT = 36  # against the references' global descriptors
_QUADRANT_HIT_COUNT = 16  # against the descriptors of the references' quadrants
_HITS_PER_WINDOW = 10  # so that one window, such as of a frame, cannot supply all the hits
_NEGATIVE_RANKS = slice(3, 10)  # the first three may be versions of the source
_SIMILARITY_WEIGHT = 60  # converts a cosine similarity to the scale of `match_score`
_UNWARPED_BONUS = 0.08  # cosine; nearly all repaints have the framing of their source


@dataclass(frozen=True)
class RetrievedCandidate:
    work_id: int
    window: QueryWindow
    reference_tokens: np.ndarray
    match: TokenMatch  # from `window.view` to the reference
    retrieval_score: float
    features: MatchFeatures


class _SearchHit(NamedTuple):
    work_id: int
    window: QueryWindow
    similarity: float


def retrieve_candidates(query: QueryImage, references: References) -> list[RetrievedCandidate]:
    """Return at most one candidate per work, by descending `retrieval_score`."""
    model, unwarped = query.model, query.windows[0]
    full_windows = [w for w in query.windows if w.bounds == FULL_WINDOW and w.view.is_encoded]
    global_results = references.search_index(
        model.feature, _stack_descriptors(query.windows), _HITS_PER_WINDOW
    )
    quadrant_results = references.search_index(
        model.windows_feature, _stack_descriptors(full_windows, WINDOW_DIMENSIONS), _HITS_PER_WINDOW
    )
    hits = _select_top_hits(query.windows, global_results, _GLOBAL_HIT_COUNT, unwarped)
    hits += _select_top_hits(full_windows, quadrant_results, _QUADRANT_HIT_COUNT)
    max_similarities = {h.work_id: h.similarity for h in sorted(hits, key=lambda h: h.similarity)}
    quantized_tokens = references.read_features(model.tokens_feature, set(max_similarities))
    tokens = {work_id: l2_normalize(array) for work_id, array in quantized_tokens.items()}
    descriptors = references.read_features(model.feature, set(max_similarities))
    negative_mean = _compute_negative_mean(max_similarities)
    unwarped_negative_mean = _compute_negative_mean(global_results[0])
    candidates: dict[int, RetrievedCandidate] = {}
    for work_id, window, similarity in hits:
        if work_id not in tokens or work_id not in descriptors:  # removed concurrently
            continue
        match = match_tokens(window.view.tokens, tokens[work_id])
        bonus = _UNWARPED_BONUS * (window is unwarped)
        retrieval_score = match.match_score + _SIMILARITY_WEIGHT * (similarity + bonus)
        if work_id not in candidates or retrieval_score > candidates[work_id].retrieval_score:
            unwarped_similarity = float(descriptors[work_id] @ unwarped.descriptor)
            features = {
                "layout": similarity,
                "layout_margin": similarity - negative_mean,
                "upright": unwarped_similarity,
                "upright_margin": unwarped_similarity - unwarped_negative_mean,
            }
            candidates[work_id] = RetrievedCandidate(
                work_id, window, tokens[work_id], match, retrieval_score, features
            )
    return sorted(candidates.values(), key=lambda candidate: -candidate.retrieval_score)


def should_verify_candidate(
    rank: int, candidates: list[RetrievedCandidate], *, is_extended_search: bool
) -> bool:
    """The source nearly always ranks first, so verify another only if its score is close.

    `is_extended_search` is for wall scenes, where glare and frames lower the source's rank.
    """
    max_count, min_ratio = (12, 0.65) if is_extended_search else (3, 0.8)
    min_score = min_ratio * candidates[0].retrieval_score
    return rank == 0 or (rank < max_count and candidates[rank].retrieval_score >= min_score)


def _stack_descriptors(windows: list[QueryWindow], dimensions: int | None = None) -> np.ndarray:
    return l2_normalize(np.stack([window.descriptor[:dimensions] for window in windows]))


def _select_top_hits(
    windows: list[QueryWindow],
    results: list[ScoresById],
    count: int,
    bonus_window: QueryWindow | None = None,
) -> list[_SearchHit]:
    """Return the `count` most similar hits, with at most one per work and view."""
    hits = [
        _SearchHit(work_id, window, similarity)
        for window, similarities in zip(windows, results, strict=True)
        for work_id, similarity in similarities.items()
    ]
    hits.sort(key=lambda hit: -hit.similarity - _UNWARPED_BONUS * (hit.window is bonus_window))
    unique_hits: dict[tuple[int, int], _SearchHit] = {}
    for hit in hits:
        unique_hits.setdefault((hit.work_id, id(hit.window.view)), hit)
    return list(unique_hits.values())[:count]


def _compute_negative_mean(similarities: ScoresById) -> float:
    """Return the mean similarity at `_NEGATIVE_RANKS`, the baseline of the margin features."""
    negatives = sorted(similarities.values(), reverse=True)[_NEGATIVE_RANKS]
    return float(np.mean(negatives)) if negatives else 0.0
