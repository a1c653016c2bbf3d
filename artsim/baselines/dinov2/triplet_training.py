"""The second paper's triplets and loss, on the cached output of DINOv2's frozen blocks."""

import math

import numpy as np
import torch
from torch import Tensor

from artsim.baselines.dinov2.network import TopBlocks, get_cached_hidden_states
from artsim.baselines.dinov2.settings import FinetuneSettings
from artsim.datasets.protocol import ARTIST, OTHER, get_class_labels
from artsim.datasets.records import DataSet, build_samples
from artsim.encoders.precision import enable_autocast, get_torch_device
from artsim.training.context import TrainingContext, compute_sharded
from artsim.training.loop import Schedule, fit_model

_VALIDATION_TRIPLET_COUNT = 2000


def sample_triplets(
    labels: np.ndarray, triplet_count: int, random: np.random.Generator
) -> np.ndarray:
    """Return rows of indices: anchor (ARTIST), positive (ARTIST or IMITATION), negative (OTHER)."""
    anchors = random.choice(np.flatnonzero(labels == ARTIST), triplet_count)
    related = np.flatnonzero(labels != OTHER)
    offsets = random.integers(1, len(related), triplet_count)  # never the anchor itself
    positives = related[(np.searchsorted(related, anchors) + offsets) % len(related)]
    negatives = random.choice(np.flatnonzero(labels == OTHER), triplet_count)
    return np.stack([anchors, positives, negatives], 1)


def compute_triplet_losses(embeddings: Tensor, settings: FinetuneSettings) -> dict[str, Tensor]:
    """`embeddings` has the shape (triplets, 3, width)."""
    anchors, others = embeddings[:, :1], embeddings[:, 1:]
    if settings.distance == "cosine":
        distances = 1 - (anchors * others).sum(-1)
    else:
        distances = torch.nn.functional.pairwise_distance(anchors, others)
    differences = distances[:, 0] - distances[:, 1]
    return {
        "loss": (differences + settings.margin).relu().mean(),
        "accuracy": (differences < 0).float().mean(),
    }


def compute_batch_losses(
    top_blocks: TopBlocks, states: Tensor, rows: np.ndarray, settings: FinetuneSettings
) -> dict[str, Tensor]:
    """Embed each distinct image of `rows` once."""
    image_indices, inverse = np.unique(rows, return_inverse=True)
    positions = torch.from_numpy(inverse.reshape(rows.shape)).to(states.device)
    # Unlike indexing, `embedding` accumulates gradients in a deterministic order.
    return compute_triplet_losses(
        torch.nn.functional.embedding(positions, top_blocks(states[image_indices])), settings
    )


def fit_top_blocks(
    context: TrainingContext, sample: DataSet, settings: FinetuneSettings
) -> dict[str, np.ndarray]:
    def load_hidden_states(split: DataSet) -> Tensor:
        array = compute_sharded(
            lambda shard: get_cached_hidden_states(
                settings.encoder, settings.blocks, shard, context.progress
            ),
            build_samples(split.items),
        )
        return torch.from_numpy(array).to(get_torch_device())

    top_blocks = TopBlocks(settings.encoder, settings.blocks)
    train, val = sample.select_splits("train"), sample.select_splits("val")
    train_states, val_states = load_hidden_states(train), load_hidden_states(val)
    val_rows = sample_triplets(
        get_class_labels(val), _VALIDATION_TRIPLET_COUNT, np.random.default_rng(context.seed)
    )

    def sample_batches(epoch: int, random: np.random.Generator) -> list[np.ndarray]:
        step_count = min(
            settings.validate_every, settings.iterations - epoch * settings.validate_every
        )
        return [
            sample_triplets(get_class_labels(train), settings.batch_size, random)
            for _ in range(step_count)
        ]

    def compute_validation_metrics() -> dict[str, float]:
        with enable_autocast():
            embeddings = torch.cat([top_blocks(batch) for batch in val_states.split(32)])
        metrics = compute_triplet_losses(embeddings[val_rows], settings)
        return {name: float(value) for name, value in metrics.items()}

    schedule = Schedule(
        epochs=math.ceil(settings.iterations / settings.validate_every),
        steps=settings.iterations,
        learning_rate=settings.learning_rate,
        weight_decay=settings.weight_decay,
        keep_best=False,  # the paper reports the last iteration
    )
    fit_model(
        context,
        top_blocks,
        schedule,
        sample_batches,
        lambda rows: compute_batch_losses(top_blocks, train_states, rows, settings),
        compute_validation_metrics,
    )
    return {f"top.{name}": tensor.cpu().numpy() for name, tensor in top_blocks.state_dict().items()}
