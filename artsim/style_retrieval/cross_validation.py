"""Cross-validate retrieval and the style finding on artists held out of training."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from artsim.collection.artists import normalize_artist_name
from artsim.datasets.records import Item
from artsim.encoders.head import l2_normalize
from artsim.encoders.intermediates import Weights
from artsim.runtime.progress import Progress
from artsim.style_retrieval.fitting import compute_reference_styles
from artsim.style_retrieval.model import (
    RetrievalMetrics,
    StyleMetrics,
    StyleScorer,
    UnseenArtistMetrics,
    compute_artist_embeddings,
    extract_style_vectors,
)
from artsim.training.intermediates import VIEW_COUNT, EncodedSamples

TOP_K = 6
_FOLD_COUNT = 3
_MIN_WORK_COUNT, _MAX_QUERY_COUNT = 18, 25  # per held-out artist
_COLLECTION_SIZES = (3, 12, 60)  # works by the queried artist


def cross_validate_artists(
    items: Sequence[Item],
    encoded: EncodedSamples,
    labels: np.ndarray,
    references: dict[str, list[int]],
    fit_projection: Callable[[np.ndarray], Weights],
    progress: Progress,
) -> UnseenArtistMetrics:
    """Refit three times, each without a third of the artists. Empty with fewer than 9 artists."""
    index_by_group = {item.family: i for i, item in enumerate(items) if item.role == "painting"}
    indices = np.array(sorted(index_by_group.values()), int)
    names = np.array([normalize_artist_name(item.artist or item.imitates) for item in items])
    work_counts = Counter(names[indices]).most_common()
    artists = [name for name, count in work_counts if name and count >= _MIN_WORK_COUNT]
    if len(artists) < 3 * _FOLD_COUNT or not references:
        return UnseenArtistMetrics()
    works = {name: indices[names[indices] == name] for name in artists}
    intermediates = encoded.layers[: len(items)]
    baselines = {
        "Raw CLIP": l2_normalize(encoded.outputs[:, :512]),
        "Raw DINOv2 (small)": l2_normalize(encoded.outputs[:, 512:]),
    }
    precisions: dict[str, list[float]] = {}
    rates_by_size: dict[int, list[tuple[float, float]]] = {}
    for fold in range(_FOLD_COUNT):
        progress(fold, _FOLD_COUNT, "Leaving painters out")
        held_out = artists[fold::_FOLD_COUNT]
        weights = fit_projection(
            np.tile(np.where(np.isin(names, held_out), "", labels), VIEW_COUNT)
        )
        embeddings = compute_artist_embeddings(intermediates, weights)
        queries = np.concatenate([works[name][:_MAX_QUERY_COUNT] for name in held_out])
        for method, vectors in {"This model": embeddings, **baselines}.items():
            precision = _compute_precision_at_k(vectors[queries], names[queries])
            precisions.setdefault(method, []).append(precision)
        fold_references = {name: rows for name, rows in references.items() if name not in held_out}
        reference_styles = compute_reference_styles(fold_references, intermediates, weights)
        styles = extract_style_vectors(embeddings, weights)
        for name in held_out:
            negatives = queries[names[queries] != name]
            for size in (size for size in _COLLECTION_SIZES if len(works[name]) >= size + TOP_K):
                scorer = StyleScorer(styles[works[name][:size]], reference_styles, styles[:0])
                is_close = scorer.is_close(styles)
                rates = is_close[works[name][size:]].mean(), is_close[negatives].mean()
                rates_by_size.setdefault(size, []).append(rates)
    return UnseenArtistMetrics(
        retrieval=tuple(
            RetrievalMetrics(
                method=method, artist_count=len(artists), precision=float(np.mean(values))
            )
            for method, values in precisions.items()
        ),
        style=tuple(
            StyleMetrics(
                work_count=size,
                artist_count=len(rates),
                true_positive_rate=float(np.mean(rates, 0)[0]),
                false_positive_rate=float(np.mean(rates, 0)[1]),
            )
            for size, rates in sorted(rates_by_size.items())
        ),
    )


def _compute_precision_at_k(vectors: np.ndarray, labels: np.ndarray) -> float:
    """Each row of `vectors` queries all other rows."""
    similarities = vectors @ vectors.T - 2 * np.eye(len(vectors))
    return float(np.mean(labels[np.argsort(-similarities)[:, :TOP_K]] == labels[:, None]))
