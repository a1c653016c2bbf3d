import pytest
from PIL import Image

import artsim


@pytest.fixture(scope="module")
def painting_loader(starter):
    """Load the starter painting whose file name ends in a given suffix."""

    def load_painting(suffix):
        (path,) = starter.glob(f"*{suffix}.jpg")
        return Image.open(path).convert("RGB")

    return load_painting


@pytest.fixture
def image_examiner(tmp_path):
    """Save an image as a JPEG and examine it, by default against the starter collection."""

    def examine_image(image, **options):
        image.save(path := tmp_path / "query.jpg", quality=88)
        return artsim.examine(path, **options)

    return examine_image
