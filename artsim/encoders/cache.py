"""A disk cache of frozen networks' outputs, with one file per array.

Processes and machines can share it without locks, and it is safe to delete at any time.
"""

import hashlib
import io
import random
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError

import numpy as np
import xxhash
from PIL import Image

from artsim.encoders.encode import encode_images, get_batch_size, get_prefetch_count
from artsim.encoders.registry import FeatureField, Features, get_feature_prefix
from artsim.images.formats import prefix_image_errors
from artsim.images.loader import PREVIEW_SIZE, compute_sha256, load_picture
from artsim.runtime.concurrency import iter_batches, map_with_prefetch
from artsim.runtime.files import write_atomically
from artsim.runtime.home import get_home_directory
from artsim.runtime.progress import Progress, ignore_progress


@dataclass(frozen=True)
class Augmentation:
    """A random transform. `name` seeds it and keys its cache, so rename it if `apply` changes."""

    name: str
    apply: Callable[[Image.Image, random.Random], Image.Image]


@dataclass(frozen=True)
class Sample:
    path: Path
    augmentation: Augmentation | None = None

    def compute_key(self) -> str:
        with prefix_image_errors(self.path):
            sha256 = compute_sha256(self.path)
        return f"{sha256}:{self.augmentation.name if self.augmentation else ''}"

    def load_image(self) -> Image.Image:
        with prefix_image_errors(self.path):
            image = load_picture(self.path, PREVIEW_SIZE).image
        if not self.augmentation:
            return image
        return self.augmentation.apply(image, random.Random(self.compute_key()))


def get_cached_features(
    samples: Sequence[Sample],
    fields: Collection[FeatureField],
    progress: Progress = ignore_progress,
) -> Features:
    """Return `fields` for every sample, in order, in float16 ("pixels" in uint8)."""
    features: Features = {}
    offset = 0
    for batch in iter_cached_batches(samples, fields, progress):
        for field, rows in batch.items():
            if field not in features:
                features[field] = np.empty((len(samples), *rows.shape[1:]), rows.dtype)
            features[field][offset : offset + len(rows)] = rows
        offset += len(rows)
    return features


def iter_cached_batches(
    samples: Sequence[Sample],
    fields: Collection[FeatureField],
    progress: Progress = ignore_progress,
) -> Iterator[Features]:
    """Yield `get_cached_features` batch by batch, for fields too large to hold for all samples."""
    batch_size = get_batch_size()
    batches = map_with_prefetch(
        lambda batch: _load_or_encode_batch(batch, fields),
        iter_batches(samples, batch_size),
        get_prefetch_count(),
    )
    for batch_count, features in enumerate(batches, 1):
        progress(min(batch_count * batch_size, len(samples)), len(samples), "Encoding pictures")
        yield features


def get_cached_arrays(
    namespace: str,
    keys: Sequence[str],
    compute_arrays: Callable[[list[int]], np.ndarray],
    progress: Progress = ignore_progress,
    message: str = "Encoding",
) -> np.ndarray:
    """Return one float16 array per key. `compute_arrays` receives the indices of cache misses."""
    arrays: list[np.ndarray] = []
    for indices in iter_batches(range(len(keys)), get_batch_size()):
        paths = {index: _get_cache_path(namespace, keys[index]) for index in indices}
        loaded = {
            path: array for path in paths.values() if (array := _read_array(path)) is not None
        }
        if missing := {path: index for index, path in paths.items() if path not in loaded}:
            progress(indices[0], len(keys), message)
            for path, array in zip(missing, compute_arrays(list(missing.values())), strict=True):
                loaded[path] = _write_array(path, array)
        arrays += [loaded[path] for path in paths.values()]
    return np.stack(arrays)


def _load_or_encode_batch(samples: list[Sample], fields: Collection[FeatureField]) -> Features:
    paths = {
        (index, field): _get_cache_path(f"{get_feature_prefix([field])} {field}", key)
        for index, key in enumerate(sample.compute_key() for sample in samples)
        for field in fields
    }
    arrays = {key: array for key, path in paths.items() if (array := _read_array(path)) is not None}
    if missing := paths.keys() - arrays.keys():
        indices = sorted({index for index, _ in missing})
        images = [samples[index].load_image() for index in indices]
        encoded = encode_images(images, {field for _, field in missing})
        for index, field in missing:
            arrays[index, field] = _write_array(
                paths[index, field], encoded[field][indices.index(index)]
            )
    return {field: np.stack([arrays[i, field] for i in range(len(samples))]) for field in fields}


def _get_cache_path(namespace: str, key: str) -> Path:
    digest = hashlib.sha256(f"{namespace}:{key}".encode()).hexdigest()
    return get_home_directory() / "cache" / "arrays" / digest[:2] / f"{digest[2:32]}.npy"


def _read_array(path: Path) -> np.ndarray | None:
    """Return None if the file is missing or corrupt. Files from release 0.1.0 have no checksum."""
    try:
        stream = io.BytesIO(content := path.read_bytes())
        array = np.asarray(np.load(stream))
    except (FileNotFoundError, EOFError, ValueError, SyntaxError, TokenError):
        return None
    checksum = xxhash.xxh3_64_digest(content[: stream.tell()])
    return array if stream.read() in (b"", checksum) else None


def _write_array(path: Path, array: np.ndarray) -> np.ndarray:
    """Store `array`, with floats as float16, and return what a later read will return."""
    stored = array.astype(np.float16) if array.dtype.kind == "f" else array
    np.save(stream := io.BytesIO(), stored)
    content = stream.getvalue()
    with write_atomically(path, sync=False) as temporary_path:
        temporary_path.write_bytes(content + xxhash.xxh3_64_digest(content))
    return stored
