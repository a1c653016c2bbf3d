"""The pair evaluation, plus the first paper's caption fusion and its table of two splits."""

from collections.abc import Sequence

import numpy as np

from artsim.baselines.siamese.model import SiameseHead
from artsim.datasets.records import DataSet, Item, build_samples
from artsim.datasets.triplets import Triplets
from artsim.encoders.cache import get_cached_features
from artsim.encoders.head import Head
from artsim.metrics.results import Cell, Results, Table
from artsim.pair_similarity.evaluate import evaluate_pairs, score_triplets
from artsim.runtime.progress import Progress
from artsim.training.embeddings import embed_captions, embed_items

_PUBLISHED_METRICS = {"70/15/15": (0.994, 0.677), "80/10/10": (0.985, 0.463)}  # accuracy, gap


def evaluate_siamese_model(
    head: Head, data: DataSet, split_name: str, progress: Progress
) -> Results:
    assert isinstance(head, SiameseHead)
    variants = {}
    if head.has_caption_fusion and has_captions(data):
        variants["The same, with captions (a shared one leaks the answer)"] = lambda items: (
            head.embed_with_captions(*load_clip_inputs(items, True, progress))
        )
    results = evaluate_pairs(head, data, split_name, progress, variants)
    if head.info.split_rows:
        note = (
            "Measured in training: a model for each split, on that split's own test pairs. "
            "The published figures are for other data, 81,444 WikiArt paintings and their variants."
        )
        results.tables.insert(1, Table("The paper's two splits", head.info.split_rows, note))
    return results


def compute_split_rows(
    head: SiameseHead, test: Triplets, split: str, progress: Progress
) -> list[dict[str, Cell]]:
    """Return the table rows for `split`, one of `PAPER_SPLITS`, without and with captions."""
    embeddings_by_name = {split: embed_items(head, test.items, progress)}
    if head.has_caption_fusion:
        fused = head.embed_with_captions(*load_clip_inputs(test.items, True, progress))
        embeddings_by_name[f"{split}, with captions"] = fused
    accuracy, gap = _PUBLISHED_METRICS[split]
    rows = []
    for name, embeddings in embeddings_by_name.items():
        metrics = score_triplets(test, embeddings).compute_metrics()
        measured = {column: metrics[column] for column in ("Pairs", "Triplet accuracy", "Gap")}
        rows.append(
            {"Split": name, **measured, "Published accuracy": accuracy, "Published gap": gap}
        )
    return rows


def load_clip_inputs(
    items: Sequence[Item], include_captions: bool, progress: Progress
) -> list[np.ndarray]:
    images = get_cached_features(build_samples(items), ["clip"], progress)["clip"]
    return [images, embed_captions(items, progress)] if include_captions else [images]


def has_captions(data: DataSet) -> bool:
    return any(item.caption for item in data.items)
