"""The limits on a generation request."""

from collections.abc import Iterator
from contextlib import contextmanager

from artsim.generation.hardware import has_gpu
from artsim.generation.settings import GenerationSettings, validate_range
from artsim.runtime.device import get_core_count
from artsim.runtime.errors import ArtsimError
from artsim.runtime.heap import trim_heap
from artsim.ui.context import TabContext

MAX_VISITOR_STEPS = 50


def enforce_limits(
    context: TabContext, settings: GenerationSettings, variant_count: int = 1
) -> None:
    validate_range("count", variant_count, 1, context.limits.max_variant_count, integer=True)
    if context.is_owner:
        return
    validate_range("number of steps", settings.chosen_steps, 1, MAX_VISITOR_STEPS, integer=True)
    # On a CPU, one such request would download gigabytes and run for many minutes.
    if (settings.chosen_engine == "sdxl" or settings.describes) and not has_gpu():
        raise ArtsimError(
            'This server has no GPU, so "Engine" must be Restyle or Plain edit for visitors, '
            'with "Write captions with BLIP-2" off.'
        )


@contextmanager
def limit_resources(context: TabContext) -> Iterator[None]:
    """Leave half of the cores to others during a visitor's generation, and free memory after it."""
    import torch

    thread_count = torch.get_num_threads()
    if not context.is_owner:
        torch.set_num_threads(max(1, min(thread_count, get_core_count() // 2)))
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
        trim_heap()
