import random

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import artsim
from artsim.copy_detection import inference, verification
from artsim.copy_detection.augmentations import REPAINTED_WALL_SCENE
from artsim.copy_detection.evidence import evidence
from artsim.copy_detection.inference import match_pictures
from artsim.images import geometry
from artsim.images.augmentations import render_wall_scene
from artsim.images.transforms import adjust_hue, crop_image, hflip_image, rotate_image
from artsim.runtime.home import get_bundled_directory


def render_collage(image):
    collage = Image.new("RGB", (1000, 800), "#d9d2c3")
    fractal = Image.effect_mandelbrot((440, 700), (-2, -1.5, 1, 1.5), 40)
    collage.paste(ImageOps.colorize(fractal, "navy", "orange"), (30, 50))
    ImageDraw.Draw(collage).text((520, 90), "Fine art print, 19.99", "black", font_size=44)
    collage.paste(ImageOps.contain(image, (440, 440)), (520, 330))
    return collage


# Each value is the transform, a phrase expected in `Change.words`, and `Change.altered`.
TRANSFORMS = {
    "downscale": (lambda image: image.reduce(2), "no change found", False),
    "hflip": (hflip_image, "mirrored", True),
    "rotate_90": (lambda image: rotate_image(image, 90), "turned 90 degrees clockwise", True),
    "rotate_270": (lambda image: rotate_image(image, -90), "turned 90 degrees anticlockwise", True),
    "rotate_137": (lambda image: rotate_image(image, 137), "turned 137 degrees clockwise", True),
    "transpose": (lambda image: rotate_image(hflip_image(image), 90), "mirrored, turned 90", True),
    "adjust_hue": (lambda image: adjust_hue(image, 120), "colours changed", True),
    "grayscale": (lambda image: image.convert("L"), "greyscale", True),
    "crop": (lambda image: crop_image(image, (0, 0, 0.5, 0.5)), "covers the upper left 25%", False),
    "collage": (render_collage, "of the suspect picture", False),
}
BLANK_IMAGES = {
    "white": Image.new("RGB", (500, 400), "white"),
    "gradient": Image.linear_gradient("L").resize((500, 400)),
    "scanner_noise": Image.effect_noise((500, 400), 3),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_examine_finds_source_and_describes_change(image_examiner, painting_loader, name):
    transform, expected_phrase, is_altered = TRANSFORMS[name]
    result = image_examiner(transform(painting_loader("summertime")))
    assert result.source.title == result.neighbours[0].title == "Summertime"
    assert result.source.confidence > 0.9
    assert expected_phrase in result.source.match.change.words
    assert result.source.match.change.altered == is_altered
    assert not result.source.match.change.repainted
    assert result.summary.startswith("An altered copy" if is_altered else "A reproduction")


@pytest.mark.parametrize("seed", range(3))
def test_examine_matches_wall_scene_without_ai_finding(image_examiner, painting_loader, seed):
    result = image_examiner(render_wall_scene(painting_loader("galette"), random.Random(seed)))
    assert "Galette" in result.source.title
    assert result.origin.finding != "ai"


def test_examine_matches_generated_repaint_by_content_instead_of_style():
    result = artsim.examine(get_bundled_directory("assets") / "cases" / "case-1.jpg")
    assert result.source.artist == "Frédéric Bazille"
    assert not result.source.versions
    assert result.source.match.change.altered
    assert len(result.source.match.correspondences) >= 4
    assert result.origin.finding == "ai"


def test_match_pictures_localizes_inserted_region(painting_loader):
    reference = painting_loader("the-harvest")
    query = reference.copy()
    query.paste(painting_loader("mona-lisa").resize((120, 160)), (430, 300))
    match = match_pictures(query, reference)
    assert match.change.repainted
    assert "lower right" in match.change.words
    difference = evidence(query, reference, match).difference.resize(reference.size)
    red, green, _ = np.asarray(difference, int).T
    is_tinted = red - green > 60
    assert is_tinted[440:540, 310:450].mean() > 0.6
    assert is_tinted[:400].mean() < 0.01


def test_match_pictures_aligns_within_two_pixels(painting_loader):
    reference = painting_loader("the-harvesters")
    corners = np.array([[0.15, 0.08], [0.85, 0.22], [0.83, 0.8], [0.12, 0.92]])
    homography = geometry.fit_corner_homography(corners)
    pixels = geometry.warp_image(np.asarray(reference), homography, (800, 600), (90, 90, 90))
    query = Image.fromarray(pixels)
    match = match_pictures(query, reference)
    query_points, reference_points = np.array(match.correspondences).transpose(1, 0, 2)
    assert 4 <= len(query_points) <= 8
    expected_points = geometry.transform_points(homography, reference_points)
    assert np.abs(expected_points - query_points).max() < 2 / 600
    assert "seen at an angle" in match.change.words
    rendered = evidence(query, reference, match)
    assert np.abs(np.asarray(rendered.aligned, float) - np.asarray(rendered.original)).mean() < 12


def test_verify_candidate_returns_median_refit_only_if_uncertain(painting_loader, monkeypatch):
    reference = painting_loader("the-harvest")
    fits, align_candidate = [], verification._align_candidate

    def record_alignment(*arguments):
        fits.append(align_candidate(*arguments))
        return fits[-1]

    monkeypatch.setattr(verification, "_align_candidate", record_alignment)
    match_pictures(reference.reduce(2), reference)
    assert len(fits) == 1

    fits.clear()
    monkeypatch.setattr(verification, "_is_uncertain", lambda _: True)
    monkeypatch.setattr(inference, "MATCH_THRESHOLD", 0)  # return the match at any confidence
    query = REPAINTED_WALL_SCENE.build_augmentation().apply(reference, random.Random(1))
    match = match_pictures(query, reference)
    confidences = [fit.confidence for fit in fits]
    assert min(confidences) < max(confidences)
    assert match.confidence == np.median(confidences)
    assert match_pictures(query, reference) == match


@pytest.mark.parametrize("name", BLANK_IMAGES)
def test_blank_image_matches_neither_collection_nor_itself(image_examiner, name):
    result = image_examiner(BLANK_IMAGES[name])
    assert result.source is None
    assert "almost blank" in result.origin.reason
    assert match_pictures(*[BLANK_IMAGES[name].convert("RGB")] * 2) is None


def test_examine_applies_and_records_crop(image_examiner, painting_loader):
    image = Image.new("RGB", (1200, 450))
    image.paste(painting_loader("poppies").resize((600, 450)))
    image.paste(painting_loader("summertime").resize((600, 450)), (600, 0))
    assert image_examiner(image, crop=(0, 0, 0.5, 1)).source.title == "Poppies"
    result = image_examiner(image, crop=(0.5, 0, 1, 1))
    assert (result.source.title, result.crop) == ("Summertime", (0.5, 0, 1, 1))
    with pytest.raises(artsim.ArtsimError, match="must be less than right"):
        image_examiner(image, crop=(0.5, 0, 0.2, 1))


def test_examine_finds_source_with_extreme_aspect_ratio(home, tmp_path, starter):
    scroll = Image.new("RGB", (6000, 300))
    for index, path in enumerate(sorted(starter.glob("*.jpg"))[:12]):
        scroll.paste(Image.open(path).resize((500, 300)), (500 * index, 0))
    scroll.save(path := tmp_path / "scroll.jpg")
    artsim.add_to_collection("scrolls", path)
    result = artsim.examine(path, collection="scrolls")
    assert result.source.file == "scroll.jpg"
    artsim.write_report([result], tmp_path / "report.pdf")
