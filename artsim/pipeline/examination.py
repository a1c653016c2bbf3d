"""Examine query images against a collection."""

import os
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import chain

from artsim.collection.artists import DEFAULT_ARTIST
from artsim.images.formats import ImageError, Unreadable
from artsim.images.transforms import Crop
from artsim.pipeline.context import ExaminationContext, Ranking, create_context
from artsim.pipeline.results import Examination
from artsim.pipeline.stages import run_stages
from artsim.runtime.concurrency import iter_batches, map_with_prefetch
from artsim.runtime.device import get_device
from artsim.runtime.files import PathLike
from artsim.runtime.progress import Progress, ignore_progress

_WORKER_COUNT = 3  # one batch's decoding and alignment overlap another's encoding
# A batch's results arrive together, so large batches would delay progress and cancellation.
_CPU_BATCH_SIZE, _GPU_BATCH_SIZE = 2, 8


def examine(
    path: PathLike,
    *,
    collection: str | None = None,
    artist: str = DEFAULT_ARTIST,
    top_k: int = 6,
    crop: Crop | None = None,
    neighbours: Ranking = "ours",
    progress: Progress = ignore_progress,
) -> Examination:
    """Return the findings for one image. `neighbours="plain"` ranks by DINOv2 cosine alone."""
    context = create_context(collection, artist, top_k, crop, neighbours, progress)
    return _examine_unchanged_files(context, [path])[0]


def examine_all(
    paths: Iterable[PathLike],
    *,
    collection: str | None = None,
    artist: str = DEFAULT_ARTIST,
    top_k: int = 6,
    crop: Crop | None = None,
    neighbours: Ranking = "ours",
    progress: Progress = ignore_progress,
) -> Iterator[Examination | Unreadable]:
    """Yield one result per path, in order. An unreadable file does not stop the others."""
    context = create_context(collection, artist, top_k, crop, neighbours, progress)
    total = len(paths) if isinstance(paths, Sized) else 0
    batches = map_with_prefetch(
        lambda batch: _examine_batch(context, batch),
        iter_batches(paths, _choose_batch_size(total)),
        _WORKER_COUNT,
    )
    for done, result in enumerate(chain.from_iterable(batches), 1):
        progress(done, total, "Examining")
        yield result


def _choose_batch_size(path_count: int) -> int:
    """Give every worker a batch. `path_count` is 0 for a stream, which is not batched."""
    max_size = _CPU_BATCH_SIZE if get_device().kind == "cpu" else _GPU_BATCH_SIZE
    return max(1, min(max_size, path_count // _WORKER_COUNT))


def _examine_batch(
    context: ExaminationContext, paths: Sequence[PathLike]
) -> Sequence[Examination | Unreadable]:
    try:
        return _examine_unchanged_files(context, paths)
    except ImageError as error:
        if len(paths) == 1:
            return [Unreadable(os.fspath(paths[0]), str(error))]
        return [result for path in paths for result in _examine_batch(context, [path])]


def _examine_unchanged_files(
    context: ExaminationContext, paths: Sequence[PathLike]
) -> list[Examination]:
    """The pixels, the hash and the metadata are separate reads, which must see the same file."""
    versions = list(map(_get_file_version, paths))
    results = run_stages(context, paths)
    if versions != list(map(_get_file_version, paths)):
        raise ImageError("The file changed while it was being examined. Examine it again.")
    return results


def _get_file_version(path: PathLike) -> tuple[int, int, int] | None:
    try:
        stat = os.stat(path)
    except (OSError, ValueError):
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns
