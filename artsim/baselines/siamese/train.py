"""The first paper: a transformer head on frozen CLIP, trained on triplets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from artsim.baselines.siamese.evaluate import (
    compute_split_rows,
    evaluate_siamese_model,
    has_captions,
    load_clip_inputs,
)
from artsim.baselines.siamese.model import SiameseHead, SiameseModelInfo
from artsim.baselines.siamese.settings import SiameseSettings
from artsim.datasets.records import SPLITS, DataSet, Item
from artsim.datasets.splits import PAPER_SPLITS, split_data
from artsim.datasets.triplets import Triplets, add_class_pairs
from artsim.encoders.checkpoint import Checkpoint
from artsim.metrics.results import Cell
from artsim.pair_similarity.evaluate import calibrate_pair_model
from artsim.runtime.errors import ArtsimError
from artsim.training.context import TrainingContext, compute_sharded
from artsim.training.recipe import Recipe


def train_siamese_model(
    context: TrainingContext, data: DataSet, settings: SiameseSettings
) -> Checkpoint:
    head = _fit_head(context, data, settings, "training")
    info = calibrate_pair_model(head, data, context.progress).to_json()
    if settings.both_splits:
        rows: list[dict[str, Cell]] = []
        for split in PAPER_SPLITS:
            resplit, stage = (
                split_data(data, split, context.seed),
                f"split {split.replace('/', '-')}",
            )
            try:
                *_, test = (Triplets(add_class_pairs(resplit), name) for name in SPLITS)
            except ArtsimError:  # skip only this row, and keep the trained head
                rows.append({"Split": f"{split}: too few pairs"})
                continue
            split_head = head if resplit == data else _fit_head(context, resplit, settings, stage)
            rows += compute_split_rows(split_head, test, split, context.progress)
        info = SiameseModelInfo.model_validate({**info, "splits": rows}).to_json()
    return replace(head.checkpoint, info=info)


def _fit_head(
    context: TrainingContext, data: DataSet, settings: SiameseSettings, stage: str
) -> SiameseHead:
    data = add_class_pairs(data)
    training, validation = Triplets(data, "train"), Triplets(data, "val")
    include_captions = settings.captions and has_captions(data)

    def load_inputs(items: Sequence[Item]) -> list[np.ndarray]:
        return compute_sharded(
            lambda shard: load_clip_inputs(shard, include_captions, context.progress), items
        )

    from artsim.baselines.siamese.network import fit_network

    weights = fit_network(context, training, validation, load_inputs, settings, stage)
    return SiameseHead(Checkpoint("pairs", "siamese", weights))


RECIPE = Recipe(
    title="First paper: Siamese network",
    summary="A transformer head on frozen CLIP learns to score an original and its derivative "
    "above an unrelated painting. It needs pairs, or else pairs up the pictures of each class.",
    settings=SiameseSettings,
    train=train_siamese_model,
    evaluate=evaluate_siamese_model,
)
