"""Augmentations that make synthetic derivatives of an image, with a known homography."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageEnhance

from artsim.encoders.cache import Augmentation, Sample
from artsim.images import geometry
from artsim.images.augmentations import compress_image
from artsim.images.transforms import adjust_hue


@dataclass(frozen=True)
class GeometricAugmentation:
    name: str  # seeds the random draws, so changing it changes the training data
    sample_homography: Callable[[random.Random], np.ndarray]  # from an image to its derivative
    transform_appearance: Callable[[Image.Image, random.Random], Image.Image]

    def build_augmentation(self, copy_index: int = 0) -> Augmentation:
        return Augmentation(f"derived-{self.name}-{copy_index}", self._augment_image)

    def compute_homography(self, sample: Sample) -> np.ndarray:
        """Return the homography applied to `sample`: the first draw from its seeded generator."""
        return self.sample_homography(random.Random(sample.compute_key()))

    def _augment_image(self, image: Image.Image, rng: random.Random) -> Image.Image:
        homography = self.sample_homography(rng)
        is_sideways = np.abs(homography[0, 0]) < np.abs(homography[0, 1])
        size = image.size[::-1] if is_sideways else image.size
        pixels = np.asarray(self.transform_appearance(image, rng))
        foreground = geometry.warp_image(pixels, homography, size)
        background = _render_background(image, homography, size, rng)
        outline = geometry.transform_points(homography, geometry.CORNERS) * size
        mask = np.zeros(size[::-1], np.uint8)
        cv2.fillConvexPoly(mask, outline.round().astype(np.int32), 1)
        composite = Image.fromarray(np.where(mask[..., None], foreground, background))
        return compress_image(composite, rng.randint(45, 92))


def _render_background(
    image: Image.Image, homography: np.ndarray, size: tuple[int, int], rng: random.Random
) -> np.ndarray:
    """Return a solid color, the clutter of a collage, or a wall with a frame."""
    variant = rng.random()
    if variant < 0.35:
        return np.full((*size[::-1], 3), rng.choice([0, 255]), np.uint8)
    if variant > 0.8:
        pixels = np.asarray(adjust_hue(image.rotate(180), rng.uniform(60, 300)))
        tile = pixels[: len(pixels) // 3, : pixels.shape[1] // 3]
        return np.asarray(cv2.resize(np.tile(tile, (2, 2, 1)), size))
    wall_color = np.array([rng.uniform(-25, 25) for _ in range(3)]) + rng.uniform(70, 220)
    shading = 15 * _sample_smooth_noise(size, 3, rng)[..., None]
    canvas = np.clip(wall_color + shading, 0, 255).astype(np.uint8)
    frame_color = np.array([1, rng.uniform(0.6, 0.9), rng.uniform(0.2, 0.6)])
    for width in sorted((rng.uniform(0.01, 0.14) for _ in range(3)), reverse=True):
        corners = geometry.CORNERS * (1 + 2 * width) - width
        outline = (geometry.transform_points(homography, corners) * size).astype(np.int32)
        cv2.fillConvexPoly(canvas, outline, (frame_color * rng.uniform(30, 210)).tolist())
    return canvas


def _sample_smooth_noise(size: tuple[int, int], grid_size: int, rng: random.Random) -> np.ndarray:
    """Return upsampled Gaussian noise with a standard deviation of about 1."""
    noise = np.random.default_rng(rng.getrandbits(32)).normal(size=(grid_size, grid_size))
    return np.asarray(cv2.resize(noise.astype(np.float32), size, interpolation=cv2.INTER_CUBIC))


def _jitter_colors(image: Image.Image, rng: random.Random) -> Image.Image:
    """Simulate another scan or photograph: color shifts, uneven illumination and blur."""
    if rng.random() < 0.35:
        image = adjust_hue(image, rng.uniform(0, 360))
    image = ImageEnhance.Color(image).enhance(0 if rng.random() < 0.2 else rng.uniform(0.4, 1.5))
    image = ImageEnhance.Contrast(image).enhance(rng.uniform(0.5, 1.35))
    gamma = rng.lognormvariate(0, 0.25)
    curves = [(np.arange(256) / 255) ** (gamma * rng.lognormvariate(0, 0.1)) for _ in range(3)]
    pixels = np.asarray(image.point((np.concatenate(curves) * 255).round().astype(int).tolist()))
    shaded = pixels + rng.uniform(0, 22) * _sample_smooth_noise(image.size, 3, rng)[..., None]
    blurred = cv2.GaussianBlur(shaded, (0, 0), rng.uniform(0.1, 1.2) * max(image.size) / 400)
    return Image.fromarray(np.clip(blurred, 0, 255).astype(np.uint8))


def _simulate_repaint(image: Image.Image, rng: random.Random) -> Image.Image:
    """Simulate a generator: keep the layout, and change the texture, shapes and some regions."""
    size = (256, 256)
    pixels = np.asarray(_jitter_colors(image, rng).resize(size))
    texture = np.rot90(pixels, rng.randint(1, 3)).astype(np.float32)
    texture -= cv2.GaussianBlur(texture, (0, 0), 2.5)
    if rng.random() < 0.7:
        pixels = cv2.medianBlur(pixels, rng.choice([3, 5, 9, 13]))
    flow = np.dstack([_sample_smooth_noise(size, 6, rng) * rng.uniform(0, 6) for _ in "xy"])
    flow += np.dstack([_sample_smooth_noise(size, 48, rng) for _ in "xy"]) * rng.uniform(0, 1.5)
    x, y = (np.indices(size)[::-1] + flow.transpose(2, 0, 1)).astype(np.float32)
    distorted = cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    result = distorted + texture * rng.uniform(0, 1.2)
    if rng.random() < 0.4:
        mask = np.clip(3 * (_sample_smooth_noise(size, 4, rng) - 0.7), 0, 1)[..., None]
        result = result * (1 - mask) + mask * pixels[::-1, ::-1]
    return Image.fromarray(np.clip(result, 0, 255).astype(np.uint8)).resize(image.size)


def _sample_border_crop(rng: random.Random) -> np.ndarray:
    max_margin = rng.uniform(0.04, 0.16)
    left, top, right, bottom = (rng.uniform(0, max_margin) for _ in range(4))
    return np.linalg.inv(geometry.build_crop_homography(left, top, 1 - right, 1 - bottom))


def _sample_detail_crop(rng: random.Random) -> np.ndarray:
    scale = rng.uniform(0.42, 0.68)
    width, height = (scale * rng.uniform(0.9, 1.1) for _ in "xy")
    left, top = rng.uniform(0, 1 - width), rng.uniform(0, 1 - height)
    return np.linalg.inv(geometry.build_crop_homography(left, top, left + width, top + height))


def _sample_perspective(
    rng: random.Random, scale_range: tuple[float, float] = (0.55, 0.95)
) -> np.ndarray:
    scale = rng.uniform(*scale_range)
    angle = np.radians(rng.gauss(0, 8) if rng.random() < 0.8 else rng.uniform(-45, 45))
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    extent = [scale * rng.uniform(0.85, 1.15) for _ in "xy"]
    corners = (geometry.CORNERS - 0.5) * extent @ rotation.T
    corners += np.array([[rng.gauss(0, 0.03 * scale) for _ in "xy"] for _ in range(4)])
    center = [0.5 + rng.uniform(-0.4, 0.4) * (1 - scale) for _ in "xy"]
    return geometry.fit_corner_homography(corners + center)


def _sample_small_perspective(rng: random.Random) -> np.ndarray:
    return _sample_perspective(rng, (0.33, 0.55))


def _sample_orientation(rng: random.Random) -> np.ndarray:
    orientations = [(0, 1), (0, 1), (1, 0), (2, 0), (3, 0), (1, 1), (2, 1), (3, 1)]
    rotation_count, is_flipped = rng.choice(orientations)
    rotation = np.linalg.matrix_power(geometry.ROTATION_90, rotation_count)
    homography = rng.choice([_sample_border_crop, _sample_perspective])(rng)
    return np.asarray(rotation @ (geometry.HFLIP if is_flipped else geometry.IDENTITY) @ homography)


# For real derivatives, whose appearance already differs.
BORDER_CROP = GeometricAugmentation("trimmed", _sample_border_crop, lambda image, _: image)
REPAINTED = GeometricAugmentation("repainted", _sample_border_crop, _simulate_repaint)
DETAIL_CROP = GeometricAugmentation("detail", _sample_detail_crop, _jitter_colors)
PERSPECTIVE = GeometricAugmentation("askew", _sample_perspective, _jitter_colors)
SMALL_PERSPECTIVE = GeometricAugmentation("small", _sample_small_perspective, _jitter_colors)
REPAINTED_WALL_SCENE = GeometricAugmentation(
    "repainted and hung", _sample_perspective, _simulate_repaint
)
REORIENTED = GeometricAugmentation("reoriented", _sample_orientation, _jitter_colors)


def get_augmentation_counts(repainted_count: int) -> dict[GeometricAugmentation, int]:
    """Return the number of images for each augmentation, in proportion to `repainted_count`."""
    weights = {REPAINTED: 13, DETAIL_CROP: 6, PERSPECTIVE: 6, REORIENTED: 4, SMALL_PERSPECTIVE: 2}
    return {key: repainted_count * weight // weights[REPAINTED] for key, weight in weights.items()}
