"""The stages of an examination. Each maps a batch of images to one typed result per image.

All three findings read the features of one encoding pass. An image is decoded a second time only
if its canvas is a small part of a large file.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from artsim.ai_detection.inference import OriginFinding, find_origins, revise_with_reference
from artsim.artwork_detection.inference import Canvas, find_canvases
from artsim.copy_detection.inference import find_source
from artsim.copy_detection.results import Source
from artsim.encoders.encode import encode_images
from artsim.encoders.registry import Features, select_rows
from artsim.images.loader import WORKING_SIZE, load_picture
from artsim.images.transforms import Crop, crop_image
from artsim.pipeline.context import ExaminationContext
from artsim.pipeline.results import Examination
from artsim.pipeline.summary import format_caveat, format_summary
from artsim.runtime.blas import limit_blas_threads
from artsim.runtime.files import PathLike
from artsim.style_retrieval.inference import NeighborRows, compute_similarities, find_neighbors
from artsim.style_retrieval.style_scoring import StyleFinding, score_style

_MAX_DECODE_SIZE = 8192  # pixels; enough for a canvas that spans a twentieth of a photograph


@dataclass(frozen=True)
class DecodedImage:
    path: str
    sha256: str
    image: Image.Image  # upright, in sRGB, and cropped
    file_size: tuple[int, int]  # in pixels
    page_count: int


@dataclass(frozen=True)
class EncodedBatch:
    items: Sequence[DecodedImage]
    features: Features  # one row per item, as in the arrays below
    artist_embeddings: np.ndarray
    ranking_vectors: np.ndarray  # of `ExaminationContext.ranking_feature`


@dataclass(frozen=True)
class StyleResult:
    finding: StyleFinding | None
    neighbors: NeighborRows


@limit_blas_threads()
def run_stages(context: ExaminationContext, paths: Sequence[PathLike]) -> list[Examination]:
    """Examine one batch. Raises `ImageError` if any of `paths` is unreadable."""
    batch = encode_batch(context, decode_batch(paths, context.crop))
    sources = detect_copies(context, batch)
    origins = detect_origins(context, batch, detect_canvases(context, batch), sources)
    styles = retrieve_styles(context, batch, sources)
    return [
        summarize_findings(context, *findings)
        for findings in zip(batch.items, sources, origins, styles, strict=True)
    ]


def decode_batch(paths: Sequence[PathLike], crop: Crop | None) -> list[DecodedImage]:
    items = []
    for path in paths:
        loaded = load_picture(path)
        image = crop_image(loaded.image, crop) if crop else loaded.image
        items.append(
            DecodedImage(os.fspath(path), loaded.sha256, image, loaded.size, loaded.page_count)
        )
    return items


def encode_batch(context: ExaminationContext, items: Sequence[DecodedImage]) -> EncodedBatch:
    features = encode_images([item.image for item in items])
    embeddings = context.artist_head.embed(features)
    is_plain = context.ranking == "plain"
    ranking_vectors = context.ranking_feature.compute(features) if is_plain else embeddings
    return EncodedBatch(items, features, embeddings, ranking_vectors)


def detect_copies(context: ExaminationContext, batch: EncodedBatch) -> list[Source | None]:
    return [
        find_source(
            context.collection,
            item.image,
            select_rows(batch.features, [index]),
            context.copy_detector,
            partial(compute_similarities, context.collection, context.ranking_feature, vector),
        )
        for index, (item, vector) in enumerate(zip(batch.items, batch.ranking_vectors, strict=True))
    ]


def detect_canvases(context: ExaminationContext, batch: EncodedBatch) -> list[Canvas]:
    def load_enlarged(index: int, factor: float) -> Image.Image:
        item = batch.items[index]
        if max(item.file_size) <= WORKING_SIZE:
            return item.image
        image = load_picture(item.path, min(round(factor * WORKING_SIZE), _MAX_DECODE_SIZE)).image
        return crop_image(image, context.crop) if context.crop else image

    images = [item.image for item in batch.items]
    return find_canvases(context.segmenter, images, batch.features, load_enlarged)


def detect_origins(
    context: ExaminationContext,
    batch: EncodedBatch,
    canvases: Sequence[Canvas],
    sources: Sequence[Source | None],
) -> list[OriginFinding]:
    detector, paths = context.origin_detector, [Path(item.path) for item in batch.items]
    origins = find_origins(detector, canvases, batch.features, paths)
    for index, (item, source) in enumerate(zip(batch.items, sources, strict=True)):
        if source:
            reference = context.collection.load_preview_image(source.id)
            origins[index] = revise_with_reference(
                detector, origins[index], item.image, reference, source.match
            )
    return origins


def retrieve_styles(
    context: ExaminationContext, batch: EncodedBatch, sources: Sequence[Source | None]
) -> list[StyleResult]:
    rows = zip(batch.artist_embeddings, batch.ranking_vectors, sources, strict=True)
    return [
        StyleResult(
            score_style(context.collection, context.artist_head, context.artist, embedding),
            find_neighbors(
                context.collection,
                context.ranking_feature,
                query,
                context.artist_ids,
                context.top_k,
                source.id if source and context.ranking == "ours" else None,
            ),
        )
        for embedding, query, source in rows
    ]


def summarize_findings(
    context: ExaminationContext,
    item: DecodedImage,
    source: Source | None,
    origin: OriginFinding,
    style: StyleResult,
) -> Examination:
    return Examination(
        file=item.path,
        sha256=item.sha256,
        crop=context.crop,
        collection=context.collection.name,
        searched=context.work_count,
        artist=context.artist,
        artist_works=len(context.artist_ids),
        summary=format_summary(source, origin, style.finding, context.work_count),
        caveat=format_caveat(context.artist, len(context.artist_ids), item.page_count),
        source=source,
        origin=origin,
        manner=style.finding,
        neighbours=style.neighbors.overall,
        artist_neighbours=style.neighbors.artist,
        other_neighbours=style.neighbors.others,
        models=context.model_identities,
        cached_image=item.image,
    )
