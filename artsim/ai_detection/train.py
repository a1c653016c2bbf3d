"""The training recipe of the origin detector."""

from pydantic import Field

from artsim.ai_detection.evaluate import evaluate_origin
from artsim.ai_detection.fitting import fit_detector
from artsim.ai_detection.training_set import select_training_set
from artsim.datasets.records import DataSet
from artsim.encoders.checkpoint import Checkpoint
from artsim.training.context import TrainingContext
from artsim.training.recipe import Recipe, RecipeSettings


class OriginSettings(RecipeSettings):
    accused: float = Field(
        0.01,
        ge=0,
        le=0.5,
        description="Share of unseen sources' paintings found AI, in each medium",
    )
    cleared: float = Field(
        0.87, ge=0.1, le=1, description="Share of them found to have no signs of AI"
    )
    ridge: float = Field(
        0.3, ge=0.01, description="Larger values fit the training pictures less closely"
    )
    pictures: int = Field(
        2300, ge=5, description="Pictures a class, at most; memory grows as its square"
    )
    pairs: bool = Field(
        True, description="Also learn from the pairs to judge a picture against its source"
    )
    augmented_count: int = Field(
        1200, ge=0, description="Pictures a class that are also seen resaved or photographed"
    )
    siglip: bool = Field(
        True, description="Add SigLIP 2: more accurate, and shows regions, but slower"
    )
    include_val: bool = Field(False, description="Train on the validation split too")


def train_origin_detector(
    context: TrainingContext, data: DataSet, settings: OriginSettings
) -> Checkpoint:
    splits = ["train", "val"] if settings.include_val else ["train"]
    training = select_training_set(
        context,
        data.select_splits(*splits),
        settings.pictures,
        settings.augmented_count,
        settings.pairs,
    )
    return fit_detector(
        context,
        training,
        "origin_siglip" if settings.siglip else "origin",
        ridge=settings.ridge,
        false_positive_rate=settings.accused,
        true_negative_rate=settings.cleared,
        training_splits=splits,
    )


RECIPE = Recipe(
    title="Ours: AI origin",
    summary="Tells generated pictures from paintings by the encoders' middle layers, and sets its "
    "thresholds on sources that it has not seen. It needs both classes, best from many sources.",
    settings=OriginSettings,
    train=train_origin_detector,
    evaluate=evaluate_origin,
)
