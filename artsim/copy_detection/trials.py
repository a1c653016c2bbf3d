"""Run the search of an examination on a data set's queries, for training and evaluation."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from artsim.copy_detection.augmentations import (
    BORDER_CROP,
    REPAINTED_WALL_SCENE,
    get_augmentation_counts,
)
from artsim.copy_detection.inference import search_references
from artsim.copy_detection.layout_training import build_synthetic_pairs
from artsim.copy_detection.model import BaseCopyDetector, MatchFeatures
from artsim.copy_detection.query import build_query
from artsim.copy_detection.references import InMemoryReferences
from artsim.copy_detection.verification import VerifiedCandidate
from artsim.datasets.records import DataSet, Item, build_samples
from artsim.encoders.cache import Sample, iter_cached_batches
from artsim.runtime.blas import limit_blas_threads
from artsim.runtime.concurrency import map_with_prefetch
from artsim.runtime.progress import Progress

# The kinds of query that have no source. The results table shows these strings.
HUMAN_NEGATIVE = "another painting"
GENERATED_NEGATIVE = "generated, with no source"
_TRAIN_REFERENCE_COUNT = 1900  # paintings, besides the originals of the pairs


@dataclass(frozen=True)
class LabeledQuery:
    sample: Sample
    group: str  # the `Item.family` of its source, or its own if it is a negative
    kind: str

    @property
    def has_source(self) -> bool:
        return self.kind not in (HUMAN_NEGATIVE, GENERATED_NEGATIVE)


@dataclass(frozen=True)
class SearchTrial:
    query: LabeledQuery
    work_count: int  # the number of references searched
    candidates: list[tuple[VerifiedCandidate, Item]]  # best first; empty for a blank query

    def list_features(self, *, is_source: bool) -> list[MatchFeatures]:
        """Return the features of the candidates that are, or are not, in the query's group."""
        return [
            candidate.features
            for candidate, work in self.candidates
            if (work.family == self.query.group) == is_source
        ]


def select_reference_works(data: DataSet, held_out_split: str) -> list[Item]:
    """Return training paintings, together with the originals of the held-out pairs."""
    held_out = data.select_splits(held_out_split)
    works = _sample_works(data.select_splits("train"), _TRAIN_REFERENCE_COUNT)
    return works + _sample_works(held_out, 0 if held_out.pairs else 40)


def build_labeled_queries(split: DataSet, works: list[Item], count: int) -> list[LabeledQuery]:
    """Return real derivatives, synthetic derivatives and negatives, in proportion to `count`."""
    queries = []
    for kind in sorted({pair.kind for pair in split.pairs}):
        pairs = [pair for pair in split.pairs if pair.kind == kind]
        # An uncropped GAN output is pixel-aligned with its original.
        augmentation = BORDER_CROP.build_augmentation() if kind == "gan" else None
        for pair in random.Random(0).sample(pairs, min(len(pairs), count // 3 + 2)):
            sample = Sample(pair.derived.path, augmentation)
            queries.append(LabeledQuery(sample, pair.original.family, kind))
    augmentations = [*get_augmentation_counts(0), BORDER_CROP, REPAINTED_WALL_SCENE]
    split_items = set(split.items)
    originals = [work for work in works if work in split_items]
    synthetic_pairs = build_synthetic_pairs(
        originals, dict.fromkeys(augmentations, count // 14 + 2), seed=7
    )
    queries += [LabeledQuery(p.derived, p.original.family, p.kind) for p in synthetic_pairs]
    return queries + _sample_negative_queries(split, count)


def _sample_works(data: DataSet, max_count: int) -> list[Item]:
    """Return one image each of up to `max_count` paintings, plus every pair's original."""
    paintings = list({item.work: item for item in data.items if item.role == "painting"}.values())
    selected = random.Random(0).sample(paintings, min(max_count, len(paintings)))
    selected += [pair.original for pair in data.pairs]
    return list({item.work: item for item in selected}.values())


def _sample_negative_queries(data: DataSet, max_count: int) -> list[LabeledQuery]:
    """Return up to `max_count` paintings, and half as many generated images."""
    queries = []
    for role, kind, count in (
        ("painting", HUMAN_NEGATIVE, max_count),
        ("generated", GENERATED_NEGATIVE, max_count // 2),
    ):
        items = [item for item in data.items if item.role == role]
        selected = random.Random(0).sample(items, min(count, len(items)))
        queries += [LabeledQuery(Sample(item.path), item.family, kind) for item in selected]
    return queries


def run_trials(
    model: BaseCopyDetector,
    works: Sequence[Item],
    queries: Sequence[LabeledQuery],
    progress: Progress,
    subset_sizes: Sequence[int] = (),
) -> Iterator[SearchTrial]:
    """Search `works` for each query, and also random subsets of `subset_sizes` for each negative.

    A negative's own group is excluded from its references.
    """
    batches = [
        {feature.name: feature.compute(batch) for feature in model.list_stored_features()}
        for batch in iter_cached_batches(build_samples(works), model.fields, progress)
    ]
    features = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    all_references = InMemoryReferences(
        features, lambda index: Sample(works[index].path).load_image(), np.arange(len(works))
    )
    groups = np.array([work.family for work in works])

    @limit_blas_threads()
    def run_query(labeled: LabeledQuery) -> list[SearchTrial]:
        subsets = [all_references.ids]
        if not labeled.has_source:
            ids = np.flatnonzero(groups != labeled.group)
            rng = np.random.default_rng(list(labeled.group.encode()))
            subsets = [ids, *(rng.permutation(ids)[:n] for n in subset_sizes if n < len(ids))]
        query = build_query(labeled.sample.load_image(), model)
        trials = []
        for ids in subsets:
            verified = search_references(query, replace(all_references, ids=ids)) if query else []
            trials.append(SearchTrial(labeled, len(ids), [(c, works[c.work_id]) for c in verified]))
        return trials

    for done_count, trials in enumerate(map_with_prefetch(run_query, queries, workers=3), 1):
        progress(done_count, len(queries), "Searching for sources")
        yield from trials
