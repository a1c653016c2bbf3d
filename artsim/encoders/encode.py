"""Compute image features, through OpenVINO on a CPU and through torch on a GPU."""

import threading
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from PIL import Image

from artsim.encoders.registry import (
    ENCODERS,
    IMAGE_SIZE,
    SHARED_FIELDS,
    EncoderName,
    FeatureField,
    Features,
    select_encoders,
)
from artsim.runtime.device import get_core_count, get_device

_LOAD_LOCK = threading.Lock()
_STREAM_POOL = ThreadPoolExecutor(2, "encoder")


def get_batch_size() -> int:
    """On a CPU, throughput does not increase above 16 images."""
    return 16 if get_device().kind == "cpu" else 64


def get_prefetch_count() -> int:
    """Return how many batches to process concurrently, so that decoding overlaps inference."""
    return min(get_core_count(), 12) + 1


def preprocess_images(images: Sequence[Image.Image]) -> np.ndarray:
    """Resize each image to a square. The default center crop would drop 43% of a 4:3 image."""
    size = (IMAGE_SIZE, IMAGE_SIZE)
    return np.stack([np.asarray(image.resize(size, Image.Resampling.BICUBIC)) for image in images])


def encode_images(
    images: Sequence[Image.Image], fields: Collection[FeatureField] = SHARED_FIELDS
) -> Features:
    """Return `fields` for each image, running only the encoders that output them."""
    return encode_pixels(preprocess_images(images), fields)


def encode_pixels(pixels: np.ndarray, fields: Collection[FeatureField] = SHARED_FIELDS) -> Features:
    encoders = select_encoders(fields)
    chunk_count = -(-len(pixels) // get_batch_size())
    if len(encoders) == 1 and get_device().kind == "cpu":
        # Split the batch in two, so that both OpenVINO inference streams run.
        chunk_count = max(chunk_count, min(2, len(pixels)))
    futures_by_encoder = {
        encoder: [
            _STREAM_POOL.submit(get_encoder_runner(encoder), chunk)
            for chunk in np.array_split(pixels, chunk_count)
        ]
        for encoder in encoders
    }
    features: Features = {"pixels": pixels}
    for encoder, futures in futures_by_encoder.items():
        outputs = zip(*(future.result() for future in futures), strict=True)
        for field, chunks in zip(ENCODERS[encoder].fields, outputs, strict=True):
            if field in fields:
                features[field] = np.concatenate(chunks) if chunk_count > 1 else chunks[0]
    return {field: features[field] for field in fields}


def get_encoder_runner(encoder: EncoderName) -> Callable[[np.ndarray], list[np.ndarray]]:
    with _LOAD_LOCK:
        return _load_runner(encoder)


@cache
def _load_runner(encoder: EncoderName) -> Callable[[np.ndarray], list[np.ndarray]]:
    if get_device().kind == "cpu":
        from artsim.encoders.compiled import CompiledEncoder

        return CompiledEncoder(encoder, get_device().precision)
    from artsim.encoders.eager import EagerEncoder

    return EagerEncoder(encoder, get_device())
