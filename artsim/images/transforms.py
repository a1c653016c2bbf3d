"""Deterministic geometric and color transforms."""

from PIL import Image, ImageOps

from artsim.images.formats import MIN_IMAGE_SIZE, ImageError

Crop = tuple[
    float, float, float, float
]  # left, top, right, bottom, as fractions of width and height


def rotate_image(image: Image.Image, degrees: float) -> Image.Image:
    """Rotate clockwise, expanding the canvas and filling it with white."""
    return image.rotate(-degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")


def hflip_image(image: Image.Image) -> Image.Image:
    return ImageOps.mirror(image)


def adjust_hue(image: Image.Image, hue_degrees: float) -> Image.Image:
    """Shift every pixel's hue by `hue_degrees`."""
    hue, saturation, value = image.convert("HSV").split()
    shift = round(hue_degrees / 360 * 256)
    hue = hue.point([(level + shift) % 256 for level in range(256)])
    return Image.merge("HSV", (hue, saturation, value)).convert("RGB")


def crop_image(image: Image.Image, box: Crop) -> Image.Image:
    left, top, right, bottom = box
    if not all(0 <= edge <= 1 for edge in box):
        raise ImageError(f"Crop: left, top, right and bottom must be from 0 to 1, got {box}.")
    if left >= right:
        raise ImageError(f"Crop: left ({left:.0%}) must be less than right ({right:.0%}).")
    if top >= bottom:
        raise ImageError(f"Crop: top ({top:.0%}) must be less than bottom ({bottom:.0%}).")
    width, height = image.size
    cropped = image.crop((left * width, top * height, right * width, bottom * height))
    if min(cropped.size) < MIN_IMAGE_SIZE:
        raise ImageError(
            f"The crop is too small: {cropped.width} x {cropped.height} pixels, "
            f"and each side needs at least {MIN_IMAGE_SIZE} pixels."
        )
    return cropped
