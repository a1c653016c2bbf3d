"""The `canvas` recipe, which trains a `CanvasSegmenter` on synthetic scenes."""

import hashlib
import warnings
from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np
from pydantic import Field

from artsim.artwork_detection.evaluate import evaluate_canvas
from artsim.artwork_detection.quadrilateral import compute_coverage
from artsim.artwork_detection.scenes import render_scene
from artsim.datasets.records import DataSet, Item, build_samples
from artsim.datasets.sampling import sample_across_domains
from artsim.encoders.cache import Augmentation, Sample, get_cached_features, iter_cached_batches
from artsim.encoders.checkpoint import Checkpoint
from artsim.encoders.registry import GRID_SIZE
from artsim.encoders.text import encode_texts
from artsim.images.loader import compute_sha256
from artsim.runtime.errors import ArtsimError
from artsim.training.context import TrainingContext
from artsim.training.recipe import Recipe, RecipeSettings

_TOKENS_PER_SCENE = 128
_HIDDEN_WIDTH = 96
_BATCH_SIZE = 512
_MAX_BACKGROUND_CANDIDATES = 400


class CanvasSettings(RecipeSettings):
    scenes: int = Field(1600, ge=1, description="Number of synthetic scenes, one per picture")
    epochs: int = Field(6, ge=1, description="Passes over the scenes' patches")


def train_segmenter(
    context: TrainingContext, data: DataSet, settings: CanvasSettings
) -> Checkpoint:
    from sklearn.neural_network import MLPClassifier

    training = data.select_splits("train")
    # A picture that is already framed would teach the network that a frame is canvas.
    items = [i for i in training.items if i.role != "pair_only" and i.medium != "framed"]
    if not (items := sample_across_domains(items, settings.scenes, context.seed)):
        raise ArtsimError(f"Training needs paintings or generated images, got 0 in {data.name}.")
    tokens, labels = _sample_tokens(context, items, _select_backgrounds(context, training))
    network = MLPClassifier((_HIDDEN_WIDTH,), alpha=0.05, random_state=context.seed)
    network.set_params(batch_size=min(_BATCH_SIZE, len(labels)), learning_rate_init=5e-4)
    for epoch in range(1, settings.epochs + 1):
        context.progress(epoch - 1, settings.epochs, "Fitting the segmenter")
        # sklearn turns an interrupt into a warning, and would go on to the next epoch.
        with warnings.catch_warnings(action="error", category=UserWarning):
            network.partial_fit(tokens, labels, classes=[False, True])
        context.record_metrics(
            {"stage": "training", "epoch": epoch, "step": epoch, "loss": float(network.loss_)}
        )
    names = ("hidden_weight", "output_weight", "hidden_bias", "output_bias")
    tensors = dict(zip(names, [*network.coefs_, *network.intercepts_], strict=True))
    return Checkpoint("canvas", "canvas", tensors)


def _select_backgrounds(context: TrainingContext, data: DataSet) -> list[Path]:
    """Return the paired images that CLIP takes for photographs, except the evaluation's."""
    reserved_groups = {p.original.family for p in data.pairs if p.kind.endswith("_of_photo")}
    items = [i for i in data.items if i.role == "pair_only" and i.family not in reserved_groups]
    if not (items := sample_across_domains(items, _MAX_BACKGROUND_CANDIDATES, context.seed)):
        return []
    embeddings = get_cached_features(build_samples(items), ["clip"], context.progress)["clip"]
    scores = embeddings @ encode_texts(["a photo", "a painting", "a print", "a drawing"]).T
    return [item.path for item, row in zip(items, scores, strict=True) if row.argmax() == 0]


def _sample_tokens(
    context: TrainingContext, items: Sequence[Item], background_paths: Sequence[Path]
) -> tuple[np.ndarray, np.ndarray]:
    """Return random patches of one scene per item. A patch is positive as often as it is canvas."""
    digest = hashlib.sha256("".join(map(compute_sha256, background_paths)).encode()).hexdigest()
    augmentation = Augmentation(
        f"scene-1-{digest[:12]}", lambda image, rng: render_scene(image, rng, background_paths)[0]
    )
    samples = [Sample(item.path, augmentation) for item in items]
    batches = iter_cached_batches(samples, ["tokens"], context.progress)
    rows = (row for batch in batches for row in batch["tokens"])
    rng, tokens, labels = np.random.default_rng(context.seed), [], []
    for sample, row in zip(samples, rows, strict=True):
        image, scene_rng = Sample(sample.path).load_image(), Random(sample.compute_key())
        coverage = compute_coverage(render_scene(image, scene_rng, background_paths)[1], GRID_SIZE)
        indices = rng.choice(len(row), _TOKENS_PER_SCENE, replace=False)
        tokens.append(row[indices])
        labels.append(coverage.ravel()[indices] > rng.random(len(indices)))
    return np.concatenate(tokens, dtype=np.float32), np.concatenate(labels)


RECIPE = Recipe(
    title="Ours: canvas",
    summary="Learns where the canvas ends and a frame, mount, wall or page begins, from synthetic "
    "scenes. It needs pictures without frames.",
    settings=CanvasSettings,
    train=train_segmenter,
    evaluate=evaluate_canvas,
)
