"""Find the works of one collection that are duplicates or versions of each other."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from PIL import Image

from artsim.collection.editing import list_distinct_pairs
from artsim.collection.features import compute_missing_features
from artsim.collection.records import Work
from artsim.collection.starter import open_collection
from artsim.collection.store import Collection
from artsim.copy_detection.alignment.tokens import match_tokens
from artsim.copy_detection.inference import build_match, find_matches
from artsim.copy_detection.model import WINDOW_DIMENSIONS, CopyDetector, load_active_copy_detector
from artsim.copy_detection.query import build_query
from artsim.copy_detection.references import CollectionReferences, ScoresById
from artsim.encoders.head import l2_normalize
from artsim.runtime.blas import limit_blas_threads
from artsim.runtime.concurrency import iter_batches, map_with_prefetch
from artsim.runtime.progress import Progress, ignore_progress

_MAX_EXHAUSTIVE_WORK_COUNT = 200  # a larger collection is prefiltered
_PREFILTER_BATCH_SIZE = 500
_PREFILTER_NEIGHBOR_COUNT = 3  # the nearest neighbors whose tokens are aligned with a work's
_MARGIN_WEIGHT = 40  # converts the cosine margin over the tenth neighbor to a `match_score`
_PREFILTER_THRESHOLD = 21  # set for recall: a pair that fails the prefilter is never verified


@dataclass(frozen=True)
class Duplicate:
    a: Work
    b: Work
    confidence: float
    kind: Literal["duplicate", "version"]  # a version differs in texture


def find_duplicates(
    collection: str | None = None, progress: Progress = ignore_progress
) -> list[Duplicate]:
    """Return each matching pair once: duplicates, then versions, by descending confidence.

    A pair that was passed to `mark_distinct_works` is omitted.
    """
    store, model = open_collection(collection, progress), load_active_copy_detector()
    compute_missing_features(store, model.list_stored_features(), progress)
    pairs, distinct_pairs = _search_duplicates(store, model, progress), list_distinct_pairs(store)
    return [pair for pair in pairs if frozenset([pair.a.id, pair.b.id]) not in distinct_pairs]


def _search_duplicates(
    collection: Collection, model: CopyDetector, progress: Progress
) -> list[Duplicate]:
    references = CollectionReferences(collection)
    ids = collection.list_ids()
    if len(ids) > _MAX_EXHAUSTIVE_WORK_COUNT:
        ids = _prefilter_works(references, ids, model, progress)

    @limit_blas_threads()
    def match_work(work_id: int) -> list[Duplicate]:
        if not (query := build_query(Image.fromarray(references.load_pixels(work_id)), model)):
            return []
        pairs = []
        for match in find_matches(query, references, excluded_id=work_id):
            is_version = build_match(model, query, references, match).change.repainted
            a, b = collection.get_works(sorted([work_id, match.work_id]))
            kind: Literal["duplicate", "version"] = "version" if is_version else "duplicate"
            pairs.append(Duplicate(a, b, match.confidence, kind))
        return pairs

    all_pairs: list[Duplicate] = []
    for done_count, pairs in enumerate(map_with_prefetch(match_work, ids, workers=3), 1):
        progress(done_count, len(ids), "Matching works")
        all_pairs += pairs
    # Most pairs match in both directions. Keep the direction with the higher confidence.
    unique_pairs = {(p.a.id, p.b.id): p for p in sorted(all_pairs, key=lambda p: p.confidence)}
    return sorted(unique_pairs.values(), key=lambda pair: (pair.kind, -pair.confidence))


def _prefilter_works(
    references: CollectionReferences, ids: list[int], model: CopyDetector, progress: Progress
) -> list[int]:
    """Return the `ids` with a likely match. Reads only stored features, so nothing is encoded."""

    def has_likely_match(work_id: int, scores: ScoresById) -> bool:
        neighbors = [(other, score) for other, score in scores.items() if other != work_id][:10]
        top_scores = dict(neighbors[:_PREFILTER_NEIGHBOR_COUNT])
        tokens = references.read_features(model.tokens_feature, [work_id, *top_scores])
        return any(
            match_tokens(l2_normalize(tokens[work_id]), l2_normalize(tokens[other])).match_score
            + _MARGIN_WEIGHT * (score - neighbors[-1][1])
            > _PREFILTER_THRESHOLD
            for other, score in top_scores.items()
            if work_id in tokens and other in tokens  # either may have been removed concurrently
        )

    selected_ids = []
    for batch_index, batch in enumerate(iter_batches(ids, _PREFILTER_BATCH_SIZE)):
        progress(_PREFILTER_BATCH_SIZE * batch_index, len(ids), "Looking for similar layouts")
        if stored := references.read_features(model.feature, batch):
            descriptors = np.stack(list(stored.values()))
            global_results = references.search_index(model.feature, l2_normalize(descriptors), 11)
            quadrant_results = references.search_index(
                model.windows_feature, l2_normalize(descriptors[:, :WINDOW_DIMENSIONS]), 40
            )
            for work_id, *results in zip(stored, global_results, quadrant_results, strict=True):
                if any(has_likely_match(work_id, scores) for scores in results):
                    selected_ids.append(work_id)
    return selected_ids
