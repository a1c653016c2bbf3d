from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from artsim.images.padding import Padding, pad_image


@given(st.integers(1, 200), st.integers(1, 200), st.sampled_from(get_args(Padding)))
def test_pad_image_round_trips_to_lanczos_resize(width, height, padding):
    noise = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    image = Image.fromarray(noise)
    padded = pad_image(image, 96, padding)
    inner = padded.remove_padding(padded.image)
    assert padded.image.size == (96, 96)
    assert max(inner.size) == 96
    assert abs(min(inner.size) - 96 * min(image.size) / max(image.size)) < 1
    assert inner == image.resize(inner.size, Image.Resampling.LANCZOS)


@pytest.mark.parametrize(
    ("padding", "column"),
    [
        ("zeros", [0, 0, 1, 2, 3, 0, 0]),
        ("reflection", [2, 1, 1, 2, 3, 3, 2]),
        ("clamping", [1, 1, 1, 2, 3, 3, 3]),
        ("repetition", [2, 3, 1, 2, 3, 1, 2]),
    ],
)
def test_pad_image_fills_margins_by_mode(padding, column):
    rows = np.broadcast_to(np.uint8([1, 2, 3])[:, None, None], (3, 7, 3))
    assert (
        np.asarray(pad_image(Image.fromarray(rows), 7, padding).image)[:, 0, 0].tolist() == column
    )
