"""Controls for the evaluation: changes that must not move a finding, and masks that must."""

from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from artsim.ai_detection.attribution import REGION_FRACTION, compute_attribution_mask
from artsim.ai_detection.model import OriginDetector
from artsim.encoders.cache import Augmentation
from artsim.encoders.encode import encode_images
from artsim.images.augmentations import compress_image, render_wall_scene, resize_to_area
from artsim.metrics.results import Cell, Table
from artsim.metrics.statistics import estimate_mean
from artsim.runtime.progress import Progress


def _create_control(name: str, transform: Callable[[Image.Image], Image.Image]) -> Augmentation:
    return Augmentation(f"control-{name}-1", lambda image, _: transform(image))


def _crop_to_aspect_ratio(image: Image.Image, aspect_ratio: float) -> Image.Image:
    height = min(image.height, image.width / aspect_ratio)
    return ImageOps.fit(image, (round(height * aspect_ratio), round(height)))


DEGRADATION = _create_control(
    "degraded", lambda image: compress_image(ImageOps.fit(image, (288, 216)), 50)
)
CONTROLS = {
    "Size: 192 px": _create_control("small", lambda image: resize_to_area(image, 192)),
    "Size: 1,024 px": _create_control("large", lambda image: resize_to_area(image, 1024)),
    "Sharpened": _create_control(
        "sharp", lambda image: image.filter(ImageFilter.UnsharpMask(1, 80, 0))
    ),
    "Blurred by 0.3%": _create_control(
        "blur", lambda image: image.filter(ImageFilter.GaussianBlur(0.003 * max(image.size)))
    ),
    "Aspect: cut to a square": _create_control(
        "square", lambda image: _crop_to_aspect_ratio(image, 1)
    ),
    "Aspect: cut to 3:2": _create_control("wide", lambda image: _crop_to_aspect_ratio(image, 1.5)),
    "Greyscale": _create_control("grey", lambda image: image.convert("L").convert("RGB")),
    "JPEG quality 40": _create_control("jpeg", lambda image: compress_image(image, 40)),
    "Photographed on a wall": Augmentation("control-wall-1", render_wall_scene),
}


def build_region_table(
    detector: OriginDetector,
    positives: Sequence[Image.Image],
    negatives: Sequence[Image.Image],
    progress: Progress,
) -> Table:
    """Test the marked regions by masking them, and on composites of a positive and a negative."""
    title = "The marked regions"
    if not (detector.attribution_fields and positives and negatives):
        return Table(title, [])

    def compute_mask(image: Image.Image) -> tuple[np.ndarray, float]:
        features = encode_images([image], detector.fields + detector.attribution_fields)
        return compute_attribution_mask(detector, features), detector.embed(features)[0, 0]

    rng, drops, hit_fractions = np.random.default_rng(0), [], []
    for index, (image, negative) in enumerate(zip(positives, negatives, strict=False)):
        progress(index, len(positives), "Masking the marked regions")
        mask, logit = compute_mask(image)
        shifted = np.roll(mask, rng.integers(len(mask), size=2), (0, 1))
        filler = image.filter(ImageFilter.GaussianBlur(max(image.size) / 20))
        masked = [_paste_masked(image, filler, m) for m in (mask, shifted)]
        drops.append(logit - detector.embed(encode_images(masked, detector.fields))[:, 0])
        half = np.rot90(np.tile(np.arange(len(mask)) < len(mask) / 2, (len(mask), 1)), index)
        hit_fractions.append(half[compute_mask(_paste_masked(negative, image, half))[0]].mean())
    marked, random = np.transpose(drops)
    measures = {
        "Fall of the logit when the marked regions are masked": marked,
        "The same for regions of that shape, moved at random": random,
        "Share of pictures in which the marked regions matter more": marked > random,
        "In a half-generated picture, share of the marks on that half": hit_fractions,
    }
    rows: list[dict[str, Cell]] = [
        {"Measure": name, "Mean": estimate_mean(values)} for name, values in measures.items()
    ]
    note = (
        f"{len(drops)} generated pictures that were found AI. The marks cover "
        f"{REGION_FRACTION:.0%} of a picture, and masking blurs them out. Chance gives 0.5 in the "
        "last two rows."
    )
    return Table(title, rows, note)


def _paste_masked(image: Image.Image, overlay: Image.Image, mask: np.ndarray) -> Image.Image:
    alpha = Image.fromarray(255 * mask.astype(np.uint8)).filter(ImageFilter.GaussianBlur(1.5))
    return Image.composite(overlay.resize(image.size), image, alpha.resize(image.size))
