"""A data set in memory: the metadata of each image file, without pixels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from artsim.encoders.cache import Sample

SPLITS = ("train", "val", "test")


@dataclass(frozen=True, kw_only=True)
class Item:
    """One image. Unknown fields are empty. The fields' order is part of a run's fingerprint."""

    path: Path
    role: str = "painting"  # or "generated", or "pair_only": in a pair, but in neither class
    artist: str = ""
    title: str = ""
    year: str = ""
    genre: str = ""  # or class; the first paper draws its negatives from another one
    imitates: str = ""
    generator: str = ""
    source: str = ""
    caption: str = ""
    work: str = ""  # shared by images of one painting; never empty once read
    family: str = ""  # a work with its versions and derivatives; never empty once read
    split: str = ""
    medium: str = ""  # the kind of art, such as "contemporary" or "digital"; or "framed"


@dataclass(frozen=True)
class Pair:
    original: Item
    derived: Item
    kind: str = ""


@dataclass(frozen=True)
class DataSet:
    name: str
    items: list[Item]  # each image once, including those in `pairs`
    pairs: list[Pair]

    def select_splits(self, *names: str) -> "DataSet":
        return self.filter_items(lambda item: item.split in names)

    def filter_items(self, predicate: Callable[[Item], bool]) -> "DataSet":
        """Keep the items that satisfy `predicate`, and the pairs whose two items both do."""
        pairs = [
            pair for pair in self.pairs if predicate(pair.original) and predicate(pair.derived)
        ]
        return DataSet(self.name, [item for item in self.items if predicate(item)], pairs)

    def map_items(self, transform: Callable[[Item], Item]) -> "DataSet":
        items_by_path = {item.path: transform(item) for item in self.items}
        pairs = [
            replace(
                pair,
                original=items_by_path[pair.original.path],
                derived=items_by_path[pair.derived.path],
            )
            for pair in self.pairs
        ]
        return DataSet(self.name, list(items_by_path.values()), pairs)


def build_samples(items: Iterable[Item]) -> list[Sample]:
    """Convert `items` to the input of `get_cached_features`."""
    return [Sample(item.path) for item in items]
