"""Seeded splits and subsets, which keep a work and its derivatives together."""

import hashlib
import re
from collections import Counter
from dataclasses import replace

import numpy as np

from artsim.datasets.records import SPLITS, DataSet, Item
from artsim.runtime.errors import ArtsimError

GIVEN = "given"  # the data's own split, or PAPER_SPLITS[0] if the data have none
PAPER_SPLITS = ("70/15/15", "80/10/10")


def assign_families(data: DataSet) -> DataSet:
    """Give one `family` to all items that are connected by `work`, `family` or a pair."""
    from scipy.cluster.hierarchy import DisjointSet

    groups = DisjointSet(item.path for item in data.items)
    for item in data.items:
        for link in (("work", item.work), ("family", item.family)):
            if link[1]:
                groups.add(link)
                groups.merge(item.path, link)
    for pair in data.pairs:
        groups.merge(pair.original.path, pair.derived.path)
    family_names: dict[object, str] = {}

    def assign_family(item: Item) -> Item:
        work = item.work or f"{item.path.parent.name}/{item.path.name}"
        family = family_names.setdefault(groups[item.path], item.family or work)
        return replace(item, work=work, family=family)

    return data.map_items(assign_family)


def split_data(data: DataSet, split: str = GIVEN, seed: int = 0) -> DataSet:
    """`split` is "given", or the percentages of train, val and test, such as "80/10/10"."""
    provided_splits = {item.family: item.split for item in data.items if item.split}
    if split == GIVEN and provided_splits:
        return _complete_provided_splits(data, provided_splits, seed)
    percentages = parse_split_percentages(PAPER_SPLITS[0] if split == GIVEN else split)
    return _apply_splits(data, _assign_splits(data, percentages, seed))


def select_subset(data: DataSet, family_count: int, seed: int = 0) -> DataSet:
    """Keep at most `family_count` works with their derivatives; 0 keeps all."""
    families = shuffle_names({item.family for item in data.items}, seed)
    selected_families = set(families[: family_count or None])
    return data.filter_items(lambda item: item.family in selected_families)


def shuffle_names(names: set[str], seed: int | str) -> list[str]:
    """Return an order that depends only on `seed`, on every platform and Python version."""
    return sorted(names, key=lambda name: hashlib.sha256(f"{seed}:{name}".encode()).digest())


def _complete_provided_splits(data: DataSet, provided_splits: dict[str, str], seed: int) -> DataSet:
    for item in data.items:
        if item.split and item.split != provided_splits[item.family]:
            raise ArtsimError(
                f"{item.path.name} is in {item.split}, but an image of the same work is in "
                f"{provided_splits[item.family]}. Move one, or choose the split {PAPER_SPLITS[0]}."
            )
    # A missing split is taken from the training split, never from a provided val or test split.
    provided_names = set(provided_splits.values())
    proportions = [0.7, 0.15 * ("val" not in provided_names), 0.15 * ("test" not in provided_names)]
    unreserved = data.filter_items(
        lambda item: provided_splits.get(item.family, "train") == "train"
    )
    return _apply_splits(data, provided_splits | _assign_splits(unreserved, proportions, seed))


def _assign_splits(data: DataSet, proportions: list[float], seed: int) -> dict[str, str]:
    """Map each family to a split, stratified so that a small class reaches every split."""
    paired_families = {pair.original.family for pair in data.pairs}
    first_items = {item.family: item for item in reversed(data.items)}
    strata = {
        family: (
            family in paired_families,
            item.role,
            "" if family in paired_families else item.artist,
        )
        for family, item in first_items.items()
    }
    sizes = Counter(item.family for item in data.items)
    target_fractions = np.array(proportions) / sum(proportions)
    assigned_counts = np.zeros(len(SPLITS))
    splits = {}
    for family in sorted(shuffle_names(set(sizes), f"split {seed}"), key=strata.__getitem__):
        target_counts = target_fractions * (assigned_counts.sum() + sizes[family])
        split_index = int(np.argmax(target_counts - assigned_counts))
        assigned_counts[split_index] += sizes[family]
        splits[family] = SPLITS[split_index]
    return splits


def _apply_splits(data: DataSet, splits: dict[str, str]) -> DataSet:
    return data.map_items(lambda item: replace(item, split=splits[item.family]))


def parse_split_percentages(split: str) -> list[float]:
    match = re.fullmatch(r"(\d+)[/-](\d+)[/-](\d+)", split.strip())
    percentages = [float(percentage) for percentage in match.groups()] if match else []
    if sum(percentages) != 100 or not all(percentages):
        raise ArtsimError(
            f"The split must be {GIVEN!r} or three positive percentages that add up to 100, "
            f"such as 80/10/10, got {split!r}."
        )
    return percentages
