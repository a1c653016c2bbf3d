"""Seeded samples of a data set's items."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from artsim.datasets.records import Item


def shuffle_items(items: Iterable[Item], seed: int) -> list[Item]:
    """Return an order that depends only on `seed` and the file names."""

    def compute_sort_key(item: Item) -> tuple[bytes, Path]:
        return hashlib.sha256(os.fsencode(f"{seed}:{item.path.name}")).digest(), item.path

    return sorted(items, key=compute_sort_key)


def sample_across_domains(items: Iterable[Item], max_count: int, seed: int) -> list[Item]:
    """Take items from each `Item.source` in turn, so that only the large domains are thinned."""
    counts: Counter[str] = Counter()
    ranked = []
    for item in shuffle_items(items, seed):
        ranked.append((counts[item.source], item))
        counts[item.source] += 1
    ranked.sort(key=lambda entry: (entry[0], entry[1].source))
    return [item for _, item in ranked[:max_count]]
