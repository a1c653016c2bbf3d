"""Run an encoder through torch, as CUDA and Apple silicon do."""

import threading

import numpy as np
import torch

from artsim.encoders.networks import build_network
from artsim.encoders.precision import enable_autocast
from artsim.encoders.registry import EncoderName
from artsim.runtime.device import Device

_INFERENCE_LOCK = threading.Lock()  # torch's Metal backend is not thread-safe


class EagerEncoder:
    def __init__(self, encoder: EncoderName, device: Device) -> None:
        self._device = device
        self._network = build_network(encoder).to(device.kind)

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        # Autocast keeps the residual stream, whose outliers overflow half precision, in float32.
        with _INFERENCE_LOCK, torch.inference_mode(), enable_autocast(self._device):
            outputs = self._network(torch.from_numpy(pixels).to(self._device.kind))
            return [output.cpu().numpy() for output in outputs]
