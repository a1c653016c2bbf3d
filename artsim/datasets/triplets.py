"""Anchors, positives and negatives, as the first paper draws them."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from artsim.datasets.records import DataSet, Item, Pair
from artsim.runtime.errors import ArtsimError


def add_class_pairs(data: DataSet) -> DataSet:
    """If `data` has no pairs, pair up images of the same class and split."""
    if data.pairs:
        return data
    classes = defaultdict(list)
    for item in data.items:
        if item.genre or item.artist:
            classes[item.split, _get_class_label(item)].append(item)
    pairs = [
        Pair(item, members[index - 1], "same class")
        for members in classes.values()
        for index, item in enumerate(members)
        if len(members) > 1
    ]
    return replace(data, pairs=pairs)


class Triplets:
    """One split's pairs as indices into `items`, which also holds every candidate negative."""

    def __init__(self, data: DataSet, split: str) -> None:
        split_data = data.select_splits(split)
        self.pairs = split_data.pairs
        if not self.pairs:
            raise ArtsimError(f"The {split} split of {data.name} has no pairs. Add more images.")
        originals = [pair.original for pair in self.pairs]
        negative_pool = list(
            dict.fromkeys(originals + [i for i in split_data.items if i.role == "painting"])
        )
        self.items = list(dict.fromkeys(negative_pool + [pair.derived for pair in self.pairs]))
        indices = {item: index for index, item in enumerate(self.items)}
        self.anchors = np.array([indices[item] for item in originals])
        self.positives = np.array([indices[pair.derived] for pair in self.pairs])
        self.families = np.unique([item.family for item in negative_pool], return_inverse=True)[1]
        self._classes = np.unique(
            [_get_class_label(item) for item in negative_pool], return_inverse=True
        )[1]
        if not self.families.any():
            raise ArtsimError(
                f"The {split} split of {data.name} holds one work, so there is no negative to "
                "draw. Add more images."
            )

    def sample_rows(self, random: np.random.Generator) -> np.ndarray:
        """Return (anchor, positive, negative) rows. The negative's class differs, if possible."""
        negatives = random.integers(len(self.families), size=len(self.anchors))
        for row in np.flatnonzero(~self._is_valid_negative(self.anchors, negatives)):
            is_allowed = self._is_valid_negative(self.anchors[row], np.arange(len(self.families)))
            if not is_allowed.any():
                is_allowed = self.families != self.families[self.anchors[row]]
            negatives[row] = random.choice(np.flatnonzero(is_allowed))
        return np.stack([self.anchors, self.positives, negatives], 1)

    def _is_valid_negative(self, anchors: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        is_other_class = self._classes[anchors] != self._classes[candidates]
        return np.asarray(is_other_class & (self.families[anchors] != self.families[candidates]))


def _get_class_label(item: Item) -> str:
    return item.genre or item.artist or item.family
