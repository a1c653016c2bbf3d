import io

import numpy as np
from PIL import Image

from artsim.runtime.home import get_bundled_directory


def open_painting(name, size):
    return Image.open(get_bundled_directory("assets") / "starter" / name).resize(size)


HARVEST = open_painting("vincent-van-gogh_the-harvest.jpg", (300, 240))
POPPIES = open_painting("katsushika-hokusai_poppies.jpg", (300, 240))


def encode_image(image, image_format, **options):
    image.save(buffer := io.BytesIO(), image_format, **options)
    return buffer.getvalue()


def compute_mean_difference(a, b, size=(30, 25)):
    """Mean difference in levels of 255, at a size where compression noise averages out."""
    a, b = (np.asarray(image.convert("RGB").resize(size), float) for image in (a, b))
    return np.abs(a - b).mean()
