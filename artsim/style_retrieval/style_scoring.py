"""The style finding: an image's similarity to one artist's works, relative to other artists'.

Nearest neighbors cannot measure this: in a single-artist collection, they are all by that artist.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from artsim.collection.artists import normalize_artist_name
from artsim.collection.features import compute_missing_features, read_features
from artsim.collection.store import Collection
from artsim.encoders.head import Head
from artsim.style_retrieval.model import (
    MIN_REFERENCE_COUNT,
    ArtistEmbeddingHead,
    StyleScorer,
    extract_style_vectors,
)

_MIN_WORK_COUNT = 3
_MAX_WORK_COUNT = 1000  # a strided sample of this size is faster, and estimates the mean as well


@dataclass(frozen=True, kw_only=True)
class StyleFinding:
    artist: str
    close: bool
    closer_than: float  # the fraction of other artists' works that score below the image
    works: int  # the number of the artist's works that the image was compared with
    sentence: str


def score_style(
    collection: Collection, head: Head, artist: str, embedding: np.ndarray
) -> StyleFinding | None:
    """`embedding` is `head`'s embedding of the query.

    Return None if `artist` has fewer than 3 works in `collection`, or if `head` stores fewer than
    `MIN_REFERENCE_COUNT` works by other artists. The second paper's models store none.
    """
    if not isinstance(head, ArtistEmbeddingHead):
        return None
    artist_key = normalize_artist_name(artist)
    if not (scorer := _build_scorer(collection.name, collection.get_revision(), artist_key, head)):
        return None
    style = extract_style_vectors(embedding, head.weights)
    is_close = bool(scorer.is_close(style))
    degree = "close" if is_close else "not distinctly close"
    return StyleFinding(
        artist=artist,
        close=is_close,
        closer_than=float(scorer.compute_quantile_rank(style)),
        works=scorer.work_count,
        sentence=f"The picture is {degree} to the manner of {artist}.",
    )


@lru_cache(16)
def _build_scorer(
    collection_name: str, revision: tuple[str, int], artist_key: str, head: ArtistEmbeddingHead
) -> StyleScorer | None:
    """`revision` is only part of the cache key."""
    counts = head.info.reference_counts
    is_other_artist = [not _is_same_artist(artist_key, key) for key in counts]
    reference_mask = np.repeat(np.array(is_other_artist, bool), list(counts.values()))
    if not artist_key or reference_mask.sum() < MIN_REFERENCE_COUNT:
        return None
    collection = Collection(collection_name)
    compute_missing_features(collection, [head.feature])
    artist_styles = _sample_style_vectors(collection, head, collection.list_ids(artist_key))
    if len(artist_styles) < _MIN_WORK_COUNT:
        return None
    # Exclude works with no artist or a variant of this artist's name, which may be by this artist.
    with collection.begin_transaction() as database:
        rows = database.execute(
            "SELECT id, artist_key FROM works WHERE artist_key != ''"
        ).fetchall()
    other_keys = {key for key in {key for _, key in rows} if not _is_same_artist(artist_key, key)}
    background_ids = sorted(id for id, key in rows if key in other_keys)
    background_styles = _sample_style_vectors(collection, head, background_ids)
    return StyleScorer(artist_styles, head.weights["painters"][reference_mask], background_styles)


def _sample_style_vectors(collection: Collection, head: Head, ids: list[int]) -> np.ndarray:
    step = 1 + len(ids) // (_MAX_WORK_COUNT + 1)
    embeddings = list(read_features(collection, head.feature, ids[::step]).values())
    dimension = head.weights["projection"].shape[1]
    return extract_style_vectors(np.array(embeddings or np.empty((0, dimension))), head.weights)


def _is_same_artist(first_key: str, second_key: str) -> bool:
    """True if one name's words are a subset of the other's, as "Van Gogh" or "Rembrandt" are."""
    shorter, longer = sorted((set(first_key.split()), set(second_key.split())), key=len)
    return bool(shorter) and shorter <= longer
