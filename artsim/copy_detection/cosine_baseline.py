"""The baseline for the source search: the nearest work by an encoder's cosine, with a threshold."""

from collections.abc import Sequence

import numpy as np

from artsim.copy_detection.trials import LabeledQuery
from artsim.datasets.records import Item
from artsim.encoders.cache import get_cached_features
from artsim.encoders.head import StoredFeature
from artsim.runtime.progress import Progress
from artsim.training.embeddings import embed_items


def search_by_cosine(
    feature: StoredFeature,
    works: Sequence[Item],
    queries: Sequence[LabeledQuery],
    false_match_count: int,
    progress: Progress,
) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each query gets a match, and whether its nearest work is its source.

    The threshold is the lowest that matches only `false_match_count` of the negatives. Choosing it
    on the evaluated queries favors the baseline. A negative's own group is excluded.
    """
    samples = [query.sample for query in queries]
    vectors = feature.compute(get_cached_features(samples, feature.fields, progress))
    cosines = vectors @ embed_items(feature, works, progress).T
    query_groups = np.array([query.group for query in queries])
    is_same_group = query_groups[:, None] == np.array([work.family for work in works])
    is_negative = np.array([not query.has_source for query in queries])
    cosines[is_same_group & is_negative[:, None]] = -1
    scores = cosines.max(1)
    threshold = [*np.sort(scores[is_negative])[::-1], -1][false_match_count]
    is_correct = is_same_group[np.arange(len(queries)), cosines.argmax(1)] & ~is_negative
    return scores > threshold, is_correct
