"""Detect near-duplicates across splits, which leak training images into evaluation."""

from itertools import combinations

import numpy as np

from artsim.datasets.records import SPLITS, DataSet
from artsim.encoders.head import DINO_EMBEDDING
from artsim.metrics.results import Cell, Misclassification, Results, Table
from artsim.runtime.progress import Progress, ignore_progress
from artsim.training.embeddings import embed_items

_NEAR_DUPLICATE_THRESHOLD = 0.95  # DINOv2 cosine; two different paintings seldom reach it


def check_split_leakage(data: DataSet, progress: Progress = ignore_progress) -> Results:
    embeddings = embed_items(DINO_EMBEDDING, data.items, progress)
    split_indices = {s: np.flatnonzero([item.split == s for item in data.items]) for s in SPLITS}
    rows: list[dict[str, Cell]] = []
    matches: list[tuple[float, int, int]] = []
    for reference_split, query_split in combinations(SPLITS, 2):
        query_indices, previous_count = split_indices[query_split], len(matches)
        if len(references := embeddings[split_indices[reference_split]]):
            for chunk in np.array_split(query_indices, 1 + len(query_indices) // 500):
                scores = embeddings[chunk] @ references.T
                nearest_indices = split_indices[reference_split][scores.argmax(1)]
                nearest = zip(scores.max(1), nearest_indices, chunk, strict=True)
                matches += [match for match in nearest if match[0] >= _NEAR_DUPLICATE_THRESHOLD]
        counts = {"Pictures": len(query_indices), "Near-duplicates": len(matches) - previous_count}
        rows.append({"Split": query_split, "Checked against": reference_split, **counts})
    duplicates = [
        Misclassification(
            f"Cosine {score:.3f}", [(str(data.items[i].path), data.items[i].split) for i in pair]
        )
        for score, *pair in sorted(matches, reverse=True)
    ]
    note = (
        f"A near-duplicate has a DINOv2 cosine of at least {_NEAR_DUPLICATE_THRESHOLD} with a "
        "picture of the other split. Give both the same family, or remove one."
    )
    return Results([Table("Near-duplicates across splits", rows, note)], duplicates=duplicates)
