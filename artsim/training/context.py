"""The context that a recipe's `train` function receives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from artsim.metrics.results import Metrics
from artsim.runtime.distributed import get_rank, get_world_size
from artsim.runtime.progress import Progress, ignore_progress

InputT = TypeVar("InputT")
OutputT = TypeVar("OutputT")


@dataclass(frozen=True)
class TrainingContext:
    directory: Path  # holds resumable state; deleted when the run finishes
    seed: int = 0
    progress: Progress = ignore_progress
    on_record: Callable[[Metrics], None] | None = None
    history: list[Metrics] = field(default_factory=list)

    def record_metrics(self, metrics: Metrics) -> None:
        """Append one point to the training curves."""
        self.history.append(metrics)
        if self.on_record:
            self.on_record(metrics)


def format_metrics(metrics: Metrics) -> str:
    formatted = {name: f"{v:.4g}" if isinstance(v, float) else v for name, v in metrics.items()}
    return ", ".join(f"{name} {value}" for name, value in formatted.items())


def compute_sharded(
    compute_cached: Callable[[Sequence[InputT]], OutputT], inputs: Sequence[InputT]
) -> OutputT:
    """Return `compute_cached(inputs)`, after each process has cached its own shard of `inputs`."""
    if 1 < get_world_size() <= len(inputs):
        compute_cached(inputs[get_rank() :: get_world_size()])
    return compute_cached(inputs)
