"""Evaluate the artist model's retrieval, for the target artist and for all other artists."""

from collections import Counter
from typing import cast

import numpy as np

from artsim.collection.artists import DEFAULT_ARTIST, normalize_artist_name
from artsim.datasets.records import DataSet, Item
from artsim.encoders.head import Head, StoredFeature
from artsim.metrics.results import MAX_MISCLASSIFICATIONS, Cell, Misclassification, Results, Table
from artsim.metrics.statistics import estimate_mean
from artsim.runtime.errors import ArtsimError, Cancelled
from artsim.runtime.progress import Progress, ignore_progress
from artsim.style_retrieval.cross_validation import TOP_K
from artsim.style_retrieval.model import ArtistEmbeddingHead, UnseenArtistMetrics
from artsim.style_retrieval.protocol_evaluation import evaluate_protocol
from artsim.training.embeddings import BASELINE_FEATURES, embed_items, get_model_title


def evaluate_artist(
    head: Head, data: DataSet, split_name: str, progress: Progress = ignore_progress
) -> Results:
    info = cast(ArtistEmbeddingHead, head).info
    attributed = [i for i in data.select_splits("train").items if i.role == "painting" and i.artist]
    database = list({item.work: item for item in attributed}.values())
    queries = [
        i for i in data.select_splits(split_name).items if i.role != "pair_only" and _get_label(i)
    ]
    if not database or not queries:
        raise ArtsimError(
            f"{data.name} needs images with an artist in both its train and {split_name} splits, "
            f"got {len(database)} and {len(queries)}."
        )
    database_labels = np.array([_get_label(item) for item in database])
    query_labels = np.array([_get_label(item) for item in queries])
    counts, artist = Counter(database_labels), DEFAULT_ARTIST
    if normalize_artist_name(artist) not in counts:
        artist = database[database_labels.tolist().index(counts.most_common(1)[0][0])].artist
    target_label = normalize_artist_name(artist)
    is_target = query_labels == target_label
    is_painting = np.array([item.role == "painting" for item in queries])
    is_retrievable = np.array([counts[label] >= TOP_K for label in query_labels])
    binary_masks = {
        artist: is_target & is_painting,
        "Imitations": is_target & ~is_painting,
        "Others": ~is_target & is_painting,
    }
    multiclass_masks = {
        "Their works": ~is_target & is_retrievable & is_painting,
        "Imitations of them": ~is_target & is_retrievable & ~is_painting,
    }

    binary_rows: list[dict[str, Cell]] = []
    multiclass_rows: list[dict[str, Cell]] = []
    misclassifications = []
    models: dict[str, Head | StoredFeature] = {get_model_title(head): head, **BASELINE_FEATURES}
    for name, model in models.items():
        cosines = embed_items(model, queries, progress) @ embed_items(model, database, progress).T
        neighbors = np.argsort(-cosines)[:, :TOP_K]
        # Precision at k per query: for target artist versus rest, and for the exact artist.
        binary = ((database_labels[neighbors] == target_label) == is_target[:, None]).mean(1)
        multiclass = (database_labels[neighbors] == query_labels[:, None]).mean(1)
        means = [binary[mask].mean() for mask in binary_masks.values() if mask.any()]
        mean = float(np.mean(means)) if means else None
        binary_rows.append({"Method": name, **_estimate_means(binary, binary_masks), "Mean": mean})
        multiclass_rows.append({"Method": name, **_estimate_means(multiclass, multiclass_masks)})
        if model is head:
            misclassifications = [
                _build_misclassification(queries[i], [database[j] for j in neighbors[i, :2]])
                for i in np.argsort(binary, kind="stable")[:MAX_MISCLASSIFICATIONS]
                if binary[i] < 1
            ]

    note = f"{len(queries):,} queries, and a database of {len(database):,} training works."
    if split_name in info.training_splits:
        note += (
            f" This model trained on its own data's {split_name} split, where these figures "
            "flatter it."
        )
    tables = [
        Table(
            f"Share of the top {TOP_K} on the right side: {artist}, or others", binary_rows, note
        ),
        Table(f"The other painters: share of the top {TOP_K} by the right one", multiclass_rows),
        *_build_cross_validation_tables(info.unseen_artist_metrics),
    ]
    try:
        protocol_results = evaluate_protocol(head, data, split_name, progress)
    except Cancelled:
        raise
    except ArtsimError:  # `data` lacks one of the second paper's three classes
        return Results(tables, [], misclassifications)
    return Results([*tables, protocol_results.tables[1]], [], misclassifications)


def _get_label(item: Item) -> str:
    return normalize_artist_name(item.artist if item.role == "painting" else item.imitates)


def _estimate_means(values: np.ndarray, masks: dict[str, np.ndarray]) -> dict[str, Cell]:
    return {heading: estimate_mean(values[mask]) for heading, mask in masks.items()}


def _build_cross_validation_tables(metrics: UnseenArtistMetrics) -> list[Table]:
    note = "On the model's own training data, refitted without a third of the painters at a time."
    return [
        Table(
            f"{title} for painters left out of training",
            [row.model_dump(by_alias=True) for row in rows],
            note,
        )
        for title, rows in (("Neighbours", metrics.retrieval), ("Manner", metrics.style))
        if rows
    ]


def _build_misclassification(query: Item, neighbors: list[Item]) -> Misclassification:
    label = query.artist if query.role == "painting" else f"Imitation of {query.imitates}"
    images = [(str(item.path), f"Retrieved: {item.artist}") for item in neighbors]
    return Misclassification("Neighbours on the wrong side", [(str(query.path), label), *images])
