import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from artsim.copy_detection.alignment.tokens import (
    PATCH_CENTERS,
    is_plausible_homography,
    match_tokens,
)
from artsim.encoders.head import l2_normalize
from artsim.images import geometry

HOMOGRAPHIES = st.lists(st.floats(-0.15, 0.15), min_size=8, max_size=8).map(
    lambda offsets: geometry.fit_corner_homography(geometry.CORNERS + np.reshape(offsets, (4, 2)))
)


@given(HOMOGRAPHIES)
def test_overlap_polygons_lie_inside_both_images(homography):
    for compute_overlap in (geometry.compute_target_overlap, geometry.compute_source_overlap):
        region = compute_overlap(homography)
        assert region.min() > -1e-4
        assert region.max() < 1 + 1e-4
        assert geometry.compute_area(region) > 0.3


@given(HOMOGRAPHIES, st.sampled_from([(60, 90), (300, 200)]))
def test_warp_image_agrees_with_transform_points(homography, size):
    pixels = np.zeros((200, 300), np.float32)
    pixels[72:88, 172:188] = 1
    warped = geometry.warp_image(pixels, homography, size, (0,))
    y, x = (((axis + 0.5) * warped).sum() / warped.sum() for axis in np.indices(warped.shape))
    expected = geometry.transform_points(homography, np.array([0.6, 0.4])) * size
    assert (x, y) == pytest.approx(expected, abs=0.6)


@given(st.integers(0, 3), st.booleans(), st.integers(0, 99))
def test_match_tokens_recovers_orientation_with_half_outliers(rotation_count, is_flipped, seed):
    rng = np.random.default_rng(seed)
    first = l2_normalize(rng.normal(size=(16, 16, 64)))
    flipped = first[:, ::-1] if is_flipped else first
    second = np.rot90(flipped, -rotation_count).reshape(256, 64).copy()
    second[rng.permutation(256)[:128]] = l2_normalize(rng.normal(size=(128, 64)))
    expected = np.linalg.matrix_power(geometry.ROTATION_90, rotation_count)
    expected = expected @ geometry.HFLIP if is_flipped else expected
    actual = match_tokens(first.reshape(256, 64), second).homography
    assert geometry.transform_points(actual, PATCH_CENTERS) == pytest.approx(
        geometry.transform_points(expected, PATCH_CENTERS), abs=0.01
    )


def test_is_plausible_homography_rejects_degenerate_transforms():
    self_intersecting = geometry.fit_corner_homography(geometry.CORNERS[[0, 1, 3, 2]])
    assert is_plausible_homography(geometry.build_crop_homography(0, 0, 0.5, 0.5))
    assert not is_plausible_homography(self_intersecting)
    assert not is_plausible_homography(geometry.build_crop_homography(0, 0, 1, 0.05))
    assert not is_plausible_homography(geometry.build_crop_homography(0.9, 0, 1.9, 1))
