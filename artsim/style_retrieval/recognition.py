"""Classify images as authentic or plagiarized, with each of the second paper's methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from artsim.datasets.protocol import IMITATION, ProtocolConfig, get_class_labels, get_split_labels
from artsim.datasets.records import DataSet, Item, build_samples
from artsim.encoders.cache import get_cached_features
from artsim.encoders.head import Head, StoredFeature
from artsim.encoders.registry import Features
from artsim.metrics.statistics import find_best_threshold
from artsim.runtime.progress import Progress
from artsim.style_retrieval.model import ArtistModelInfo
from artsim.training.embeddings import embed_items

SVM_CLASSIFIER_NAME = "Linear SVM"


class ProtocolModelInfo(ArtistModelInfo):
    """The `info` of a model that was trained on the second paper's sample."""

    protocol: ProtocolConfig = ProtocolConfig()
    by_threshold: bool = False  # classify by a cosine threshold instead of an SVM
    iterations: int = 0  # fine-tuning steps


@runtime_checkable
class PlagiarismClassifier(Protocol):
    """A head that stores a trained classifier."""

    classifier_name: str  # the "Decided by" cell of the recognition table

    def predict_plagiarism(self, features: Features, embeddings: np.ndarray) -> np.ndarray:
        """Return one score per image; a positive score means plagiarized."""


@dataclass(frozen=True)
class ProtocolPredictions:
    """One method's output for some queries. The database is the sample's training split."""

    similarity: np.ndarray  # (queries, database)
    plagiarism_scores: np.ndarray  # a positive score means plagiarized
    classifier_name: str


def get_protocol_info(head: Head) -> ProtocolModelInfo:
    """A head of another recipe gets the defaults, which are the paper's."""
    return head.info if isinstance(head.info, ProtocolModelInfo) else ProtocolModelInfo()


def predict_protocol(
    model: Head | StoredFeature, sample: DataSet, queries: Sequence[Item], progress: Progress
) -> ProtocolPredictions:
    """A raw encoder uses the paper's threshold. A head uses its own classifier, or else an SVM."""
    labeled = sample.select_splits("train", "val")
    all_embeddings = embed_items(model, [*labeled.items, *queries], progress)
    embeddings, query_embeddings = np.split(all_embeddings, [len(labeled.items)])
    is_train = get_split_labels(labeled) == "train"
    is_imitation = get_class_labels(labeled) == IMITATION
    if isinstance(model, PlagiarismClassifier):
        fields = [field for field in model.fields if field != "pixels"]
        features = get_cached_features(build_samples(queries), fields, progress) if fields else {}
        scores, name = model.predict_plagiarism(features, query_embeddings), model.classifier_name
    elif isinstance(model, Head) and not get_protocol_info(model).by_threshold:
        weight, bias = fit_svm(embeddings[is_train], is_imitation[is_train])
        scores, name = query_embeddings @ weight + bias, SVM_CLASSIFIER_NAME
    else:
        authentic = embeddings[is_train & ~is_imitation]
        cosines, labels = (embeddings[~is_train] @ authentic.T).max(1), is_imitation[~is_train]
        threshold = find_best_threshold(cosines[~labels], cosines[labels], balanced=False)
        scores = threshold - (query_embeddings @ authentic.T).max(1)
        name = f"Cosine below {threshold:.3f}"
    return ProtocolPredictions(query_embeddings @ embeddings[is_train].T, scores, name)


def fit_svm(embeddings: np.ndarray, labels: np.ndarray, c: float = 1) -> tuple[np.ndarray, ...]:
    """Return the weight and the bias.

    The class weights are balanced, because the protocol has two authentic images per plagiarized
    one. The paper mentions no class weights.
    """
    from sklearn.svm import LinearSVC

    svm = LinearSVC(C=c, class_weight="balanced", random_state=0).fit(embeddings, labels)
    return svm.coef_[0], svm.intercept_
