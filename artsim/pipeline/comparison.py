"""Score pairs of images with a Siamese model."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, cast

import numpy as np

from artsim.encoders.encode import encode_images, get_batch_size, get_prefetch_count
from artsim.encoders.head import Head
from artsim.images.formats import ImageError, Unreadable
from artsim.images.loader import PREVIEW_SIZE, load_picture
from artsim.pair_similarity.inference import Comparison, compute_similarity, describe_similarity
from artsim.pair_similarity.model import PairHead
from artsim.pipeline.registry import load_active_model, load_bundled_model
from artsim.runtime.blas import limit_blas_threads
from artsim.runtime.concurrency import iter_batches, map_with_prefetch
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import PathLike, unquote_path
from artsim.runtime.progress import Progress, ignore_progress
from artsim.runtime.tables import read_table

PairModelName = Literal["ours", "paper"]


def load_pair_model(model: PairModelName = "ours") -> PairHead:
    """Load the active pair model, or for "paper" the first paper's bundled network."""
    if model not in ("ours", "paper"):
        raise ArtsimError(f'model must be "ours" or "paper", got "{model}".')
    return cast(
        PairHead, load_bundled_model("siamese") if model == "paper" else load_active_model("pairs")
    )


def read_pairs(table_path: Path) -> list[tuple[str, str]]:
    """Read the columns a and b as paths relative to the table's directory. An empty cell is ""."""

    def resolve_cell(cell: str) -> str:
        if not (name := unquote_path(cell)):
            return ""
        path = table_path.parent / name
        return str(path if os.path.exists(path) else table_path.parent / name.replace("\\", "/"))

    rows = read_table(table_path, required=("a", "b"))
    return [(resolve_cell(row["a"]), resolve_cell(row["b"])) for row in rows]


def compare(a: PathLike, b: PathLike, *, model: PairModelName = "ours") -> Comparison:
    """Return the cosine similarity of two images' Siamese embeddings, with its interpretation."""
    return raise_if_unreadable(next(compare_all([(a, b)], model=model)))


def raise_if_unreadable(result: Comparison | Unreadable) -> Comparison:
    if isinstance(result, Unreadable):
        raise ImageError(f"{Path(result.file).name}: {result.error}")
    return result


def compare_all(
    pairs: Iterable[tuple[PathLike, PathLike]],
    *,
    model: PairModelName = "ours",
    progress: Progress = ignore_progress,
) -> Iterator[Comparison | Unreadable]:
    """Yield one result per pair, in order. Each image is encoded once, however often it occurs."""
    head = load_pair_model(model)
    path_pairs = [(os.fspath(a), os.fspath(b)) for a, b in pairs]
    remaining_uses = Counter(path for pair in path_pairs for path in pair)
    multipage_paths: set[str] = set()
    batches = map_with_prefetch(
        lambda paths: _embed_files(head, paths, multipage_paths),
        iter_batches(list(remaining_uses), get_batch_size()),
        get_prefetch_count(),
    )
    embeddings: dict[str, np.ndarray | Unreadable] = {}
    for done, (a, b) in enumerate(path_pairs, 1):
        while a not in embeddings or b not in embeddings:
            embeddings |= next(batches)
        first, second = embeddings[a], embeddings[b]
        for path in (a, b):
            remaining_uses[path] -= 1
            if not remaining_uses[path]:
                del embeddings[path]
        progress(done, len(path_pairs), "Comparing")
        if not (a and b):
            yield Unreadable(
                a or b, f"Pair {done:,} names no picture in column {'b' if a else 'a'}."
            )
        elif isinstance(first, Unreadable):
            yield first
        elif isinstance(second, Unreadable):
            yield second
        else:
            similarity, rotation = compute_similarity(first, second, head)
            description = describe_similarity(similarity, rotation, head)
            if multipage_paths & {a, b}:
                description += " Only the first page of a TIFF is compared."
            yield Comparison(
                a=a,
                b=b,
                similarity=similarity,
                turn=rotation,
                meaning=description,
                model=head.identity,
            )


@limit_blas_threads()
def _embed_files(
    head: Head, paths: list[str], multipage_paths: set[str]
) -> dict[str, np.ndarray | Unreadable]:
    """Adds each path that has several pages to `multipage_paths`."""
    results: dict[str, np.ndarray | Unreadable] = {}
    images = {}
    for path in paths:
        try:
            loaded = load_picture(path, PREVIEW_SIZE)
        except ImageError as error:
            results[path] = Unreadable(path, str(error))
        else:
            images[path] = loaded.image
            if loaded.page_count > 1:
                multipage_paths.add(path)
    if images:
        results |= zip(
            images,
            head.embed_rotations(encode_images(list(images.values()), head.fields)),
            strict=True,
        )
    return results
