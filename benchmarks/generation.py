"""Time restyle and, on a CUDA GPU, the refiner's architecture against a stock diffusers call.

python -m benchmarks.generation [--steps N] [--works N] [--tiny]
"""

import argparse
import gc
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from diffusers import AutoPipelineForImage2Image

from artsim.collection.starter import list_starter_entries, open_collection
from artsim.generation.dataset.execution import run_stage
from artsim.generation.dataset.manifest import Manifest
from artsim.generation.dataset.sharding import Shard
from artsim.generation.dataset.stages import CaptionStage, GenerationStage, PromptStage
from artsim.generation.restyle import transfer_style
from artsim.generation.settings import DEFAULT_STEPS, DEFAULT_STRENGTHS, GenerationSettings
from artsim.generation.style_network import load_style_network
from artsim.images.loader import load_picture
from artsim.runtime.device import get_device
from artsim.runtime.progress import ignore_progress
from benchmarks.measurement import measure_seconds, print_row
from benchmarks.random_refiner import FULL_CONFIG, TINY_CONFIG, RefinerConfig, build_random_refiner


def benchmark_restyle(steps: int) -> None:
    image, style = (load_picture(entry.source).image for entry in list_starter_entries()[3:5])
    load_style_network()
    for level, strength in DEFAULT_STRENGTHS.items():
        action = partial(transfer_style, image, style, strength=strength, steps=steps, seed=0)
        cpu_start_time = time.process_time()
        wall_time = measure_seconds(action)
        cpu_time = time.process_time() - cpu_start_time
        print_row(f"restyle, {level}", f"{wall_time:.1f} s ({cpu_time:.0f} core-seconds)")


def benchmark_refiner(directory: Path, image_count: int, config: RefinerConfig) -> None:
    """Both variants read the 768-pixel files, generate at the paper's settings, and write JPEG."""
    with torch.device(get_device().kind):
        build_random_refiner(config).to(torch.float16).save_pretrained(directory / "model")
    settings = GenerationSettings(model=str(directory / "model"), level="moderate", describe=False)
    collection, manifest = open_collection(), Manifest(directory / "data")
    warmup_count = min(image_count, 8)
    works = collection.get_works(collection.list_ids()[: image_count + warmup_count])
    run_unsharded = partial(run_stage, shard=Shard(), progress=ignore_progress)
    for stage_class in (CaptionStage, PromptStage):
        run_unsharded(stage_class(collection, manifest, settings), works)
    input_paths = sorted(manifest.output_directory.glob("768x768/images/*/*.jpg"))

    dtype = getattr(torch, get_device().precision)
    pipeline = AutoPipelineForImage2Image.from_pretrained(settings.model, dtype=dtype)
    pipeline.to(get_device().kind).set_progress_bar_config(disable=True)

    def run_baseline(paths: list[Path]) -> None:
        for path in paths:
            image = load_picture(path).image
            result = pipeline("a prompt", image=image, strength=0.4, num_inference_steps=25)
            result.images[0].save(directory / path.name, quality=95)

    run_baseline(input_paths[:2])
    action = partial(run_baseline, input_paths[:image_count])
    baseline_time = _measure_time_per_image("stock diffusers call", action, image_count)
    pipeline = None
    gc.collect()
    stage = GenerationStage(collection, manifest, settings)
    run_unsharded(stage, works[image_count:])  # loads the model and warms it up
    action = partial(run_unsharded, stage, works[:image_count])
    stage_time = _measure_time_per_image("data set pass", action, image_count)
    print_row("refiner, speed against the stock call", f"{baseline_time / stage_time:.2f}x")


def _measure_time_per_image(label: str, action: Callable[[], None], image_count: int) -> float:
    is_cuda = get_device().kind == "cuda"
    if is_cuda:
        torch.cuda.reset_peak_memory_stats()
    time_per_image = measure_seconds(action) / image_count
    peak_memory = f", {torch.cuda.max_memory_allocated() / 1e9:.1f} GB" if is_cuda else ""
    print_row(f"refiner, {label}", f"{time_per_image:.2f} s a picture{peak_memory}")
    return time_per_image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=DEFAULT_STEPS["restyle"], help="for restyle")
    parser.add_argument("--works", type=int, default=16, help="for the refiner; at most 19")
    parser.add_argument("--tiny", action="store_true", help="a tiny refiner, to test the script")
    options = parser.parse_args()
    benchmark_restyle(options.steps)
    if get_device().kind != "cuda" and not options.tiny:
        print_row("refiner at full size", "not measured: it needs a CUDA GPU")
        return
    config = TINY_CONFIG if options.tiny else FULL_CONFIG
    with tempfile.TemporaryDirectory() as directory:
        benchmark_refiner(Path(directory), options.works, config)


if __name__ == "__main__":
    main()
