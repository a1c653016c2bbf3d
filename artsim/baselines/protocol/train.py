"""Train our artist embedding and classifier on the second paper's training sample only."""

import numpy as np
from pydantic import Field

from artsim.ai_detection.cross_validation import assign_group_folds, compute_out_of_fold_scores
from artsim.ai_detection.kernel_ridge import QuadraticKernelRidge, compute_balanced_weights
from artsim.collection.artists import DEFAULT_ARTIST
from artsim.datasets.protocol import (
    ARTIST,
    IMITATION,
    OTHER,
    ProtocolConfig,
    get_class_labels,
    sample_protocol,
)
from artsim.datasets.records import DataSet, build_samples
from artsim.encoders.checkpoint import Checkpoint
from artsim.encoders.intermediates import compute_quadratic_score
from artsim.style_retrieval.fitting import fit_artist_projection
from artsim.style_retrieval.protocol_evaluation import evaluate_protocol
from artsim.style_retrieval.recognition import ProtocolModelInfo
from artsim.training.context import TrainingContext
from artsim.training.intermediates import (
    VIEW_COUNT,
    build_augmented_samples,
    encode_samples,
    fit_basis,
)
from artsim.training.recipe import Recipe, RecipeSettings


class ProtocolSettings(RecipeSettings):
    artist: str = Field(DEFAULT_ARTIST, description="The painter who is imitated")
    train_pictures: int = Field(
        300, ge=2, le=2000, description="Training pictures a class, at most"
    )
    held_out_pictures: int = Field(100, ge=1, description="The same for validation and for test")
    shrinkage: float = Field(0.5, ge=0.01, description="Larger values trust rare directions less")
    emphasis: float = Field(
        0.5, ge=0, le=1, description="Weight of the painter against the subject"
    )
    chances: float = Field(0.5, ge=0, le=10, description="Weight of the chances of the two sides")
    accused: float = Field(
        0.01, ge=0, le=0.5, description="Share of authentic pictures called plagiarized"
    )
    ridge: float = Field(0.2, ge=0.01, description="Larger values fit the classifier less closely")


def train_protocol_model(
    context: TrainingContext, data: DataSet, settings: ProtocolSettings
) -> Checkpoint:
    protocol = ProtocolConfig(
        settings.artist, settings.train_pictures, settings.held_out_pictures, context.seed
    )
    sample = sample_protocol(data, protocol)
    training, validation = sample.select_splits("train"), sample.select_splits("val")
    basis = fit_basis(context, training.items)
    layers = encode_samples(context, build_augmented_samples(training.items), basis).layers
    classes = np.tile(get_class_labels(training), VIEW_COUNT)
    retrieval = fit_artist_projection(
        layers,
        np.where(classes == OTHER, OTHER, ARTIST),
        shrinkage=settings.shrinkage,
        eigenvalue_power=settings.emphasis,
        probability_weight=settings.chances,
    )
    classifier = _fit_classifier(context, training, validation, layers, basis, settings)
    info = ProtocolModelInfo(protocol=protocol).to_json()
    return Checkpoint("artist", "protocol", basis | retrieval | classifier, info)


def _fit_classifier(
    context: TrainingContext,
    training: DataSet,
    validation: DataSet,
    layers: np.ndarray,
    basis: dict[str, np.ndarray],
    settings: ProtocolSettings,
) -> dict[str, np.ndarray]:
    """Set the threshold on authentic images only: unseen generators score lower than seen ones."""
    is_imitation = get_class_labels(training) == IMITATION
    domains = np.array([item.source for item in training.items])
    regressor = QuadraticKernelRidge(
        layers[: len(is_imitation)],
        is_imitation,
        compute_balanced_weights(is_imitation, domains),
        ridge=settings.ridge,
        prior=0.5,
        progress=context.progress,
    )
    folds = assign_group_folds(training.items)
    out_of_fold_scores = compute_out_of_fold_scores(
        regressor, training.items, folds, sorted(set(folds)), context.progress
    )
    authentic = validation.filter_items(lambda item: item.genre != IMITATION).items
    validation_scores = compute_quadratic_score(
        encode_samples(context, build_samples(authentic), basis).layers,
        regressor.export_weights(1, 0),
    )
    threshold = np.quantile(
        np.concatenate([out_of_fold_scores[~is_imitation], validation_scores]), 1 - settings.accused
    )
    return regressor.export_weights(1, -float(threshold))


RECIPE = Recipe(
    title="Ours: the second paper's protocol",
    summary="Trains our artist model and our middle-layer classifier on the paper's 300 pictures a "
    "class alone. It needs a painter's works, imitations of them, and works by others.",
    settings=ProtocolSettings,
    train=train_protocol_model,
    evaluate=evaluate_protocol,
)
