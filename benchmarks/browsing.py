"""Time the Collections tab's queries on a small collection and on one as large as WikiArt.

python -m benchmarks.browsing [--works N] [--no-description]

Records, previews (64 pixels) and CLIP vectors are synthetic. Each time is a median of five.
"""

import argparse
import random
from collections.abc import Callable

import numpy as np
from PIL import Image

from artsim.collection.browsing import browse_collection, list_artists
from artsim.collection.features import write_features
from artsim.collection.management import list_collections
from artsim.collection.records import Record
from artsim.collection.store import Collection, insert_work
from artsim.encoders.head import CLIP_EMBEDDING, l2_normalize
from artsim.images.loader import encode_jpeg
from benchmarks.measurement import (
    BASE_WORK_COUNT,
    measure_median_seconds,
    print_row,
    use_temporary_home,
)

WORDS = ("portrait", "river", "still", "life", "woman", "garden", "harbour", "night", "boats", "of")


def create_synthetic_collection(name: str, work_count: int) -> None:
    rng, preview = random.Random(0), encode_jpeg(Image.new("RGB", (64, 64)))
    with Collection(name, create=True).begin_transaction(write=True) as database:
        ids = []
        for index in range(work_count):
            title, artist = " ".join(rng.choices(WORDS, k=5)), f"Painter {rng.randrange(1100)}"
            record = Record(file=f"{artist}_{title}.jpg", artist=artist, title=title, year="1888")
            ids.append(insert_work(database, record, f"{index:064x}", preview))
        vectors = l2_normalize(
            np.random.default_rng(0).standard_normal((work_count, 512), np.float32)
        )
        write_features(database, ids, {CLIP_EMBEDDING.name: vectors.astype(np.float16)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--works", type=int, default=81_444)
    parser.add_argument("--no-description", action="store_true")
    options = parser.parse_args()
    actions: dict[str, Callable[[str], object]] = {
        "list the collections and artists": lambda name: (list_collections(), list_artists(name)),
        "the last page": lambda name: browse_collection(name, page=10**6),
        "filter by artist": lambda name: browse_collection(name, artist="Painter 7"),
        "search by title": lambda name: browse_collection(name, words="river boats"),
    }
    if not options.no_description:
        actions["search by description"] = lambda name: browse_collection(name, description="boats")
    sizes = {"small": BASE_WORK_COUNT, "large": options.works}
    with use_temporary_home():
        for name, work_count in sizes.items():
            create_synthetic_collection(name, work_count)
        for label, action in actions.items():
            times = [
                f"{measure_median_seconds(action, [n] * 5):.3f} s at {sizes[n]:,}" for n in sizes
            ]
            print_row(f"Collections: {label}", ", ".join(times))


if __name__ == "__main__":
    main()
