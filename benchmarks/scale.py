"""Examine against 2,700 works and against as many as WikiArt has. Needs 7 GB of disk.

python -m benchmarks.scale DIRECTORY [--works 81444]

200 works are real images from DIRECTORY. The rest are synthetic: their previews repeat those, and
their features are those with the dimensions shuffled, so they cost the same but resemble nothing.
"""

import argparse
import random
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np

import artsim
from artsim.collection.features import read_features, write_features
from artsim.collection.records import Record
from artsim.collection.store import Collection, insert_work
from artsim.images.directories import list_image_files
from artsim.pipeline.registry import list_active_features
from benchmarks.measurement import BASE_WORK_COUNT, measure_seconds, print_row, use_temporary_home

REAL_WORK_COUNT, QUERY_COUNT = 200, 20


def create_synthetic_collection(name: str, image_paths: list[Path], work_count: int) -> None:
    artsim.add_to_collection(name, image_paths)
    collection, rng = Collection(name), np.random.default_rng(0)
    real = collection.list_ids()
    previews = [collection.read_preview(id) for id in real]
    arrays = {
        f.name: np.stack(list(read_features(collection, f, real).values()))
        for f in list_active_features()
    }
    for start in range(len(real), work_count, len(real)):
        count = min(len(real), work_count - start)
        with collection.begin_transaction(write=True) as database:
            ids = []
            for index in range(start, start + count):
                # WikiArt's fraction of Van Gogh works, and its artist count.
                artist = "Vincent van Gogh" if index % 43 == 0 else f"Painter {index % 1100}"
                record = Record(file=f"{index}.jpg", artist=artist)
                ids.append(insert_work(database, record, f"{index:064x}", previews[index - start]))
            shuffled = {n: a[:count, ..., rng.permutation(a.shape[-1])] for n, a in arrays.items()}
            write_features(database, ids, shuffled)


def run_in_new_process(code: str, *arguments: object) -> list[float]:
    header = "import sys, artsim; from benchmarks.measurement import *\n"
    command = [sys.executable, "-c", header + code, *map(str, arguments)]
    return [float(word) for word in subprocess.check_output(command, text=True).split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--works", type=int, default=81_444)
    options = parser.parse_args()
    image_paths = random.sample(list_image_files(options.directory), 1000)
    real, queries, others = (
        image_paths[:REAL_WORK_COUNT],
        image_paths[REAL_WORK_COUNT : REAL_WORK_COUNT + QUERY_COUNT],
        image_paths[REAL_WORK_COUNT + QUERY_COUNT :],
    )
    large = f"{options.works:,} works"

    with use_temporary_home():

        def measure_examination(name: str, path: Path) -> float:
            return measure_seconds(lambda: artsim.examine(path, collection=name))

        for name, work_count in (("small", BASE_WORK_COUNT), ("large", options.works)):
            create_synthetic_collection(name, real, work_count)
            first_seconds = measure_examination(name, real[0])
        print_row(
            f"First examination of {large}, which builds the indexes", f"{first_seconds:.1f} s"
        )
        times = [
            (measure_examination("small", path), measure_examination("large", path))
            for path in queries
        ]
        small, big = map(statistics.median, zip(*times, strict=True))
        print_row(
            f"Examining against {large}",
            f"{big:.2f} s: {big / small:.2f}x the {small:.2f} s at {BASE_WORK_COUNT:,}",
        )
        add_seconds = measure_seconds(lambda: artsim.add_to_collection("large", others[0]))
        print_row(
            "Adding one work to them, then examining",
            f"{add_seconds:.2f} s, then {measure_examination('large', others[0]):.2f} s",
        )
        open_seconds, memory = run_in_new_process(
            "import artsim.ui.server; artsim.examine(sys.argv[1], collection='small')\n"
            "print(measure_seconds(lambda: artsim.examine(sys.argv[1], collection='large')))\n"
            "list(artsim.examine_all(sys.argv[1:], collection='large'))\n"
            "print(get_peak_megabytes())",
            *queries,
        )
        print_row(
            f"Opening {large} in a new process, with one examination", f"{open_seconds:.1f} s"
        )
        print_row(
            "Its peak memory, with the workbench imported, after a batch", f"{memory:,.0f} MB"
        )
        for label, call, counts in (
            ("an add", "artsim.add_to_collection(str(len(sys.argv)), sys.argv[1:])", (70, 700)),
            (
                "a batch",
                "sum(1 for _ in artsim.examine_all(sys.argv[1:], collection='small'))",
                (12, 120),
            ),
        ):
            peaks = [
                run_in_new_process(f"{call}; print(get_peak_megabytes())", *others[:n])[0]
                for n in counts
            ]
            print_row(
                f"Peak memory of {label} of {counts[0]} and of {counts[1]}",
                f"{peaks[0]:,.0f} and {peaks[1]:,.0f} MB",
            )


if __name__ == "__main__":
    main()
