"""Run an encoder on the CPU through OpenVINO."""

import threading

import numpy as np

from artsim.encoders.graphs import get_cached_graph
from artsim.encoders.registry import IMAGE_SIZE, EncoderName
from artsim.runtime.device import get_core_count
from artsim.runtime.openvino import get_core, ov

# Two concurrent batches use the cores better than one batch spread over all of them.
STREAM_COUNT = min(2, get_core_count())


class CompiledEncoder:
    def __init__(self, encoder: EncoderName, precision: str) -> None:
        settings = {
            "NUM_STREAMS": STREAM_COUNT,
            "INFERENCE_PRECISION_HINT": "bf16" if precision == "bfloat16" else "f32",
            "ENABLE_CPU_PINNING": False,  # decoding and training jobs share the cores
        }
        graph = get_cached_graph(encoder, encoder, lambda: _export_graph(encoder))
        self._model = get_core().compile_model(graph, "CPU", settings)
        self._local = threading.local()
        # OpenVINO's bindings deadlock if two threads make the first call concurrently.
        self(np.zeros((1, IMAGE_SIZE, IMAGE_SIZE, 3), np.uint8))

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        if not hasattr(self._local, "request"):
            self._local.request = self._model.create_infer_request()
        request = self._local.request
        request.start_async(pixels)
        request.wait()
        return [tensor.data.copy() for tensor in request.output_tensors]


def _export_graph(encoder: EncoderName) -> ov.Model:
    import torch

    from artsim.encoders.networks import build_network

    example = torch.zeros(2, IMAGE_SIZE, IMAGE_SIZE, 3, dtype=torch.uint8)
    shape = ([-1, IMAGE_SIZE, IMAGE_SIZE, 3], ov.Type.u8)
    return ov.convert_model(build_network(encoder), example_input=example, input=[shape])
