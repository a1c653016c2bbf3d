from dataclasses import replace
from random import Random

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps, PngImagePlugin
from sklearn.datasets import load_sample_images

from artsim.ai_detection.active_model import load_active_detector
from artsim.ai_detection.error_rates import describe_expected_false_positives, format_error_rates
from artsim.ai_detection.evidence import render_origin_evidence
from artsim.ai_detection.inference import find_origins
from artsim.ai_detection.model import find_quality_problem
from artsim.artwork_detection.inference import Canvas
from artsim.encoders.encode import encode_images
from artsim.encoders.intermediates import compute_score_gradient
from artsim.images import geometry
from artsim.images.augmentations import (
    apply_camera_augmentation,
    apply_resave_augmentation,
    compress_image,
    render_wall_scene,
)
from artsim.images.loader import load_picture
from artsim.pipeline.registry import (
    build_model,
    load_bundled_model,
)

HARVEST_FILE_NAME = "vincent-van-gogh_the-harvest.jpg"


@pytest.fixture(scope="module")
def paintings(starter):
    return {path.name: load_picture(path).image for path in sorted(starter.glob("*.jpg"))}


def predict_images(images, detector=None):
    detector = detector or load_bundled_model("origin")
    return detector.predict_origin(images, encode_images(images, detector.fields))


def create_biased_detector(**info):
    """The repository holds almost no generated images, so this detector calls every image one."""
    checkpoint = load_bundled_model("origin").checkpoint
    weights = checkpoint.weights | {"bias": checkpoint.weights["bias"] + 50}
    return build_model(replace(checkpoint, weights=weights, info=checkpoint.info | info))


def find_file_origin(path):
    image = load_picture(path).image
    return find_origins(load_active_detector(), [Canvas(image)], encode_images([image]), [path])[0]


def render_screenshot():
    image = Image.new("RGB", (640, 400), "white")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 640, 36), "steelblue")
    draw.rectangle((0, 36, 130, 400), "gainsboro")
    for row in range(14):
        draw.text((150, 50 + 24 * row), f"Invoice {row * 37}: paid in full", "black", font_size=15)
    return image


def test_predict_origin_has_no_false_positives_on_starter_paintings(paintings):
    findings = [prediction.finding for prediction in predict_images(list(paintings.values()))]
    assert "ai" not in findings
    assert findings.count("no_ai_signs") >= 18


@pytest.mark.parametrize(
    "transform",
    [
        lambda image: compress_image(ImageOps.fit(image, (288, 216)), 50),
        lambda image: image.convert("L").convert("RGB"),
    ],
    ids=["small and compressed", "grayscale"],
)
def test_predict_origin_has_no_false_positives_on_degraded_paintings(paintings, transform):
    predictions = predict_images([transform(image) for image in list(paintings.values())[::3]])
    assert all(prediction.finding != "ai" for prediction in predictions)


def test_predict_origin_abstains_on_small_blank_and_out_of_distribution_images(paintings):
    photos = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    blanks = [Image.new("RGB", (400, 300), color) for color in ("white", "red")]
    thumbnail = paintings[HARVEST_FILE_NAME].resize((120, 90))
    predictions = predict_images([thumbnail, *blanks, render_screenshot(), *photos])
    expected = ["too_small", "blank", "blank", *["out_of_distribution"] * 3]
    assert [prediction.abstention_reason for prediction in predictions] == expected
    assert {prediction.finding for prediction in predictions} == {"inconclusive"}


def test_predict_origin_abstains_on_uncut_wall_scenes_at_any_score(paintings):
    detector, images = create_biased_detector(), list(paintings.values())[::7]
    assert {prediction.finding for prediction in predict_images(images, detector)} == {"ai"}
    scenes = [render_wall_scene(image, Random(seed)) for seed, image in enumerate(images)]
    assert {p.abstention_reason for p in predict_images(scenes, detector)} == {"wall_scene"}


def test_find_quality_problem_reports_blur_even_under_sharp_caption(paintings):
    for image in paintings.values():
        assert find_quality_problem(image) is None
        blurred = image.filter(ImageFilter.GaussianBlur(max(image.size) / 100))
        ImageDraw.Draw(blurred).text((5, 5), "Lot 7", "white", font_size=image.height / 16)
        assert find_quality_problem(blurred) == "blurred"


def test_predict_origin_applies_threshold_and_abstention_of_medium(paintings):
    image, media = paintings[HARVEST_FILE_NAME], load_bundled_model("origin").info.medium_metrics
    for update, expected in (
        ({"threshold": 99.0}, "between_thresholds"),
        ({"should_abstain": True}, "unreliable_medium"),
    ):
        changed = [m.to_json() | (update if m.medium == "" else {}) for m in media]
        (prediction,) = predict_images([image], create_biased_detector(medium_metrics=changed))
        assert (prediction.finding, prediction.abstention_reason) == ("inconclusive", expected)


def test_score_gradient_predicts_change_of_logit(paintings):
    detector = load_bundled_model("origin")
    features = encode_images([paintings[HARVEST_FILE_NAME]], detector.fields)
    gradient = compute_score_gradient(
        features, detector.weights, detector.projected_fields, "siglip_layers"
    ).reshape(6, 3, -1)
    step = np.zeros_like(gradient)
    step[:, 1] = 0.2 * gradient[:, 1] / np.square(gradient[:, 1]).sum()
    moved = features | {"siglip_layers": features["siglip_layers"] + step}
    assert (detector.embed(moved) - detector.embed(features))[0, 0] == pytest.approx(0.2, abs=0.02)


def test_find_origins_maps_regions_from_canvas_to_image(paintings, starter):
    image, corners = paintings[HARVEST_FILE_NAME], 0.5 * geometry.CORNERS + [0.5, 0]
    canvases, paths = [Canvas(image), Canvas(image, corners)], [starter / HARVEST_FILE_NAME] * 2
    whole, cut = find_origins(create_biased_detector(), canvases, encode_images([image] * 2), paths)
    areas = [sum(geometry.compute_area(np.array(r)) for r in f.regions) for f in (whole, cut)]
    assert areas == pytest.approx([0.23, 0.23 / 4], rel=0.25)
    assert (whole.canvas, cut.canvas) == (None, geometry.convert_to_points(corners))
    assert all(x >= 0.5 >= y for region in cut.regions for x, y in region)
    assert np.mean(render_origin_evidence(image, whole)) < 0.85 * np.mean(image)
    assert render_origin_evidence(image, replace(whole, regions=())) is None


def test_find_origins_states_rates_of_predicted_medium(starter):
    info, origin = load_active_detector().info, find_file_origin(starter / HARVEST_FILE_NAME)
    (older,) = (medium for medium in info.medium_metrics if medium.medium == "")
    rate, low, high = (100 * value for value in older.false_positive_rate)
    assert origin.medium == "older painting"
    assert f"Of {older.negative_count:,} human pictures that look like older" in origin.error_rates
    assert f"{rate:.1f}% ({low:.1f} to {high:.1f}%)" in origin.error_rates


def test_overall_rate_messages_use_checkpoint_rates():
    info = load_active_detector().info
    rate = info.rates.false_positive_rate
    assert f"1 in {round(1 / rate, -1):.0f} paintings" in format_error_rates(info, None)
    assert f"about {1000 * rate:.0f} to be wrongly" in describe_expected_false_positives(1000)
    assert f"1 in {1 / (1 - (1 - rate) ** 10):.0f}." in describe_expected_false_positives(10)


def test_find_origins_lets_metadata_override_finding_but_not_probability(paintings, tmp_path):
    info = PngImagePlugin.PngInfo()
    info.add_text("parameters", "a harvest\nSteps: 20, Seed: 1, Model: oils")
    paintings[HARVEST_FILE_NAME].save(tmp_path / "plain.png")
    paintings[HARVEST_FILE_NAME].save(tmp_path / "declared.png", pnginfo=info)
    plain, declared = (find_file_origin(tmp_path / name) for name in ("plain.png", "declared.png"))
    assert (plain.finding, plain.declared_ai, plain.rests_on) == ("no_ai_signs", False, "pixels")
    assert (declared.finding, declared.declared_ai, declared.rests_on) == ("ai", True, "metadata")
    assert declared.ai_probability == pytest.approx(plain.ai_probability)
    assert "Stable Diffusion (oils)" in declared.reason


@pytest.mark.parametrize(
    "augmentation", [apply_camera_augmentation, apply_resave_augmentation, render_wall_scene]
)
@pytest.mark.parametrize("size", [(32, 32), (512, 32), (300, 400)])
def test_augmentations_are_deterministic_per_seed_at_any_size(paintings, augmentation, size):
    image = paintings[HARVEST_FILE_NAME].resize(size)
    copies = [augmentation(image, Random(seed)) for seed in (0, 0, 1, 2, 3)]
    assert {copy.mode for copy in copies} == {"RGB"}
    assert copies[0] == copies[1] != copies[2]
