"""Run one stage over one shard, in batches and with progress reports."""

import threading
import time

from artsim.collection.records import Work
from artsim.generation.dataset.sharding import Shard, set_thread_device
from artsim.generation.dataset.stages import Stage
from artsim.generation.hardware import compute_batch_size
from artsim.generation.strategies import STRATEGIES
from artsim.runtime.concurrency import iter_batches, map_with_prefetch
from artsim.runtime.errors import Cancelled
from artsim.runtime.progress import Progress

_RECOUNT_INTERVAL = 3  # seconds between counts of the works that other processes have completed


def run_stage(stage: Stage, works: list[Work], shard: Shard, progress: Progress) -> None:
    """Process the pending `works` of `shard`. `progress` counts the works of all shards."""
    pending_works = stage.manifest.list_pending_works(stage.name, works)
    if not (shard_works := shard.select_works(pending_works)):
        return
    # A batch is denoised at a single strength, so sort by level.
    shard_works.sort(key=lambda work: STRATEGIES[stage.select_strategy(work)].level)
    completed_count, recount_time = len(works) - len(pending_works), time.monotonic()
    stop_event = threading.Event()

    def report_progress(step: int = 0, step_count: int = 0, message: str = "") -> None:
        if stop_event.is_set():
            raise Cancelled
        suffix = f" (step {step} of {step_count})" if step_count else ""
        progress(min(completed_count, len(works)), len(works), stage.progress_message + suffix)

    def process_batch(batch: list[Work]) -> int:
        set_thread_device()
        stage.process_batch(batch, report_progress)
        return len(batch)

    progress(0, 0, f"{stage.progress_message}: loading the model")
    stage.load_model()
    report_progress()
    # With two threads, one reads and writes files while the other uses the model.
    batches = iter_batches(shard_works, compute_batch_size())
    batch_sizes = map_with_prefetch(process_batch, batches, workers=2)
    try:
        for batch_size in batch_sizes:
            completed_count += batch_size
            if shard.world_size > 1 and time.monotonic() > recount_time + _RECOUNT_INTERVAL:
                pending_works = stage.manifest.list_pending_works(stage.name, works)
                completed_count, recount_time = len(works) - len(pending_works), time.monotonic()
            report_progress()
    except BaseException:
        stop_event.set()
        batch_sizes.close()  # joins the threads
        raise
