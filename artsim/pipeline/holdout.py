"""Keep a model's training images out of its evaluation, by comparing file contents."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from artsim.datasets.records import DataSet, Item
from artsim.encoders.checkpoint import Checkpoint, Tensors
from artsim.images.formats import prefix_image_errors
from artsim.images.loader import compute_sha256
from artsim.runtime.errors import ArtsimError

TRAINING_IMAGES = "training_images"  # the key in `Checkpoint.auxiliary`
# A smaller overlap is a few duplicate files. A larger one is the same data, split differently.
_MAX_OVERLAP_FRACTION = 0.1


def attach_training_images(checkpoint: Checkpoint, dataset: DataSet) -> Checkpoint:
    """Record a hash of each image in the train and val splits. No path or label is stored."""
    hashes: Tensors = {
        split: np.unique(_hash_items(dataset.select_splits(split).items))
        for split in ("train", "val")
    }
    return replace(checkpoint, auxiliary=checkpoint.auxiliary | {TRAINING_IMAGES: hashes})


def exclude_training_images(
    checkpoint: Checkpoint, dataset: DataSet, split: str
) -> tuple[DataSet, int]:
    """Return `dataset` without the images of `split` that the model has seen, and their count.

    Validation images choose thresholds and stopping points, so they count as seen for "test".
    Raises if the overlap is too large. Format 1 checkpoints record no images, and pass unchecked.
    """
    if not (hashes := checkpoint.auxiliary.get(TRAINING_IMAGES)):
        return dataset, 0
    seen_hashes = np.concatenate([array for name, array in hashes.items() if name != split])
    items = dataset.select_splits(split).items
    is_seen = np.isin(_hash_items(items), seen_hashes)
    seen_paths = {items[index].path for index in np.flatnonzero(is_seen)}
    if len(seen_paths) > max(1, _MAX_OVERLAP_FRACTION * len(items)):
        raise ArtsimError(
            f"{len(seen_paths):,} of the {len(items):,} pictures in the {split} split of "
            f"{dataset.name} are among the model's training pictures. Use the split, subset and "
            "seed that it was trained with, or other data."
        )
    return dataset.filter_items(lambda item: item.path not in seen_paths), len(seen_paths)


def _hash_items(items: Iterable[Item]) -> np.ndarray:
    """Return the first 64 bits of each file's SHA-256."""
    hashes = []
    for item in items:
        with prefix_image_errors(item.path):
            hashes.append(int(compute_sha256(item.path)[:16], 16))
    return np.array(hashes, np.uint64)
