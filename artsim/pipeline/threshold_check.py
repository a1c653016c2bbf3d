"""Check the origin detector on a collection of human art, and tighten its threshold to fit."""

import math
from dataclasses import dataclass

from artsim.ai_detection.active_model import (
    load_active_detector,
    load_unchecked_detector,
    save_threshold_check,
)
from artsim.ai_detection.error_rates import format_threshold_check
from artsim.ai_detection.inference import predict_canvas_origins
from artsim.ai_detection.model import OriginPrediction
from artsim.ai_detection.model_info import ThresholdCheck
from artsim.artwork_detection.model import load_active_segmenter
from artsim.collection.starter import open_collection
from artsim.datasets.splits import shuffle_names
from artsim.encoders.encode import encode_images, get_batch_size
from artsim.runtime.concurrency import iter_batches, map_with_prefetch
from artsim.runtime.errors import ArtsimError
from artsim.runtime.progress import Progress, ignore_progress

MAX_CHECKED_WORKS = 2000  # a larger collection is sampled
# Above the highest false positive, since another copy of the same work scores a little differently.
_LOGIT_MARGIN = 0.5


@dataclass(frozen=True)
class ThresholdCheckReport:
    work_count: int
    positive_ids: tuple[int, ...]  # the works found `ai` before the check, by descending logit
    is_tightened: bool  # by this check
    model: str  # the detector's identity after it
    message: str


def check_origin_threshold(
    collection: str, progress: Progress = ignore_progress
) -> ThresholdCheckReport:
    """Raise the `ai` threshold above every work of `collection`, which must all be human art.

    It is never lowered. `restore_model("origin")` discards every check.
    """
    store = open_collection(collection, progress)
    ids = list(map(int, shuffle_names(set(map(str, store.list_ids())), 0)[:MAX_CHECKED_WORKS]))
    if not ids:
        raise ArtsimError(f"The collection {store.name} has no works to check the detector on.")
    model_identity = load_unchecked_detector().identity
    detector, segmenter = load_active_detector(), load_active_segmenter()

    def predict_batch(batch: list[int]) -> list[OriginPrediction]:
        images = list(map(store.load_preview_image, batch))
        return predict_canvas_origins(detector, segmenter, images, encode_images(images))

    predictions: list[OriginPrediction] = []
    for batch in map_with_prefetch(predict_batch, iter_batches(ids, get_batch_size()), 2):
        predictions += batch
        progress(len(predictions), len(ids), "Checking the AI detector")
    logits = {id: p.logit for id, p in zip(ids, predictions, strict=True) if p.finding == "ai"}
    previous_check = detector.info.threshold_check
    threshold = previous_check.threshold if previous_check else None
    if logits:
        threshold = math.ceil(100 * (max(logits.values()) + _LOGIT_MARGIN)) / 100
    check = ThresholdCheck(
        model=model_identity,
        collection=store.name,
        work_count=len(ids),
        positive_count=len(logits),
        threshold=threshold,
    )
    save_threshold_check(check)
    return ThresholdCheckReport(
        work_count=len(ids),
        positive_ids=tuple(sorted(logits, key=logits.__getitem__, reverse=True)),
        is_tightened=bool(logits),
        model=load_active_detector().identity,
        message=format_threshold_check(check),
    )
