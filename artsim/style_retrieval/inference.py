"""Retrieve the works whose embeddings are nearest to a query's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from artsim.collection.features import read_features
from artsim.collection.index import search_index
from artsim.collection.records import Work
from artsim.collection.store import Collection
from artsim.encoders.head import StoredFeature


@dataclass(frozen=True, kw_only=True)
class Neighbor(Work):
    score: float  # cosine similarity with the query


@dataclass(frozen=True)
class NeighborRows:
    overall: tuple[Neighbor, ...]
    artist: tuple[Neighbor, ...]
    others: tuple[Neighbor, ...]


def find_neighbors(
    collection: Collection,
    feature: StoredFeature,
    query: np.ndarray,
    artist_ids: list[int],
    top_k: int,
    source_id: int | None,
) -> NeighborRows:
    """Return the `top_k` works among `artist_ids`, among the other works, and overall.

    The work `source_id` comes first in its rows whatever its score, because a recolored or
    photographed copy can be less similar to its source than to an unrelated work.
    """
    (artist_scores,) = search_index(
        collection, feature, query[None], top_k, included_ids=artist_ids
    )
    (other_scores,) = search_index(collection, feature, query[None], top_k, excluded_ids=artist_ids)
    if source_id is not None:
        row = artist_scores if source_id in artist_ids else other_scores
        row |= compute_similarities(collection, feature, query, [source_id])

    def build_row(scores: dict[int, float]) -> tuple[Neighbor, ...]:
        ids = sorted(scores, key=lambda id: (id != source_id, -scores[id]))[:top_k]
        works = collection.get_works(ids)
        return tuple(Neighbor(**vars(work), score=min(1.0, scores[work.id])) for work in works)

    return NeighborRows(
        build_row(artist_scores | other_scores), build_row(artist_scores), build_row(other_scores)
    )


def compute_similarities(
    collection: Collection, feature: StoredFeature, query: np.ndarray, ids: Sequence[int]
) -> dict[int, float]:
    """Return `Neighbor.score` for each of `ids` that is still in the collection."""
    vectors = read_features(collection, feature, ids)
    return {
        id: min(1.0, float(vector.astype(np.float32) @ query)) for id, vector in vectors.items()
    }
