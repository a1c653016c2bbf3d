"""The first paper's metrics: triplet accuracy, both mean similarities and their gap."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from artsim.datasets.records import DataSet, Item
from artsim.datasets.triplets import Triplets, add_class_pairs
from artsim.encoders.head import Head
from artsim.metrics.results import (
    MAX_MISCLASSIFICATIONS,
    Cell,
    Histogram,
    Misclassification,
    Results,
    Table,
)
from artsim.metrics.statistics import estimate_mean, find_best_threshold
from artsim.pair_similarity.model import PairModelInfo, ScoreHistogram
from artsim.runtime.progress import Progress, ignore_progress
from artsim.training.embeddings import BASELINE_FEATURES, embed_items, get_model_title

_MAX_HISTOGRAM_SCORE_COUNT = 2000
_TABLE_NOTE = (
    "s+ is an original's cosine with its derivative, and s− with a random painting of another "
    "class. Hardest rival is the share of derivatives that score above every other derivative of "
    "their kind. Images are scored as they are, whereas Compare also tries 90-degree "
    "rotations with the layout model. Brackets hold 95% intervals."
)


@dataclass(frozen=True)
class TripletScores:
    triplets: Triplets
    indices: np.ndarray  # (pairs, 3): the anchor, positive and negative in `triplets.items`
    positive: np.ndarray
    negative: np.ndarray
    hard_negative: np.ndarray  # the highest score of another group's derivative of the same kind

    def compute_metrics(self, kind: str | None = None) -> dict[str, Cell]:
        mask = np.array([kind in (None, pair.kind) for pair in self.triplets.pairs])
        groups = self.triplets.families[self.indices[mask, 0]].tolist()
        positive, negative = self.positive[mask], self.negative[mask]
        return {
            "Pairs": len(positive),
            "Triplet accuracy": estimate_mean(positive > negative, groups),
            "Mean s+": float(positive.mean()),
            "Mean s−": float(negative.mean()),
            "Gap": estimate_mean(positive - negative, groups),
            "Hardest rival": estimate_mean(positive > self.hard_negative[mask], groups),
        }


def score_triplets(triplets: Triplets, embeddings: np.ndarray) -> TripletScores:
    """Negatives are drawn with a fixed seed, so every model is scored on the same triplets."""
    indices = triplets.sample_rows(np.random.default_rng(0))
    anchors, positives, negatives = (embeddings[column] for column in indices.T)
    groups = triplets.families[indices[:, 0]]
    kinds = np.unique([pair.kind for pair in triplets.pairs], return_inverse=True)[1]
    hard_negative = np.empty(len(indices))
    for chunk in np.array_split(np.arange(len(indices)), 1 + len(indices) // 1000):
        is_negative = (kinds[chunk, None] == kinds) & (groups[chunk, None] != groups)
        hard_negative[chunk] = np.where(is_negative, anchors[chunk] @ positives.T, -1).max(1)
    positive, negative = (anchors * positives).sum(1), (anchors * negatives).sum(1)
    return TripletScores(triplets, indices, positive, negative, hard_negative)


def calibrate_pair_model(
    head: Head, data: DataSet, progress: Progress = ignore_progress
) -> PairModelInfo:
    """Return a pair model's histogram and threshold, computed on the validation split."""
    triplets = Triplets(add_class_pairs(data), "val")
    scores = score_triplets(triplets, embed_items(head, triplets.items, progress))
    return PairModelInfo(
        histogram=ScoreHistogram(
            positive=_subsample_scores(scores.positive), negative=_subsample_scores(scores.negative)
        ),
        threshold=round(find_best_threshold(scores.positive, scores.negative), 4),
    )


def evaluate_pairs(
    head: Head,
    data: DataSet,
    split: str,
    progress: Progress = ignore_progress,
    variants: Mapping[str, Callable[[Sequence[Item]], np.ndarray]] | None = None,
) -> Results:
    """`variants` maps the title of each additional table row to its embedding function."""
    triplets, title = Triplets(add_class_pairs(data), split), get_model_title(head)
    embeddings = {title: embed_items(head, triplets.items, progress)}
    embeddings |= {name: embed(triplets.items) for name, embed in (variants or {}).items()}
    for name, feature in BASELINE_FEATURES.items():
        embeddings[name] = embed_items(feature, triplets.items, progress)
    scores = {name: score_triplets(triplets, array) for name, array in embeddings.items()}
    rows = [{"Model": name, **s.compute_metrics()} for name, s in scores.items()]
    tables = [Table("Triplets", rows, _TABLE_NOTE)]
    if len(kinds := sorted({pair.kind for pair in triplets.pairs})) > 1:
        rows = [{"Kind": k.replace("_", " "), **scores[title].compute_metrics(k)} for k in kinds]
        tables.append(Table("By kind of derivative", rows))
    histograms = [
        Histogram(name, _subsample_scores(s.positive), _subsample_scores(s.negative))
        for name, s in scores.items()
    ]
    return Results(tables, histograms, _list_hardest_triplets(scores[title]))


def _subsample_scores(scores: np.ndarray) -> list[float]:
    stride = 1 + len(scores) // _MAX_HISTOGRAM_SCORE_COUNT
    return [round(float(score), 4) for score in scores[::stride]]


def _list_hardest_triplets(scores: TripletScores) -> list[Misclassification]:
    """Return the triplets with the smallest margins, even if they are ranked correctly."""
    hardest = []
    for row in np.argsort(scores.positive - scores.negative)[:MAX_MISCLASSIFICATIONS]:
        positive, negative = scores.positive[row], scores.negative[row]
        labels = ("Original", f"Derivative, s+ {positive:.2f}", f"Unrelated, s− {negative:.2f}")
        paths = [str(scores.triplets.items[index].path) for index in scores.indices[row]]
        outcome = "Right" if positive > negative else "Wrong"
        caption = f"{outcome}, by {abs(positive - negative):.2f}"
        hardest.append(Misclassification(caption, list(zip(paths, labels, strict=True))))
    return hardest
