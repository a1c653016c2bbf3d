"""What caching the frozen layers gains in training: `python -m benchmarks.training`."""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from artsim.baselines.dinov2.network import TopBlocks, compute_hidden_states, load_backbone
from artsim.baselines.dinov2.settings import FinetuneSettings
from artsim.baselines.dinov2.triplet_training import compute_batch_losses, compute_triplet_losses
from artsim.baselines.siamese.network import SiameseNetwork, fit_network
from artsim.baselines.siamese.settings import SiameseSettings
from artsim.datasets.reading import DataSelection, load_data
from artsim.datasets.records import build_samples
from artsim.datasets.triplets import Triplets
from artsim.encoders.cache import get_cached_features
from artsim.encoders.encode import encode_images, preprocess_images
from artsim.encoders.networks import ClipEncoder, Normalize
from artsim.encoders.precision import enable_autocast, get_torch_device
from artsim.training.context import TrainingContext
from benchmarks.measurement import measure_median_seconds, measure_seconds, print_row


def benchmark_siamese_training(data, directory: Path) -> None:
    """Uncached epochs all take the same time, so one is timed and multiplied by 20."""
    train, val = Triplets(data, "train"), Triplets(data, "val")
    settings, random = SiameseSettings(patience=0), np.random.default_rng(0)
    clip, network = (
        ClipEncoder().eval().to(get_torch_device()),
        SiameseNetwork(settings, False).to(get_torch_device()),
    )
    optimizer = torch.optim.AdamW(network.parameters())

    def run_uncached_epoch() -> None:
        for triplets in (train, val):
            rows = triplets.sample_rows(random)
            for batch in np.split(rows, range(32, len(rows), 32)):
                images = [
                    s.load_image() for s in build_samples(triplets.items[i] for i in batch.flat)
                ]
                with torch.no_grad():
                    embedded, _ = clip(
                        torch.from_numpy(preprocess_images(images)).to(get_torch_device())
                    )
                loss = network.compute_losses(embedded.view(-1, 3, 512))["loss"]
                if triplets is train:
                    optimizer.zero_grad(), loss.backward(), optimizer.step()
                loss.item()

    def load_inputs(items):
        return [get_cached_features(build_samples(items), ["clip"])["clip"]]

    encode_images(
        [build_samples(train.items)[0].load_image()], ["clip"]
    )  # loading a model is timed on neither side
    os.environ["ARTSIM_HOME"] = str(directory)  # an empty cache: the one encoding is timed
    cached = measure_seconds(
        lambda: fit_network(
            TrainingContext(directory), train, val, load_inputs, settings, "training"
        )
    )
    plain = 20 * measure_seconds(run_uncached_epoch)
    print_row(
        f"20 epochs of the first paper on {len(train.pairs)} pairs, against encoding every epoch",
        f"{plain / cached:.1f}x ({cached:.1f} s against {plain:.0f} s)",
    )


def benchmark_finetuning_step(data, triplets: int) -> None:
    """Both steps tune the same two blocks on the same distinct images."""
    settings = FinetuneSettings()
    pixels = preprocess_images(
        [sample.load_image() for sample in build_samples(data.items[: 3 * triplets])]
    )
    rows = np.arange(len(pixels)).reshape(-1, 3)
    states = torch.from_numpy(compute_hidden_states(settings.encoder, 2, pixels)).to(
        get_torch_device()
    )
    top, backbone = TopBlocks(settings.encoder, 2), load_backbone(settings.encoder)
    tuned = list(backbone.encoder.layer[-2:].requires_grad_().parameters())
    fast, plain = torch.optim.AdamW(top.blocks.parameters(), fused=True), torch.optim.AdamW(tuned)

    def apply_gradients(optimizer, loss) -> None:
        optimizer.zero_grad(), loss.backward(), optimizer.step(), loss.item()

    def run_cached_step(_) -> None:
        with enable_autocast():
            loss = compute_batch_losses(top, states, rows, settings)["loss"]
        apply_gradients(fast, loss)

    def run_uncached_step(_) -> None:
        tokens = backbone(
            Normalize()(torch.from_numpy(pixels)).to(get_torch_device())
        ).pooler_output
        vectors = torch.nn.functional.normalize(tokens).view(len(rows), 3, -1)
        apply_gradients(plain, compute_triplet_losses(vectors, settings)["loss"])

    cached_seconds, uncached_seconds = (
        measure_median_seconds(run_cached_step, range(3)),
        measure_median_seconds(run_uncached_step, range(3)),
    )
    print_row(
        f"A fine-tuning step of DINOv2-base on {triplets} triplets, against a plain fp32 step",
        f"{uncached_seconds / cached_seconds:.1f}x "
        f"({cached_seconds:.2f} s against {uncached_seconds:.1f} s)",
    )


def main() -> None:
    """An optional argument names a data set of pairs, whose first 256 are used."""
    data = load_data(DataSelection(sys.argv[1] if len(sys.argv) > 1 else "example"))
    with tempfile.TemporaryDirectory() as directory:
        benchmark_siamese_training(
            replace(data, pairs=data.pairs[:256]).filter_items(
                _build_pair_filter(data.pairs[:256])
            ),
            Path(directory),
        )
    benchmark_finetuning_step(data, triplets=4)


def _build_pair_filter(pairs):
    paired = {item for pair in pairs for item in (pair.original, pair.derived)}
    return paired.__contains__


if __name__ == "__main__":
    main()
