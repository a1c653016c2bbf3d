"""Every feature through Python, its command, its endpoint and its tab, on two sizes of input.

    python -m benchmarks.interfaces DIRECTORY [FEATURE...]

DIRECTORY holds at least 3,000 images. 2,700 of them become the collection "benchmark", unless
ARTSIM_HOME has one already. Each FEATURE is a class's name without its suffix, such as Compare.
"""

import argparse
import random
from pathlib import Path

import artsim
from artsim.collection.management import list_collection_names
from artsim.images.directories import list_image_files
from benchmarks.interfaces import collections, examination, generation, training
from benchmarks.interfaces.feature import INTERFACES
from benchmarks.interfaces.harness import COLLECTION_NAME, start_harness
from benchmarks.measurement import BASE_WORK_COUNT, print_header

FEATURES = {
    benchmark_class.__name__.removesuffix("Benchmark"): benchmark_class
    for module in (examination, collections, generation, training)
    for benchmark_class in module.BENCHMARKS
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("features", nargs="*", help=", ".join(FEATURES))
    options = parser.parse_args()
    image_paths = list_image_files(options.directory)
    random.Random(0).shuffle(image_paths)
    if COLLECTION_NAME not in list_collection_names():
        artsim.add_to_collection(COLLECTION_NAME, image_paths[:BASE_WORK_COUNT])
    with start_harness(image_paths[BASE_WORK_COUNT:]) as harness:
        print_header("Feature", "Input", *(name.title() for name in INTERFACES))
        for name, feature in FEATURES.items():
            if name in options.features or not options.features:
                feature(harness).measure_interfaces()


if __name__ == "__main__":
    main()
