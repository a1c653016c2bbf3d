"""`collection add` against a plain batched float32 loop over the same two encoders.

python -m benchmarks.indexing DIRECTORY [--pictures 1000]

Both sides start with their models loaded, on the same device. Nothing is cached for either.
With ARTSIM_PRECISION=float32 it shows what a CPU without bfloat16 gains.
"""

import argparse
import random
import time
from pathlib import Path

import open_clip
import torch
from PIL import Image
from transformers import AutoImageProcessor

from artsim.collection.store import Collection
from artsim.encoders.encode import encode_images
from artsim.encoders.head import l2_normalize
from artsim.encoders.pretrained import load_clip, load_dino
from artsim.encoders.registry import DINO_MODEL_ID, IMAGE_SIZE
from artsim.images.directories import list_image_files
from artsim.images.loader import PREVIEW_SIZE, encode_jpeg, load_picture
from artsim.pipeline.indexing import add_to_collection
from artsim.runtime.concurrency import iter_batches
from artsim.runtime.device import get_device
from benchmarks.measurement import measure_seconds, print_row, use_temporary_home


class Float32Baseline:
    def __init__(self) -> None:
        self.clip, self.dino = load_clip().to(get_device().kind), load_dino().to(get_device().kind)
        self.clip_transform = open_clip.image_transform(IMAGE_SIZE, is_train=False)
        self.dino_processor = AutoImageProcessor.from_pretrained(DINO_MODEL_ID)

    @torch.inference_mode()
    def encode_batch(self, images: list[Image.Image], **options: bool) -> list[torch.Tensor]:
        for_clip = torch.stack([self.clip_transform(image) for image in images]).to(
            get_device().kind
        )
        for_dino = self.dino_processor(images, return_tensors="pt", **options).to(get_device().kind)
        return [self.clip.encode_image(for_clip).cpu(), self.dino(**for_dino).pooler_output.cpu()]

    def measure_indexing(self, paths: list[Path], directory: Path) -> tuple[float, float]:
        """Return the seconds spent encoding, and those spent writing previews."""
        start_time, write_seconds = time.perf_counter(), 0.0
        for batch in iter_batches(paths, 32):
            self.encode_batch(images := [Image.open(path).convert("RGB") for path in batch])
            write_start_time = time.perf_counter()
            for path, image in zip(batch, images, strict=True):
                image.thumbnail((PREVIEW_SIZE, PREVIEW_SIZE))
                (directory / f"{path.stem}.jpg").write_bytes(encode_jpeg(image))
            write_seconds += time.perf_counter() - write_start_time
        return time.perf_counter() - start_time - write_seconds, write_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--pictures", type=int, default=1000)
    options = parser.parse_args()
    image_paths = list_image_files(options.directory)
    paths = random.sample(image_paths, min(options.pictures, len(image_paths)))

    baseline = Float32Baseline()
    squares = [load_picture(path).image.resize((IMAGE_SIZE, IMAGE_SIZE)) for path in paths[:32]]
    expected = baseline.encode_batch(squares, do_resize=False, do_center_crop=False)
    actual = encode_images(squares, ["clip", "dino"]).values()
    min_cosine = min(
        (l2_normalize(a) * l2_normalize(b.numpy())).sum(1).min()
        for a, b in zip(actual, expected, strict=True)
    )
    print_row(
        f"Least cosine with float32, {len(squares)} pictures",
        f"{min_cosine:.4f}",
    )
    with use_temporary_home() as home:
        artsim_seconds = measure_seconds(lambda: add_to_collection("benchmark", paths))
        encode_seconds, write_seconds = baseline.measure_indexing(paths, home)
        collection = Collection("benchmark")
        print_row(
            f"Adding {len(paths):,} pictures",
            f"{artsim_seconds:.1f} s: {encode_seconds / artsim_seconds:.2f}x the plain loop "
            f"({encode_seconds:.1f} s), and "
            f"{(encode_seconds + write_seconds) / artsim_seconds:.2f}x the loop that also "
            "writes previews",
        )
        print_row(
            "Stored for each work",
            f"{collection.path.stat().st_size / len(collection) / 1e3:.0f} KB",
        )


if __name__ == "__main__":
    main()
