"""The second paper's learned method: DINOv2's top blocks tuned on triplets, then an SVM."""

from artsim.baselines.dinov2.evaluate import evaluate_with_control
from artsim.baselines.dinov2.model import encode_backbone_config
from artsim.baselines.dinov2.settings import FinetuneSettings
from artsim.baselines.dinov2.svm import add_svm_weights
from artsim.datasets.protocol import sample_protocol
from artsim.datasets.records import DataSet
from artsim.encoders.checkpoint import Checkpoint
from artsim.style_retrieval.recognition import ProtocolModelInfo
from artsim.training.context import TrainingContext
from artsim.training.recipe import Recipe


def train_finetuned_model(
    context: TrainingContext, data: DataSet, settings: FinetuneSettings
) -> Checkpoint:
    protocol = settings.build_protocol_config(context.seed)
    sample = sample_protocol(data, protocol)

    from artsim.baselines.dinov2.triplet_training import fit_top_blocks

    weights = encode_backbone_config(settings.encoder, settings.blocks)
    weights |= fit_top_blocks(context, sample, settings)
    weights = add_svm_weights(weights, sample, settings.svm_c, context.progress)
    info = ProtocolModelInfo(protocol=protocol, iterations=settings.iterations)
    return Checkpoint("artist", "dinov2_svm", weights, info.to_json())


RECIPE = Recipe(
    title="Second paper: fine-tuned DINOv2",
    summary="Tunes DINOv2's top blocks to draw a painter's works and their imitations together, "
    "then fits an SVM. It needs those two classes and works by others. Without a GPU, lower the "
    "iterations.",
    settings=FinetuneSettings,
    train=train_finetuned_model,
    evaluate=evaluate_with_control,
)
