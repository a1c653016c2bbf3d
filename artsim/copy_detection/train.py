"""The `source` recipe, which trains a `CopyDetector`."""

from pydantic import Field

from artsim.copy_detection.augmentations import REORIENTED, get_augmentation_counts
from artsim.copy_detection.evaluate import evaluate_copy_detector
from artsim.copy_detection.layout_training import (
    build_real_pairs,
    build_synthetic_pairs,
    fit_layout_embedding,
)
from artsim.copy_detection.match_classifier import fit_match_classifiers
from artsim.copy_detection.model import BaseCopyDetector, CopyDetector, QueryClassifierInfo
from artsim.copy_detection.trials import build_labeled_queries, run_trials, select_reference_works
from artsim.datasets.records import DataSet
from artsim.encoders.checkpoint import Checkpoint
from artsim.encoders.model_store import get_bundled_model_directory, load_head
from artsim.training.context import TrainingContext
from artsim.training.recipe import Recipe, RecipeSettings


class SourceSettings(RecipeSettings):
    dimensions: int = Field(192, ge=96, le=512, description="Size of the retrieval descriptor.")
    shrinkage: float = Field(1.5, ge=0.001, description="Regularisation of the layout projection.")
    synthetic: int = Field(
        2600, ge=0, description="Number of synthetic repaints; other augmentations in proportion."
    )
    trials: int = Field(
        400, ge=4, description="Number of paintings per split to use as negative queries."
    )
    false_rate: float = Field(
        0.01, ge=0, le=0.5, description="Target false positive rate on queries with no source."
    )
    decay: float = Field(2e-4, ge=0, description="Weight decay of the match classifiers.")


def train_copy_detector(
    context: TrainingContext, data: DataSet, settings: SourceSettings
) -> Checkpoint:
    training = data.select_splits("train")
    augmentation_counts = get_augmentation_counts(settings.synthetic)
    del augmentation_counts[REORIENTED]  # the search rotates and flips the query instead
    pairs = build_real_pairs(training, copy_count=2)
    pairs += build_synthetic_pairs(training.items, augmentation_counts, context.seed)
    weights = fit_layout_embedding(
        context,
        pairs,
        dimensions=settings.dimensions,
        shrinkage=settings.shrinkage,
        match_details_to_windows=True,
    )
    # The query classifier is not trained: copy it from the bundled model.
    bundled = load_head(get_bundled_model_directory("source"), {"source": CopyDetector})
    info = QueryClassifierInfo(query_thresholds=bundled.info.query_thresholds)
    auxiliary = {"query_classifier": bundled.checkpoint.auxiliary["query_classifier"]}
    model = BaseCopyDetector(Checkpoint("source", "source", weights, info.to_json(), auxiliary))
    works = select_reference_works(data, "val")
    queries = build_labeled_queries(training, works, settings.trials)
    queries += build_labeled_queries(data.select_splits("val"), works, settings.trials)
    trials = list(run_trials(model, works, queries, context.progress))
    return fit_match_classifiers(model, trials, settings.false_rate, settings.decay, context.seed)


RECIPE = Recipe(
    title="Ours for sources",
    summary="Learns the retrieval descriptor and the match classifiers that identify an image's "
    "source, from real and synthetic derivatives. It is fitted in one step, so it has no curves. "
    "Needs paintings.",
    settings=SourceSettings,
    train=train_copy_detector,
    evaluate=evaluate_copy_detector,
)
