"""The linear SVM that the fine-tuned model and its frozen control share."""

from artsim.baselines.dinov2.model import Dinov2EmbeddingHead
from artsim.datasets.protocol import IMITATION, get_class_labels
from artsim.datasets.records import DataSet, build_samples
from artsim.encoders.checkpoint import Checkpoint, Tensors
from artsim.runtime.progress import Progress
from artsim.style_retrieval.recognition import fit_svm


def add_svm_weights(weights: Tensors, sample: DataSet, c: float, progress: Progress) -> Tensors:
    """Return the backbone's `weights` plus an SVM fitted on the training split of `sample`."""
    head = Dinov2EmbeddingHead(Checkpoint("artist", "dinov2", weights))
    training = sample.select_splits("train")
    embeddings = head.embed_samples(build_samples(training.items), progress)
    weight, bias = fit_svm(embeddings, get_class_labels(training) == IMITATION, c)
    return weights | {"svm.weight": weight, "svm.bias": bias}
