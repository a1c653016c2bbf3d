"""Do this machine's findings agree with those of a CPU in float32? Run it on any GPU too.

python -m benchmarks.precision DIRECTORY [--pictures 200]

Each side builds its own collection, and examines as many images as that holds. Half of them are
edits of its works.
"""

import argparse
import json
import random
import statistics
from pathlib import Path
from typing import Any

from artsim.images import transforms
from artsim.images.directories import list_image_files
from artsim.images.loader import load_picture
from artsim.runtime.device import get_device
from benchmarks.measurement import print_row, run_command, use_temporary_home

_REFERENCE_ENVIRONMENT = {"ARTSIM_DEVICE": "cpu", "ARTSIM_PRECISION": "float32"}


def index_and_examine(
    name: str, works: list[Path], queries: list[Path], **variables: str
) -> list[Any]:
    run_command("collection", "add", name, *works, **variables)
    lines = run_command(
        "examine", *queries, "--collection", name, "--json", **variables
    ).splitlines()
    return [json.loads(line) for line in lines]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--pictures", type=int, default=200)
    options = parser.parse_args()
    count = options.pictures
    image_paths = random.sample(list_image_files(options.directory), count + count // 2)
    works, queries = image_paths[:count], image_paths[count:]
    with use_temporary_home() as home:
        for index, path in enumerate(works[len(queries) :]):
            edited = transforms.crop_image(
                transforms.adjust_hue(load_picture(path).image, 60), (0.2, 0.1, 0.9, 0.8)
            )
            queries.append(home / f"{index}.jpg")
            edited.save(queries[-1])
        actual, expected = (
            index_and_examine("a", works, queries),
            index_and_examine("b", works, queries, **_REFERENCE_ENVIRONMENT),
        )

    def format_agreement(key: Any) -> str:
        matches = [key(a) == key(b) for a, b in zip(actual, expected, strict=True)]
        return f"{statistics.fmean(matches):.1%}"

    print_row(
        f"Findings of {len(queries)} pictures on {get_device().kind} in "
        f"{get_device().precision} that equal those of a CPU in float32",
        f"source {format_agreement(lambda r: r['source'] and r['source']['sha256'])}, "
        f"origin {format_agreement(lambda r: r['origin']['finding'])}, "
        f"nearest work {format_agreement(lambda r: r['neighbours'][0]['sha256'])}",
    )


if __name__ == "__main__":
    main()
