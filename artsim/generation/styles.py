"""Select the style image for the engine `restyle`."""

import os
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from artsim.collection.browsing import find_matching_ids
from artsim.collection.records import Work
from artsim.collection.store import Collection
from artsim.generation.settings import StyleSelector
from artsim.images.formats import ImageError, prefix_image_errors
from artsim.images.loader import load_picture
from artsim.runtime.errors import ArtsimError

# Hamming distance between 64-bit perceptual hashes. Unrelated images differ in about 32 bits.
_MAX_DUPLICATE_DISTANCE = 12


@dataclass(frozen=True)
class Style:
    image: Image.Image
    name: str

    @property
    def prompt(self) -> str:
        return f"Repainted in the manner of {self.name}"


def compute_perceptual_hash(image: Image.Image) -> str:
    import imagehash

    return str(imagehash.phash(image))


def load_style(collection: Collection, selector: StyleSelector) -> Style:
    """A `str` is always a search query and never a path, so it may come from a visitor."""
    if isinstance(selector, os.PathLike):
        with prefix_image_errors(Path(selector).name):
            return Style(load_picture(selector).image, Path(selector).stem)
    ids = [selector] if isinstance(selector, int) else find_matching_ids(collection, None, selector)
    works = collection.get_works(ids[:1])
    if not works:
        raise ArtsimError(
            f"No work of the collection {collection.name!r} matches the style {selector!r}."
        )
    return _load_work_style(collection, works[0])


def sample_style(
    collection: Collection, work_ids: Sequence[int], image: Image.Image, seed: int
) -> Style:
    """Sample one of `work_ids` by `seed`, excluding duplicates of `image`."""
    image_hash = int(compute_perceptual_hash(image), 16)
    for work in collection.get_works(random.Random(seed).sample(work_ids, min(len(work_ids), 20))):
        try:
            style = _load_work_style(collection, work)
        except ImageError:  # a corrupt preview
            continue
        distance = (int(compute_perceptual_hash(style.image), 16) ^ image_hash).bit_count()
        if distance > _MAX_DUPLICATE_DISTANCE:
            return style
    raise ImageError(
        f"The collection {collection.name!r} has no other work to use as the style. "
        "Add one, or select another collection."
    )


def _load_work_style(collection: Collection, work: Work) -> Style:
    name = " by ".join(filter(None, [work.title or Path(work.file).stem, work.artist]))
    return Style(collection.load_preview_image(work.id), name)
