"""The training recipe of the artist model, which gives the neighbors and the style finding."""

from functools import partial

import numpy as np
from pydantic import Field

from artsim.datasets.records import DataSet
from artsim.encoders.checkpoint import Checkpoint
from artsim.runtime.errors import ArtsimError
from artsim.style_retrieval.cross_validation import cross_validate_artists
from artsim.style_retrieval.evaluate import evaluate_artist
from artsim.style_retrieval.fitting import (
    assign_artist_labels,
    compute_reference_styles,
    fit_artist_projection,
    select_reference_works,
)
from artsim.style_retrieval.model import ArtistModelInfo
from artsim.training.context import TrainingContext
from artsim.training.intermediates import (
    VIEW_COUNT,
    build_augmented_samples,
    encode_samples,
    fit_basis,
)
from artsim.training.recipe import Recipe, RecipeSettings


class ArtistSettings(RecipeSettings):
    min_pictures: int = Field(5, ge=1, description="Painters with fewer pictures share one class")
    shrinkage: float = Field(0.5, ge=0.01, description="Larger values trust rare directions less")
    emphasis: float = Field(
        0.15, ge=0, le=1, description="Weight of the painter against the subject"
    )
    chances: float = Field(
        0.5, ge=0, le=10, description="Weight of the chances of the painters in the data"
    )
    include_val: bool = Field(False, description="Train on the validation split too")


def train_artist_model(
    context: TrainingContext, data: DataSet, settings: ArtistSettings
) -> Checkpoint:
    splits = ("train", "val") if settings.include_val else ("train",)
    items = [item for item in data.select_splits(*splits).items if item.role != "pair_only"]
    if not any(item.role == "painting" and item.artist for item in items):
        raise ArtsimError(
            f"No training painting in {data.name} has an artist. Name a directory after each "
            'artist, or add the column "artist".'
        )
    references, training_mask = select_reference_works(items)
    labels = np.where(training_mask, assign_artist_labels(items, settings.min_pictures), "")
    basis = fit_basis(context, items)
    encoded = encode_samples(context, build_augmented_samples(items), basis)
    fit_projection = partial(
        fit_artist_projection,
        encoded.layers,
        shrinkage=settings.shrinkage,
        eigenvalue_power=settings.emphasis,
        probability_weight=settings.chances,
    )
    context.progress(0, 0, "Fitting the artist model")
    weights = fit_projection(np.tile(labels, VIEW_COUNT))
    weights["painters"] = compute_reference_styles(references, encoded.layers, weights)
    info = ArtistModelInfo(
        training_splits=splits,
        unseen_artist_metrics=cross_validate_artists(
            items, encoded, labels, references, fit_projection, context.progress
        ),
        reference_counts={key: len(indices) for key, indices in references.items()},
    )
    return Checkpoint("artist", "artist", basis | weights, info.to_json())


RECIPE = Recipe(
    title="Ours: artists",
    summary="Learns what sets painters apart in the encoders' middle layers, and puts imitations "
    "beside the painter they imitate. It needs works by several named painters.",
    settings=ArtistSettings,
    train=train_artist_model,
    evaluate=evaluate_artist,
)
