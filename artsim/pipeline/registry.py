"""The model architectures, by the names that checkpoints store. No import here loads torch."""

from pathlib import Path

from artsim.ai_detection.active_model import load_active_detector
from artsim.ai_detection.model import DETECTOR_ARCHITECTURES
from artsim.artwork_detection.model import CanvasSegmenter
from artsim.baselines.dinov2.model import Dinov2EmbeddingHead, Dinov2SvmHead
from artsim.baselines.protocol.model import ProtocolHead
from artsim.baselines.siamese.model import SiameseHead
from artsim.copy_detection.model import CopyDetector
from artsim.encoders.checkpoint import Checkpoint, Role, save_checkpoint
from artsim.encoders.head import CLIP_EMBEDDING, DINO_EMBEDDING, Head, StoredFeature
from artsim.encoders.model_store import (
    get_active_model_directory,
    get_bundled_model_directory,
    get_user_model_directory,
    load_head,
)
from artsim.pair_similarity.model import LayoutPairHead
from artsim.style_retrieval.model import ArtistEmbeddingHead

ARCHITECTURES: dict[str, type[Head]] = {
    "artist": ArtistEmbeddingHead,
    "canvas": CanvasSegmenter,
    "dinov2": Dinov2EmbeddingHead,
    "dinov2_svm": Dinov2SvmHead,
    "layout": LayoutPairHead,
    **DETECTOR_ARCHITECTURES,
    "protocol": ProtocolHead,
    "siamese": SiameseHead,
    "source": CopyDetector,
}
ROLES_WITH_STORED_FEATURES: tuple[Role, ...] = ("artist", "source")


def build_model(checkpoint: Checkpoint) -> Head:
    return ARCHITECTURES[checkpoint.architecture](checkpoint)


def load_model(directory: Path) -> Head:
    return load_head(directory, ARCHITECTURES)


def load_active_model(role: Role) -> Head:
    if role == "origin":
        return load_active_detector()
    return load_model(get_active_model_directory(role))


def load_bundled_model(recipe_name: str) -> Head:
    return load_model(get_bundled_model_directory(recipe_name))


def activate_model(directory: Path) -> Role:
    """Make a checkpoint the active one for its role. It is copied, so its run may be deleted."""
    checkpoint = load_model(directory).checkpoint
    save_checkpoint(checkpoint, get_user_model_directory(checkpoint.role))
    return checkpoint.role


def list_active_features() -> list[StoredFeature]:
    """Return every feature that a collection stores for a work under the active models."""
    heads = [load_active_model(role) for role in ROLES_WITH_STORED_FEATURES]
    learned = [feature for head in heads for feature in head.list_stored_features()]
    return [CLIP_EMBEDDING, DINO_EMBEDDING, *learned]
