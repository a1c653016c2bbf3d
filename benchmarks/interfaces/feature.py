"""The base class that times one feature through each interface."""

import statistics
import time
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from benchmarks.interfaces.harness import BenchmarkHarness
from benchmarks.measurement import measure_seconds, print_row

INTERFACES = {
    "python": "run_python",
    "command": "run_cli",
    "endpoint": "run_endpoint",
    "tab": "run_tab",
}
IMAGE_SIZES = {"500 px": 500, "5,000 px": 5000}
_SETTLE_SECONDS = 0.5  # for the requests that opening a tab starts


class FeatureBenchmark(ABC):
    """A subclass has a method for each supported interface, which takes `create_input`'s result.

    `run_tab` needs `prepare_tab`, which is not timed and performs all but the last action.
    """

    title: str
    sizes: ClassVar[dict[str, Any]]
    repeat_count = 1

    def __init__(self, harness: BenchmarkHarness) -> None:
        self.harness = harness

    @abstractmethod
    def create_input(self, size: Any) -> Any:
        """Return an input that no cache holds. This is not timed."""

    def measure_interfaces(self) -> None:
        """Print one row per size. The warm-up call is shown only if it is much slower."""
        offered = [name for name in INTERFACES if hasattr(self, INTERFACES[name])]
        smallest = next(iter(self.sizes.values()))
        first = {name: self._measure_call(name, smallest) for name in offered if name != "command"}
        for label, size in self.sizes.items():
            cells = dict.fromkeys(INTERFACES, "")
            for name in offered:
                duration = statistics.median(
                    self._measure_call(name, size) for _ in range(self.repeat_count)
                )
                cells[name] = _format_duration(duration)
                if (cold := first.pop(name, 0)) > 1.5 * duration + 0.5:
                    cells[name] += f" (first {_format_duration(cold)})"
            print_row(self.title, label, *cells.values())

    def _measure_call(self, interface: str, size: Any) -> float:
        inputs = self.create_input(size)
        if interface == "tab":
            self.prepare_tab(inputs)
            time.sleep(_SETTLE_SECONDS)
        return measure_seconds(lambda: getattr(self, INTERFACES[interface])(inputs))


def _format_duration(duration: float) -> str:
    if duration < 0.01:
        return f"{1000 * duration:.0f} ms"
    return f"{duration:.{2 if duration < 1 else 1 if duration < 20 else 0}f} s"
