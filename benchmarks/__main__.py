"""Run every benchmark and print its figures.

python -m benchmarks DIRECTORY [NAME...]

DIRECTORY holds at least 3,000 images. Each NAME picks one benchmark.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks.measurement import print_header, use_temporary_home

# The last prints a table of its own, with a column for each interface.
BENCHMARK_NAMES = (
    "indexing",
    "precision",
    "loading",
    "scale",
    "browsing",
    "training",
    "generation",
    "contention",
    "interfaces",
)
_NEEDS_IMAGES = ("indexing", "precision", "scale", "interfaces")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument(
        "names", nargs="*", default=BENCHMARK_NAMES, help=", ".join(BENCHMARK_NAMES)
    )
    options = parser.parse_args()
    print_header("Measure", "Figure")
    for name in options.names:
        with use_temporary_home():
            arguments = [options.directory] if name in _NEEDS_IMAGES else []
            subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)


if __name__ == "__main__":
    main()
