from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from artsim.artwork_detection.inference import find_canvases
from artsim.artwork_detection.model import load_active_segmenter
from artsim.artwork_detection.quadrilateral import (
    compute_coverage,
    fit_quadrilateral,
    snap_to_edges,
)
from artsim.artwork_detection.scenes import render_scene
from artsim.encoders.encode import encode_images
from artsim.images import geometry
from artsim.images.loader import load_picture

TILTED_CORNERS = np.array([[0.22, 0.18], [0.8, 0.23], [0.78, 0.76], [0.2, 0.8]])


@pytest.fixture(scope="module")
def painting(starter):
    return load_picture(starter / "vincent-van-gogh_the-harvest.jpg").image


def find_image_canvases(images, load_enlarged=None):
    features = encode_images(images, ["tokens"])
    return find_canvases(load_active_segmenter(), images, features, load_enlarged)


def render_on_wall(painting, corners, size):
    to_scene = geometry.fit_corner_homography(corners)
    return geometry.warp_image(np.asarray(painting), to_scene, size, (205, 200, 190))


@given(st.lists(st.floats(-0.04, 0.04), min_size=8, max_size=8))
def test_fit_quadrilateral_recovers_corners_despite_stray_patches(offsets):
    corners = TILTED_CORNERS + np.reshape(offsets, (4, 2))
    mask = compute_coverage(corners, 16)
    mask[0, 15], mask[15, 3], mask[8, 8] = 1, 1, 0
    assert fit_quadrilateral(mask) == pytest.approx(corners, abs=0.07)


def test_fit_quadrilateral_returns_none_for_empty_mask():
    assert fit_quadrilateral(np.zeros((16, 16))) is None


def test_snap_to_edges_moves_corners_to_edges_and_reports_support(painting):
    scene = render_on_wall(painting, TILTED_CORNERS, (600, 500))
    initial = TILTED_CORNERS + np.array([[0.02, 0], [0, -0.02], [0.015, 0.015], [-0.02, 0]])
    corners, support = snap_to_edges(scene, initial)
    assert corners == pytest.approx(TILTED_CORNERS, abs=0.01)
    assert support > 0.9
    assert snap_to_edges(np.full_like(scene, 200), initial)[1] == 0


def test_find_canvases_leaves_bare_paintings_whole(starter):
    images = [load_picture(path).image for path in sorted(starter.glob("*.jpg"))[::3]]
    canvases = find_image_canvases(images)
    assert [canvas.corners for canvas in canvases] == [None] * len(images)
    assert [canvas.image for canvas in canvases] == images


def test_find_canvases_cuts_inside_frame(painting):
    framed = ImageOps.expand(painting, painting.width // 10, (60, 40, 20))
    (canvas,) = find_image_canvases(
        [Image.fromarray(render_on_wall(framed, TILTED_CORNERS, (900, 700)))]
    )
    inner = np.abs(geometry.CORNERS - (1 - np.divide(painting.size, framed.size)) / 2)
    expected = geometry.transform_points(geometry.fit_corner_homography(TILTED_CORNERS), inner)
    assert canvas.corners == pytest.approx(expected, abs=0.025)
    assert canvas.map_to_image(geometry.CORNERS) == pytest.approx(canvas.corners, abs=1e-5)


def test_find_canvases_cuts_small_canvas_from_enlarged_image(painting):
    corners = 0.3 + 0.4 * TILTED_CORNERS
    full = Image.fromarray(render_on_wall(painting, corners, (3200, 2400)))
    reduced = full.reduce(4)
    (small,) = find_image_canvases([reduced])
    (large,) = find_image_canvases(
        [reduced], lambda _, factor: full.resize([round(factor * n) for n in reduced.size])
    )
    assert small.corners == pytest.approx(corners, abs=0.02)
    assert min(small.image.size) < 150
    assert min(large.image.size) == pytest.approx(448, abs=5)


def test_render_scene_returns_corners_of_picture():
    picture = Image.new("RGB", (300, 200), (0, 255, 0))
    green_fractions = []
    for seed in range(12):
        scene, corners = render_scene(picture, Random(seed))
        red, green, _ = np.asarray(scene.resize((32, 32)), float).transpose(2, 0, 1)
        if geometry.compute_area(corners) < 1:
            is_green, coverage = green > red + 60, compute_coverage(corners, 32)
            green_fractions.append([is_green[coverage == 1].mean(), is_green[coverage == 0].mean()])
    inside, outside = np.mean(green_fractions, 0)
    assert inside > 0.95 and outside < 0.25
