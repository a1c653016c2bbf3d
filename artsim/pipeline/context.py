"""The collection, models and options that all images of one examination request share."""

from dataclasses import dataclass
from typing import Literal, get_args

from artsim.ai_detection.active_model import load_active_detector
from artsim.ai_detection.model import OriginDetector
from artsim.artwork_detection.model import CanvasSegmenter, load_active_segmenter
from artsim.collection.store import Collection
from artsim.copy_detection.model import CopyDetector, load_active_copy_detector
from artsim.encoders.head import DINO_EMBEDDING, Head, StoredFeature
from artsim.encoders.registry import ENCODERS
from artsim.images.transforms import Crop
from artsim.pipeline.indexing import open_indexed_collection
from artsim.pipeline.registry import load_active_model
from artsim.runtime.errors import ArtsimError
from artsim.runtime.progress import Progress

MAX_TOP_K = 100

Ranking = Literal["ours", "plain"]


@dataclass(frozen=True, kw_only=True)
class ExaminationContext:
    collection: Collection
    work_count: int
    artist: str
    artist_ids: list[int]
    top_k: int
    crop: Crop | None
    ranking: Ranking
    copy_detector: CopyDetector
    origin_detector: OriginDetector
    segmenter: CanvasSegmenter
    artist_head: Head

    @property
    def ranking_feature(self) -> StoredFeature:
        return self.artist_head.feature if self.ranking == "ours" else DINO_EMBEDDING

    @property
    def model_identities(self) -> dict[str, str]:
        return {
            "encoders": ", ".join(encoder.model_id for encoder in ENCODERS.values()),
            "neighbours": self.ranking_feature.label,
            "source": self.copy_detector.identity,
            "artist": self.artist_head.identity,
            "origin": self.origin_detector.identity,
            "canvas": self.segmenter.identity,
        }


def create_context(
    collection_name: str | None,
    artist: str,
    top_k: int,
    crop: Crop | None,
    ranking: Ranking,
    progress: Progress,
) -> ExaminationContext:
    """Validate the options, load the active models, and index the collection for them."""
    if not 1 <= top_k <= MAX_TOP_K:
        raise ArtsimError(
            f"The number of neighbours (top_k) must be from 1 to {MAX_TOP_K}, got {top_k}."
        )
    if ranking not in get_args(Ranking):
        raise ArtsimError(f'neighbours must be "ours" or "plain", got "{ranking}".')
    collection = open_indexed_collection(collection_name, progress)
    return ExaminationContext(
        collection=collection,
        work_count=len(collection),
        artist=artist,
        artist_ids=collection.list_ids(artist),
        top_k=top_k,
        crop=crop,
        ranking=ranking,
        copy_detector=load_active_copy_detector(),
        origin_detector=load_active_detector(),
        segmenter=load_active_segmenter(),
        artist_head=load_active_model("artist"),
    )
