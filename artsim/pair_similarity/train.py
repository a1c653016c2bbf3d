"""The `pairs` recipe, which trains a `LayoutPairHead`."""

from dataclasses import replace

from pydantic import Field

from artsim.copy_detection.augmentations import REORIENTED, get_augmentation_counts
from artsim.copy_detection.layout_training import (
    build_real_pairs,
    build_synthetic_pairs,
    fit_layout_embedding,
)
from artsim.datasets.records import DataSet
from artsim.encoders.checkpoint import Checkpoint
from artsim.pair_similarity.evaluate import calibrate_pair_model, evaluate_pairs
from artsim.pair_similarity.model import LayoutPairHead
from artsim.pair_similarity.orientation import fit_orientation_classifier
from artsim.training.context import TrainingContext
from artsim.training.recipe import Recipe, RecipeSettings


class PairSettings(RecipeSettings):
    dimensions: int = Field(
        64, ge=2, le=512, description="Fewer widen the gap; more separate hard negatives."
    )
    shrinkage: float = Field(1.0, ge=0.001, description="Regularisation of the layout projection.")
    emphasis: float = Field(
        0.25, ge=0, le=2, description="Extra weight on the most discriminative dimensions."
    )
    copies: int = Field(
        2, ge=1, le=20, description="Number of randomly cropped copies of each real derivative."
    )
    synthetic: int = Field(
        2600, ge=0, description="Number of synthetic repaints; other augmentations in proportion."
    )


def train_pair_model(context: TrainingContext, data: DataSet, settings: PairSettings) -> Checkpoint:
    training = data.select_splits("train")
    augmentation_counts = get_augmentation_counts(settings.synthetic)
    pairs = build_real_pairs(training, settings.copies)
    pairs += build_synthetic_pairs(training.items, augmentation_counts, context.seed)
    weights = fit_layout_embedding(
        context,
        pairs,
        dimensions=settings.dimensions,
        shrinkage=settings.shrinkage,
        eigenvalue_exponent=settings.emphasis,
    )
    reoriented_pairs = build_synthetic_pairs(training.items, {REORIENTED: 800}, context.seed)
    embedding_head = LayoutPairHead(Checkpoint("pairs", "layout", weights))
    weights |= fit_orientation_classifier(context, embedding_head, reoriented_pairs)
    checkpoint = Checkpoint("pairs", "layout", weights)
    info = calibrate_pair_model(LayoutPairHead(checkpoint), data, context.progress)
    return replace(checkpoint, info=info.to_json())


RECIPE = Recipe(
    title="Ours for pairs",
    summary="Learns which components of an image's layout its derivatives preserve. "
    "It is solved in closed form, so it has no curves. Needs images; real pairs help.",
    settings=PairSettings,
    train=train_pair_model,
    evaluate=evaluate_pairs,
)
