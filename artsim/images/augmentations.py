"""Seeded augmentations that simulate re-encoding an image, and photographing it on a wall.

Training applies them to both classes, so that size, sharpness, aspect ratio, color, compression
and frames carry no label information.
"""

import io
import math
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

_RESAMPLING = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS)
_FRAME_COLORS = ((176, 138, 62), (140, 104, 48), (84, 54, 32), (28, 26, 24), (222, 216, 200))
_WALL_COLORS = ((232, 228, 218), (196, 186, 166), (150, 150, 148), (116, 48, 44), (70, 88, 96))


def compress_image(image: Image.Image, quality: int, image_format: str = "JPEG") -> Image.Image:
    image.save(buffer := io.BytesIO(), image_format, quality=quality)
    return Image.open(buffer).convert("RGB")


def resize_to_area(
    image: Image.Image, square_size: float, resample: Image.Resampling = Image.Resampling.LANCZOS
) -> Image.Image:
    """Resize to `square_size` squared pixels, keeping the aspect ratio."""
    scale = square_size / math.sqrt(image.width * image.height)
    return image.resize([max(1, round(length * scale)) for length in image.size], resample)


def apply_resave_augmentation(image: Image.Image, rng: Random) -> Image.Image:
    """Randomly crop, flip, resize, filter, color-jitter and compress, as web copies are."""
    image = _crop_randomly(image, rng)
    if rng.random() < 0.5:
        image = ImageOps.mirror(image)
    if rng.random() < 0.75:
        image = resize_to_area(image, rng.uniform(176, 330), rng.choice(_RESAMPLING))
    filter_draw = rng.random()
    if filter_draw < 0.3:
        image = image.filter(
            ImageFilter.UnsharpMask(rng.uniform(0.6, 1.5), rng.randint(30, 130), 0)
        )
    elif filter_draw < 0.45:
        image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.9)))
    if rng.random() < 0.5:
        image = _jitter_colors(image, rng)
    if rng.random() < 0.12:
        image = image.convert("L").convert("RGB")
    if rng.random() < 0.7:
        image = compress_image(
            image, rng.randint(35, 92), "WEBP" if rng.random() < 0.15 else "JPEG"
        )
    return image


def apply_camera_augmentation(image: Image.Image, rng: Random) -> Image.Image:
    """Add the lighting, noise and softness that a canvas cut from a photograph has."""
    image = simulate_lighting(resize_to_area(_crop_randomly(image, rng), 340), rng)
    image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0.2, 1.3)))
    return compress_image(image, rng.randint(60, 92))


def render_wall_scene(image: Image.Image, rng: Random) -> Image.Image:
    """Render the image framed on a wall, with perspective, glare, a color cast and noise."""
    framed = add_frame(resize_to_area(image, 340), rng)
    margins = [1 + rng.uniform(0.02, 0.55) for _ in framed.size]
    size = (round(framed.width * margins[0]), round(framed.height * margins[1]))
    left = round((size[0] - framed.width) * rng.uniform(0.3, 0.7))
    top = round((size[1] - framed.height) * rng.uniform(0.3, 0.7))
    wall_color = _perturb_color(rng.choice(_WALL_COLORS), rng)
    scene = Image.new("RGB", size, wall_color)
    shadow = (left - 3, top + 8, left + framed.width + 3, top + framed.height + rng.randint(4, 22))
    ImageDraw.Draw(scene).rectangle(shadow, tuple(channel // 2 for channel in wall_color))
    scene = scene.filter(ImageFilter.BoxBlur(6))
    scene.paste(framed, (left, top))
    corners = (0, 0, 0, size[1], *size, size[0], 0)
    tilt = rng.uniform(0.01, 0.08) * min(size)
    quad = [value + rng.uniform(-tilt, tilt) for value in corners]
    scene = scene.transform(
        size, Image.Transform.QUAD, quad, Image.Resampling.BILINEAR, fillcolor=wall_color
    )
    scene = simulate_lighting(scene, rng).filter(ImageFilter.GaussianBlur(rng.uniform(0, 1.3)))
    return compress_image(scene, rng.randint(60, 92))


def _crop_randomly(image: Image.Image, rng: Random) -> Image.Image:
    if rng.random() < 0.2:
        return image
    aspect = rng.choice((1, 4 / 3, 3 / 4, math.exp(rng.uniform(-0.55, 0.55))))
    width = min(image.width, image.height * aspect) * rng.uniform(0.72, 1)
    height = width / aspect
    left, top = rng.uniform(0, image.width - width), rng.uniform(0, image.height - height)
    return image.crop((left, top, left + width, top + height))


def _jitter_colors(image: Image.Image, rng: Random) -> Image.Image:
    for enhancer, max_log_factor in (
        (ImageEnhance.Color, 0.4),
        (ImageEnhance.Contrast, 0.25),
        (ImageEnhance.Brightness, 0.15),
    ):
        image = enhancer(image).enhance(math.exp(rng.uniform(-max_log_factor, max_log_factor)))
    return image


def _perturb_color(color: tuple[int, int, int], rng: Random) -> tuple[int, ...]:
    return tuple(min(255, max(0, channel + rng.randint(-14, 14))) for channel in color)


def add_frame(image: Image.Image, rng: Random) -> Image.Image:
    """Add up to six moldings in shades of one color, some with a relief texture."""
    noise_rng = np.random.default_rng(rng.getrandbits(32))
    if rng.random() < 0.15:
        image = ImageOps.expand(image, rng.randint(15, 50), _perturb_color((236, 232, 220), rng))
    color = np.array(_perturb_color(rng.choice(_FRAME_COLORS), rng))
    for _ in range(rng.randint(0, 6)):
        border, grain = rng.randint(3, 16), rng.randint(3, 9)
        size = (image.width + 2 * border, image.height + 2 * border)
        relief = noise_rng.normal(
            1, rng.choice((0.03, 0.3)), (size[1] // grain, size[0] // grain, 1)
        )
        shades = (relief * color * rng.uniform(0.55, 1.25)).clip(0, 255).astype(np.uint8)
        molding = Image.fromarray(shades).resize(size, Image.Resampling.BILINEAR)
        molding.paste(image, (border, border))
        image = molding
    return image


def simulate_lighting(image: Image.Image, rng: Random) -> Image.Image:
    y, x = (
        axis.astype(np.float32) / len(axis.flat) for axis in np.ogrid[: image.height, : image.width]
    )

    def draw_gaussian_spot(radius: float) -> np.ndarray:
        distance = (x - rng.uniform(0.2, 0.8)) ** 2 + (y - rng.uniform(0.1, 0.7)) ** 2
        return np.exp(-distance / radius**2)[..., None]

    color_cast = np.array([rng.uniform(0.8, 1.1), 1, rng.uniform(0.72, 1.05)], np.float32)
    falloff = rng.uniform(0.05, 0.45)
    pixels = (
        np.asarray(image, np.float32)
        * color_cast
        * (1.05 - falloff + falloff * draw_gaussian_spot(0.7))
    )
    pixels *= rng.uniform(0.65, 1)
    glare = 0.3 * rng.random() ** 2 + rng.choice((0, 0.45)) * rng.random() * draw_gaussian_spot(
        rng.uniform(0.08, 0.3)
    )
    noise_rng = np.random.default_rng(rng.getrandbits(32))
    grain = noise_rng.standard_normal((image.height, image.width, 1), np.float32) * rng.uniform(
        0, 6
    )
    return Image.fromarray((pixels + (255 - pixels) * glare + grain).clip(0, 255).astype(np.uint8))
