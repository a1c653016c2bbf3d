"""The second paper's three classes, and the sampling of a data set into them."""

from dataclasses import dataclass, replace

import numpy as np

from artsim.collection.artists import DEFAULT_ARTIST, normalize_artist_name
from artsim.datasets.records import SPLITS, DataSet, Item
from artsim.datasets.splits import shuffle_names
from artsim.runtime.errors import ArtsimError

ARTIST, IMITATION, OTHER = CLASSES = ("artist", "imitation", "other")


@dataclass(frozen=True)
class ProtocolConfig:
    """Stored as `ProtocolModelInfo.protocol`. The defaults are the paper's."""

    artist: str = DEFAULT_ARTIST
    train: int = 300  # maximum number of training images per class
    held_out: int = 100  # the same maximum for validation, and for test
    seed: int = 0


def sample_protocol(data: DataSet, protocol: ProtocolConfig | None = None) -> DataSet:
    """Sample one image per work. Each returned item's `genre` is its class label."""
    protocol = protocol or ProtocolConfig()
    artist_key = normalize_artist_name(protocol.artist)
    works_by_group: dict[tuple[str, str], dict[str, Item]] = {
        (s, c): {} for s in SPLITS for c in CLASSES
    }
    # If no item sets `imitates`, every generated image counts as an imitation of the artist.
    has_imitation_targets = any(item.imitates for item in data.items)
    for item in data.items:
        if item.role == "painting":
            label = ARTIST if normalize_artist_name(item.artist) == artist_key else OTHER
        elif item.role == "generated" and (
            not has_imitation_targets or normalize_artist_name(item.imitates) == artist_key
        ):
            label = IMITATION
        else:
            continue
        works_by_group[item.split, label].setdefault(item.work, item)
    items = []
    for (split, label), works in works_by_group.items():
        if not works:
            descriptions = {
                ARTIST: "paintings by",
                IMITATION: "imitations of",
                OTHER: "painters besides",
            }
            raise ArtsimError(
                f"The {split} split of {data.name} has no {descriptions[label]} {protocol.artist}. "
                "The second paper needs three classes, such as the directories van_gogh, "
                "plagiarized and other."
            )
        max_count = protocol.train if split == "train" else protocol.held_out
        items += [
            replace(works[w], genre=label)
            for w in shuffle_names(set(works), protocol.seed)[:max_count]
        ]
    return DataSet(data.name, items, [])


def get_class_labels(sample: DataSet) -> np.ndarray:
    return np.array([item.genre for item in sample.items])


def get_split_labels(sample: DataSet) -> np.ndarray:
    return np.array([item.split for item in sample.items])


def is_relevant(query: np.ndarray | str, retrieved: np.ndarray) -> np.ndarray:
    """OTHER is relevant to an OTHER query, and ARTIST to an ARTIST or IMITATION query."""
    return np.asarray(retrieved == np.where(np.asarray(query) == OTHER, OTHER, ARTIST))
