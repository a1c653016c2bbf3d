"""Select the compute device and its precision."""

import os
import platform
import shutil
import sys
from dataclasses import dataclass
from functools import cache
from typing import Literal

from artsim.runtime.errors import ArtsimError


@dataclass(frozen=True)
class Device:
    kind: Literal["cuda", "mps", "cpu"]
    precision: Literal["float16", "bfloat16", "float32"]  # a torch dtype's name


@cache
def get_device() -> Device:
    """Return the fastest device, unless ARTSIM_DEVICE or ARTSIM_PRECISION overrides it."""
    detected, precision = _detect_device(), os.environ.get("ARTSIM_PRECISION", "")
    if precision not in ("", "float32"):
        raise ArtsimError(f"ARTSIM_PRECISION can only be float32, not {precision}.")
    return Device(detected.kind, "float32") if precision else detected


def _detect_device() -> Device:
    requested = os.environ.get("ARTSIM_DEVICE", "")
    if requested != "cpu" and (requested or _has_gpu_indicator()):
        import torch

        if requested in ("", "cuda") and torch.cuda.is_available():
            return Device("cuda", "float16")
        if requested in ("", "mps") and torch.backends.mps.is_available():
            return Device("mps", "float16")
        if requested:
            raise ArtsimError(
                f"ARTSIM_DEVICE={requested} is not available here. Unset it or use cpu."
            )

    from artsim.runtime.openvino import get_core

    # Emulated bfloat16 is slower than float32, so require hardware support.
    has_native_bfloat16 = "BF16" in get_core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return Device("cpu", "bfloat16" if has_native_bfloat16 else "float32")


def is_zerogpu() -> bool:
    """A ZeroGPU Space reports a GPU, but has one allocated only inside a `spaces.GPU` call."""
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "true")


def _has_gpu_indicator() -> bool:
    """A heuristic that avoids importing torch, which takes seconds, on machines without a GPU."""
    is_apple_silicon = sys.platform == "darwin" and platform.machine() == "arm64"
    has_gpu_driver = os.path.exists("/dev/nvidiactl") or os.path.exists("/dev/kfd")
    return is_apple_silicon or has_gpu_driver or shutil.which("nvidia-smi") is not None


def get_core_count() -> int:
    """Return the number of cores available to this process, which a container may restrict."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
