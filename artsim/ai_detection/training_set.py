"""Select the images and the pairs that the origin detector is fitted on."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from artsim.ai_detection.cross_validation import FOLD_COUNT
from artsim.datasets.records import DataSet, Item, Pair, build_samples
from artsim.datasets.sampling import sample_across_domains, shuffle_items
from artsim.encoders.cache import Sample
from artsim.encoders.head import CLIP_EMBEDDING
from artsim.images.loader import compute_sha256
from artsim.runtime.errors import ArtsimError
from artsim.training.context import TrainingContext
from artsim.training.embeddings import embed_items
from artsim.training.intermediates import CAMERA_AUGMENTATION, RESAVE_AUGMENTATIONS

VERSION_KIND = "version"  # of a pair of two works in one family
_HARD_NEGATIVE_FRACTION = 0.2  # of `class_size`
_MAX_PAIRS_PER_KIND = 400
_MAX_SIMILAR_PAIRS = {"gan": 60, "reproduction": 60}  # pairs of these kinds differ little


@dataclass(frozen=True)
class TrainingSet:
    items: list[Item]
    augmented_indices: list[int]  # the items that are seen a second time, augmented
    hard_negatives: list[Item]  # trained on, but left out of the rates, which they would bias
    pairs: list[Pair]

    @property
    def rows(self) -> list[Item]:
        """The item of each sample in `build_samples`."""
        return [*self.items, *(self.items[i] for i in self.augmented_indices), *self.hard_negatives]

    def build_samples(self) -> list[Sample]:
        """Return the items, their augmented views and the hard negatives."""
        paths = [self.items[index].path for index in self.augmented_indices]
        views = [  # a fifth simulate a camera
            Sample(path, CAMERA_AUGMENTATION)
            if int(compute_sha256(path), 16) % 5 == 0
            else Sample(path, RESAVE_AUGMENTATIONS[0])
            for path in paths
        ]
        return build_samples(self.items) + views + build_samples(self.hard_negatives)


def select_training_set(
    context: TrainingContext,
    data: DataSet,
    class_size: int,
    augmented_count: int,
    should_use_pairs: bool,
) -> TrainingSet:
    """Take at most `class_size` images per class, and augment `augmented_count` of them."""
    items: list[Item] = []
    augmented_indices: list[int] = []
    for role, description in (("painting", "paintings"), ("generated", "generated images")):
        class_items = [item for item in data.items if item.role == role]
        if (group_count := len({item.family for item in class_items})) < FOLD_COUNT:
            raise ArtsimError(
                f"Training needs at least {FOLD_COUNT} different {description}, got {group_count} "
                f"in {data.name}. Use class directories such as human and generated."
            )
        class_items = sample_across_domains(class_items, class_size, context.seed)
        augmented_indices += range(len(items), len(items) + len(class_items))[:augmented_count]
        items += class_items
    hard_negative_count = round(_HARD_NEGATIVE_FRACTION * class_size)
    hard_negatives = _select_hard_negatives(context, data, items, hard_negative_count)
    pairs = select_pairs(data, context.seed) if should_use_pairs else []
    return TrainingSet(items, augmented_indices, hard_negatives, pairs)


def _select_hard_negatives(
    context: TrainingContext, data: DataSet, selected: list[Item], max_count: int
) -> list[Item]:
    """Return the unselected paintings that are nearest to a generated image.

    Generators echo famous works, and a detector that has seen only the echo accuses the work.
    """
    selected_items = set(selected)
    candidates = [i for i in data.items if i.role == "painting" and i not in selected_items]
    if not candidates:
        return []
    positives = [item for item in selected if item.role == "generated"]
    queries, keys = (
        embed_items(CLIP_EMBEDDING, i, context.progress) for i in (candidates, positives)
    )
    similarities = (queries @ keys.T).max(1)
    return [candidates[index] for index in np.argsort(-similarities, kind="stable")[:max_count]]


def select_pairs(data: DataSet, seed: int) -> list[Pair]:
    """Return a sample of each kind of pair in `data`, and of its painters' second versions."""
    by_kind: dict[str, dict[Path, Pair]] = defaultdict(dict)
    for pair in [*data.pairs, *_list_version_pairs(data.items, seed)]:
        by_kind[pair.kind][pair.derived.path] = pair
    return [
        pairs[item.path]
        for kind, pairs in by_kind.items()
        for item in shuffle_items((pair.derived for pair in pairs.values()), seed)[
            : _MAX_SIMILAR_PAIRS.get(kind, _MAX_PAIRS_PER_KIND)
        ]
    ]


def is_generated_pair(pair: Pair) -> bool:
    is_generated_kind = pair.kind.startswith(("gan", "diffusion", "generated"))
    return is_generated_kind or pair.derived.role == "generated" or bool(pair.derived.generator)


def _list_version_pairs(items: Iterable[Item], seed: int) -> list[Pair]:
    paintings = [item for item in items if item.role == "painting"]
    families: dict[str, dict[str, Item]] = defaultdict(dict)
    for item in sample_across_domains(paintings, len(paintings), seed):
        families[item.family].setdefault(item.work, item)
    works_by_family = [list(works.values()) for works in families.values()]
    return [Pair(works[0], other, VERSION_KIND) for works in works_by_family for other in works[1:]]
