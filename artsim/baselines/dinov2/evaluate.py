"""The second paper's tables, with a control that separates the SVM's gain from fine-tuning's."""

from artsim.baselines.dinov2.model import Dinov2EmbeddingHead, Dinov2SvmHead, encode_backbone_config
from artsim.baselines.dinov2.settings import FinetuneSettings
from artsim.baselines.dinov2.svm import add_svm_weights
from artsim.datasets.protocol import sample_protocol
from artsim.datasets.records import DataSet
from artsim.encoders.checkpoint import Checkpoint
from artsim.encoders.head import Head
from artsim.metrics.results import Results
from artsim.runtime.progress import Progress, ignore_progress
from artsim.style_retrieval.protocol_evaluation import evaluate_protocol, get_protocol_config

CONTROL_NAME = "Frozen DINOv2 + SVM (control)"


def evaluate_with_control(
    head: Head, data: DataSet, split_name: str, progress: Progress = ignore_progress
) -> Results:
    """The control has the backbone and `svm_c` of `head`; `baseline` uses the default `svm_c`."""
    assert isinstance(head, Dinov2EmbeddingHead)
    stored_settings = head.info.trained.settings if head.info.trained else {}
    svm_c = FinetuneSettings.model_validate(stored_settings).svm_c
    # The same top block count as `head`, so that the cached hidden states are reused.
    backbone = encode_backbone_config(head.encoder, head.top_block_count)
    sample = sample_protocol(data, get_protocol_config(head))
    weights = add_svm_weights(backbone, sample, svm_c, progress)
    control = Dinov2SvmHead(Checkpoint("artist", "dinov2_svm", weights))
    return evaluate_protocol(head, data, split_name, progress, controls={CONTROL_NAME: control})
