"""The torch device and autocast context of this process."""

import os
from contextlib import AbstractContextManager

import torch

from artsim.runtime.device import Device, get_device


def get_torch_device() -> torch.device:
    if get_device().kind == "cuda":
        return torch.device(
            "cuda", int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count()
        )
    return torch.device(get_device().kind)


def enable_autocast(device: Device | None = None) -> AbstractContextManager[object]:
    """Compute in `device.precision`; by default, in that of `get_device()`."""
    device = device or get_device()
    return torch.autocast(
        device.kind, getattr(torch, device.precision), enabled=device.precision != "float32"
    )
