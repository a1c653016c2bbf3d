"""OpenVINO, imported so that it sends no telemetry."""

import sys
from functools import cache

# Importing openvino reports usage unless this package is missing, when it uses a silent stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402

__all__ = ["get_core", "ov"]


@cache
def get_core() -> ov.Core:
    return ov.Core()
