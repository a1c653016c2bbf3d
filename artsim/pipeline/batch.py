"""Expand files, directories and PDFs into the images of a batch examination."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from artsim.images.formats import Unreadable
from artsim.images.inputs import expand_path
from artsim.pipeline.examination import examine_all
from artsim.pipeline.results import Examination
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import PathLike

BatchInput = str | Unreadable  # an image path, or the reason that a file or directory has none


def collect_inputs(
    paths: Iterable[PathLike], extraction_directory: Path, limit: int | None = None
) -> list[BatchInput]:
    """List the images in `paths`, in order. PDFs and TIFF pages go to `extraction_directory`."""
    with closing(_iter_inputs(paths, extraction_directory)) as all_inputs:
        inputs = list(islice(all_inputs, limit and limit + 1))
    if limit and len(inputs) > limit:
        raise ArtsimError(f"A batch may have up to {limit:,} pictures. Divide this one.")
    return inputs


def examine_inputs(
    inputs: Sequence[BatchInput], **options: Any
) -> Generator[Examination | Unreadable, None, None]:
    """Yield one result per item of `collect_inputs`. `options` go to `examine_all`."""
    results = examine_all([path for path in inputs if isinstance(path, str)], **options)
    for item in inputs:
        yield item if isinstance(item, Unreadable) else next(results)


def _iter_inputs(
    paths: Iterable[PathLike], extraction_directory: Path
) -> Generator[BatchInput, None, None]:
    for path in paths:
        yield from expand_path(path, extraction_directory)
