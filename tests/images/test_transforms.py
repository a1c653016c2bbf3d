import pytest
from PIL import Image

from artsim.images.formats import ImageError
from artsim.images.transforms import crop_image


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ((0.8, 0, 0.2, 1), "left (80%) must be less than right (20%)"),
        ((0, 0.5, 1, 0.5), "top (50%) must be less than bottom (50%)"),
        ((0, 0, 2, 1), "from 0 to 1, got (0, 0, 2, 1)"),
        ((0, 0, float("nan"), 1), "from 0 to 1"),
        ((0, 0, 0.1, 1), "too small: 10 x 100 pixels"),
    ],
)
def test_crop_image_error_names_invalid_edge(box, expected):
    with pytest.raises(ImageError) as error:
        crop_image(Image.new("RGB", (100, 100)), box)
    assert expected in str(error.value)
