"""Device and memory queries that determine offloading and the batch size."""

from typing import Literal

import psutil

from artsim.runtime.device import get_device, is_zerogpu

GB = 10**9

OffloadMode = Literal["none", "model", "sequential"]  # diffusers' kinds of CPU offloading


def has_gpu() -> bool:
    return is_zerogpu() or get_device().kind != "cpu"


def get_free_memory() -> int:
    """Return the free bytes on the CUDA device, or else in main memory."""
    if get_device().kind != "cuda":
        return int(psutil.virtual_memory().available)
    import torch

    cached_bytes = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    return int(torch.cuda.mem_get_info()[0] + cached_bytes)


def select_offload_mode(component_sizes: list[int], free_memory: int) -> OffloadMode:
    """Return the fastest mode that leaves memory for one image's activations. Sizes are bytes."""
    if free_memory >= sum(component_sizes) + 4 * GB:  # the VAE decodes in float32
        return "none"
    return "model" if free_memory >= max(component_sizes) + 2 * GB else "sequential"


def compute_batch_size() -> int:
    """Call after loading the model. A batch size of 1 would leave a large GPU half idle."""
    if get_device().kind != "cuda":
        return 1
    return max(1, min(8, (get_free_memory() - 4 * GB) // (2 * GB)))


def get_gpu_count() -> int:
    if get_device().kind != "cuda":
        return 0
    import torch

    return int(torch.cuda.device_count())
