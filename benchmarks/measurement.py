"""Timing, peak memory and table output for the benchmarks."""

import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar
from unittest import mock

Item = TypeVar("Item")

ARTSIM_COMMAND = [sys.executable, "-m", "artsim"]
BASE_WORK_COUNT = 2700  # works in the collection that a WikiArt-sized one is compared with


def measure_seconds(action: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    action()
    return time.perf_counter() - start_time


def measure_median_seconds(action: Callable[[Item], object], items: Iterable[Item]) -> float:
    return statistics.median(measure_seconds(lambda item=item: action(item)) for item in items)


def run_command(*arguments: object, **variables: str) -> bytes:
    """Run `artsim` with those environment variables added, and return its standard output."""
    command, environment = [*ARTSIM_COMMAND, *map(str, arguments)], os.environ | variables
    return subprocess.run(command, env=environment, check=True, capture_output=True).stdout


def get_peak_megabytes() -> float:
    """Return this process's peak resident memory."""
    if sys.platform == "linux":  # getrusage would count what the parent held before exec
        status = Path("/proc/self/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


@contextmanager
def use_temporary_home() -> Iterator[Path]:
    """Set ARTSIM_HOME to a temporary directory that holds only the exported encoders."""
    from artsim.runtime.home import get_home_directory

    with TemporaryDirectory() as directory:
        if (encoders := get_home_directory() / "cache" / "encoders").exists():
            shutil.copytree(encoders, Path(directory, "cache", "encoders"))
        with mock.patch.dict(os.environ, ARTSIM_HOME=directory):
            yield Path(directory)


def print_header(*columns: str) -> None:
    print()
    print_row(*columns)
    print("|---" * len(columns) + "|")


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
