"""Static sharding: each process of a distributed launch runs all stages on a fixed set of works.

A process holds its shard's file lock while it works. The operating system releases that lock when
the process dies, so the other processes can distinguish a slow peer from a dead one.
"""

import atexit
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from artsim.collection.records import Work
from artsim.generation.dataset.manifest import Manifest
from artsim.runtime.device import get_device
from artsim.runtime.distributed import get_world_size
from artsim.runtime.errors import ArtsimError

if TYPE_CHECKING:
    from accelerate import PartialState


@dataclass(frozen=True)
class Shard:
    rank: int = 0
    world_size: int = 1

    def select_works(self, works: Iterable[Work]) -> list[Work]:
        """Depends only on `work.id`, so the shards stay disjoint if the collection changes."""
        # Consecutive ids alternate between the levels, whose costs differ, so assign them in pairs.
        return [work for work in works if work.id // 2 % self.world_size == self.rank]


@contextmanager
def lock_shard(manifest: Manifest, shard: Shard) -> Iterator[None]:
    """Hold the lock of `shard`. Raise if an active shard could contain some of the same works."""
    with ExitStack() as stack:
        with manifest.get_lock():
            for other in _list_locked_shards(manifest):
                if other == shard or other.world_size != shard.world_size:
                    raise ArtsimError(
                        f"Another run is already generating into {manifest.output_directory}. "
                        "Stop it or wait until it ends."
                    )
            path = manifest.lock_directory / f"shard-{shard.rank}-{shard.world_size}"
            stack.enter_context(FileLock(path))
        yield


def has_active_shards(manifest: Manifest) -> bool:
    with manifest.get_lock():
        return bool(_list_locked_shards(manifest))


def synchronize_processes() -> None:
    """Block until every process of a distributed launch has called this, or torch times out."""
    if get_world_size() > 1:
        _get_distributed_state().wait_for_everyone()


def set_thread_device() -> None:
    """Select this process's GPU for the calling thread. CUDA's current device is thread-local."""
    if get_world_size() > 1 and get_device().kind == "cuda":
        import torch

        torch.cuda.set_device(_get_distributed_state().device)


def _list_locked_shards(manifest: Manifest) -> list[Shard]:
    """Requires `manifest.get_lock()`, since a concurrent test would look like an active shard."""
    shards = []
    for path in manifest.lock_directory.glob("shard-*"):
        try:
            with FileLock(path, timeout=0):
                pass
        except Timeout:
            shards.append(Shard(*map(int, path.name.split("-")[1:])))
    return shards


@cache
def _get_distributed_state() -> "PartialState":
    from accelerate import PartialState

    state = PartialState(cpu=get_device().kind != "cuda")
    atexit.register(state.destroy_process_group)  # not earlier: a process may build several sets
    return state
