"""The second paper's baseline: frozen DINOv2, and a threshold on its cosine."""

from artsim.baselines.dinov2.evaluate import evaluate_with_control
from artsim.baselines.dinov2.model import encode_backbone_config
from artsim.baselines.dinov2.settings import DEFAULT_TOP_BLOCK_COUNT, BaselineSettings
from artsim.datasets.records import DataSet
from artsim.encoders.checkpoint import Checkpoint
from artsim.style_retrieval.recognition import ProtocolModelInfo
from artsim.training.context import TrainingContext
from artsim.training.recipe import Recipe


def train_baseline(
    context: TrainingContext, data: DataSet, settings: BaselineSettings
) -> Checkpoint:
    """There are no weights to fit: each evaluation selects the threshold on validation."""
    protocol = settings.build_protocol_config(context.seed)
    info = ProtocolModelInfo(protocol=protocol, by_threshold=True)
    weights = encode_backbone_config(settings.encoder, DEFAULT_TOP_BLOCK_COUNT)
    return Checkpoint("artist", "dinov2", weights, info.to_json())


RECIPE = Recipe(
    title="Second paper: frozen DINOv2",
    summary="Ranks by DINOv2 cosine, and calls a picture plagiarized when no authentic one is near "
    "enough. It needs a painter's works, imitations of them, and works by others.",
    settings=BaselineSettings,
    train=train_baseline,
    evaluate=evaluate_with_control,
)
