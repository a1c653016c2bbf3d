"""Render a picture in random surroundings, with its true corners, for training and evaluation."""

import math
from collections.abc import Sequence
from pathlib import Path
from random import Random

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from artsim.images import geometry
from artsim.images.augmentations import (
    add_frame,
    apply_resave_augmentation,
    compress_image,
    resize_to_area,
    simulate_lighting,
)
from artsim.images.loader import PREVIEW_SIZE, load_picture

_SCENE_SIZE = 352  # the square root of a scene's pixel count
_BARE_FRACTION = 0.3  # of the scenes, in which the picture fills the image


def render_scene(
    image: Image.Image, rng: Random, background_paths: Sequence[Path] = ()
) -> tuple[Image.Image, np.ndarray]:
    """Return the scene and the corners of `image` in it, which may lie outside."""
    if rng.random() < _BARE_FRACTION:
        return apply_resave_augmentation(image, rng), geometry.CORNERS
    canvas = resize_to_area(image, rng.uniform(200, 420))
    framed = _add_surround(canvas, rng)
    aspect_ratio = (framed.width / framed.height) ** rng.random() * math.exp(rng.uniform(-0.3, 0.3))
    size = (round(_SCENE_SIZE * aspect_ratio**0.5), round(_SCENE_SIZE / aspect_ratio**0.5))
    is_photograph = rng.random() < 0.75  # or else a flat page, screenshot or scan
    to_scene = _sample_placement(framed.size, size, is_photograph, rng)
    scene = _render_background(size, is_photograph, background_paths, rng)
    alpha = Image.fromarray(
        geometry.warp_image(np.full((64, 64), 255, np.uint8), to_scene, size, (0,))
    )
    if is_photograph and rng.random() < 0.6:
        shadow = alpha.filter(ImageFilter.GaussianBlur(rng.uniform(1, 7))).point(lambda a: a // 2)
        scene.paste("black", (rng.randint(-5, 5), rng.randint(0, 9)), shadow)
    scene.paste(
        Image.fromarray(geometry.warp_image(np.asarray(framed), to_scene, size)), mask=alpha
    )
    if is_photograph and rng.random() < 0.6:
        scene = simulate_lighting(scene, rng).filter(ImageFilter.GaussianBlur(rng.uniform(0, 1)))
    border = (1 - np.array(canvas.size) / framed.size) / 2
    corners = geometry.transform_points(to_scene, np.abs(geometry.CORNERS - border))
    return compress_image(scene, rng.randint(55, 95)), corners


def _sample_color(rng: Random) -> tuple[int, int, int]:
    """Most walls and frames are near white, near black or muted."""
    luma = rng.choice((rng.uniform(200, 255), rng.uniform(5, 70), rng.uniform(60, 220)))
    chroma = rng.choice((3, 14, 45))
    red, green, blue = (round(min(255, max(0, rng.gauss(luma, chroma)))) for _ in range(3))
    return red, green, blue


def _add_surround(image: Image.Image, rng: Random) -> Image.Image:
    """Add any of a mount, moldings, a flat border and an ornamented border, in this order."""
    for probability, add_border in (
        (0.15, _add_flat_border),
        (0.45, add_frame),
        (0.3, _add_flat_border),
        (0.25, _add_ornamented_border),
    ):
        if rng.random() < probability:
            image = add_border(image, rng)
    return image


def _sample_border_width(image: Image.Image, rng: Random) -> int:
    return 1 + round(min(image.size) * rng.uniform(0.1, 0.45) ** 2)


def _add_flat_border(image: Image.Image, rng: Random) -> Image.Image:
    return ImageOps.expand(image, _sample_border_width(image, rng), _sample_color(rng))


def _add_ornamented_border(image: Image.Image, rng: Random) -> Image.Image:
    """Emboss the contour lines of smooth noise, which resemble carved scrollwork."""
    width = 6 + _sample_border_width(image, rng)
    size = (image.width + 2 * width, image.height + 2 * width)
    relief = np.sin(rng.uniform(1.5, 6) * _sample_noise(size, rng.randint(5, 22), rng))
    shading = 0.62 + 0.25 * relief + 0.3 * (relief - np.roll(relief, (1, 1), (0, 1)))
    gold = (rng.randint(190, 255), rng.randint(150, 210), rng.randint(50, 130))
    color = gold if rng.random() < 0.75 else _sample_color(rng)
    border = Image.fromarray((shading[..., None] * color).clip(0, 255).astype(np.uint8))
    border.paste(image, (width, width))
    return border


def _sample_noise(size: tuple[int, int], cell_size: int, rng: Random) -> np.ndarray:
    shape = (2 + size[1] // cell_size, 2 + size[0] // cell_size)
    noise = np.random.default_rng(rng.getrandbits(32)).standard_normal(shape, np.float32)
    return cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)


def _sample_placement(
    framed_size: tuple[int, int], scene_size: tuple[int, int], has_perspective: bool, rng: Random
) -> np.ndarray:
    """Return the homography from the framed picture to the scene."""
    extent = np.array(framed_size) / scene_size
    extent *= (
        rng.uniform(0.2, 0.6) if rng.random() < 0.3 else rng.uniform(0.6, 1.08)
    ) / extent.max()
    origin = (1 - extent) * [rng.random(), rng.random()]
    tilt = rng.uniform(0, 0.07) * has_perspective
    jitter = np.reshape([rng.uniform(-tilt, tilt) for _ in range(8)], (4, 2))
    return geometry.fit_corner_homography(origin + (geometry.CORNERS + jitter) * extent)


def _render_background(
    size: tuple[int, int], is_photograph: bool, paths: Sequence[Path], rng: Random
) -> Image.Image:
    if paths and rng.random() < 0.3:
        return ImageOps.fit(load_picture(rng.choice(paths), PREVIEW_SIZE).image, size)
    shading = np.ones(size[::-1], np.float32)
    if is_photograph:
        shading += rng.uniform(0, 0.12) * _sample_noise(size, 300, rng)
        shading += rng.choice((0, 0, 0.08)) * _sample_noise(size, rng.randint(2, 40), rng)
    pixels = shading[..., None] * _sample_color(rng)
    background = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    draw = ImageDraw.Draw(background)
    for _ in range(rng.choice((0, 0, 2, 6))):  # furniture, labels and captions
        left, top = (rng.uniform(-0.3, 1) * length for length in size)
        box = (left, top, left + rng.random() ** 2 * size[0], top + rng.random() ** 2 * size[1])
        draw.rectangle(box, _sample_color(rng))
        text = "\n".join("".join(rng.choices("etaoin shrdlu ", k=24)) for _ in range(3))
        if rng.random() < 0.4:
            draw.text((left, top), text, _sample_color(rng), font_size=rng.randint(7, 18))
    return background
