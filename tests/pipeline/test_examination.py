import json
import shutil
from dataclasses import replace

import pytest
from PIL import Image, ImageOps

import artsim
from artsim.encoders.checkpoint import load_checkpoint, save_checkpoint
from artsim.encoders.model_store import get_bundled_model_directory, get_user_model_directory

HARVEST = "vincent-van-gogh_the-harvest.jpg"


@pytest.fixture(scope="module")
def image_directory(starter, tmp_path_factory):
    """Two versions of one work, two other works, and a grayscale copy as the query."""
    directory = tmp_path_factory.mktemp("images")
    (works := directory / "works").mkdir()
    for name in (HARVEST, "albrecht-durer_lion.jpg", "leonardo-da-vinci_mona-lisa.jpg"):
        shutil.copy(starter / name, works)
    harvest = Image.open(starter / HARVEST)
    ImageOps.crop(harvest, 12).save(works / "trimmed.jpg")
    ImageOps.mirror(harvest).convert("L").save(directory / "query.jpg")
    artsim.add_to_collection("versions", works, artist="Vincent van Gogh")
    return directory


@pytest.fixture(scope="module")
def examination(image_directory):
    path = image_directory / "query.jpg"
    return artsim.examine(path, collection="versions", crop=(0, 0, 0.95, 1))


def test_examination_round_trips_through_json(examination):
    content = json.loads(json.dumps(artsim.as_json(examination)))
    loaded = artsim.Examination.from_json(content)
    assert artsim.as_json(loaded) == content
    assert loaded.source.match.change.mirrored
    assert loaded.source.versions[0].id == examination.source.versions[0].id
    assert loaded.image.tobytes() == examination.image.tobytes()


def test_examination_from_json_names_invalid_field(examination):
    content = artsim.as_json(examination)
    content["origin"]["finding"] = "authentic"
    with pytest.raises(artsim.ArtsimError, match=r"origin\.finding"):
        artsim.Examination.from_json(content)


def test_examination_image_rejects_replaced_file(examination, starter):
    content = artsim.as_json(examination) | {"file": str(starter / HARVEST)}
    with pytest.raises(artsim.ArtsimError, match="has changed"):
        _ = artsim.Examination.from_json(content).image


def test_neighbor_score_is_cosine_for_source_and_versions(examination):
    source, (version,) = examination.source, examination.source.versions
    scores = {neighbor.id: neighbor.score for neighbor in examination.neighbours}
    assert examination.neighbours[0].id == source.id
    assert scores[source.id] < source.confidence - 0.02
    assert version.score == pytest.approx(scores[version.id], abs=1e-5)
    assert version.score < version.confidence - 0.02


def test_examine_all_batch_matches_single_and_isolates_unreadable_file(image_directory):
    query, lion = image_directory / "query.jpg", image_directory / "works/albrecht-durer_lion.jpg"
    missing = image_directory / "missing.jpg"
    paths = [lion, query, missing, lion, missing, missing]  # three batches of two
    results = list(artsim.examine_all(paths, collection="versions"))
    assert [result.file for result in results] == list(map(str, paths))
    assert [isinstance(r, artsim.Unreadable) for r in results] == [p is missing for p in paths]
    for batched, single in (
        (results[0], results[3]),
        (results[1], artsim.examine(query, collection="versions")),
    ):
        assert batched.source.id == single.source.id
        assert batched.origin.ai_probability == pytest.approx(
            single.origin.ai_probability, abs=0.02
        )
        assert batched.neighbours[0].score == pytest.approx(single.neighbours[0].score, abs=0.01)


def test_source_finding_is_independent_of_origin_detector(examination, image_directory, home):
    """The `home` fixture isolates the activated detector, which calls every image generated."""
    detector = load_checkpoint(get_bundled_model_directory("origin"))
    weights = detector.weights | {"bias": detector.weights["bias"] + 50}
    save_checkpoint(replace(detector, weights=weights), get_user_model_directory("origin"))
    artsim.add_to_collection("versions", image_directory / "works", artist="Vincent van Gogh")
    result = artsim.examine(examination.file, collection="versions", crop=examination.crop)
    assert result.origin.ai_probability > 0.99
    assert result.source.confidence == examination.source.confidence


def test_examine_judges_canvas_cut_from_full_resolution_photograph(starter, tmp_path):
    """At 1,024 px, the canvas would be too small to judge."""
    painting = Image.open(starter / "vincent-van-gogh_the-harvest.jpg").resize((600, 460))
    photograph = Image.new("RGB", (4000, 3000), (200, 196, 186))
    photograph.paste(ImageOps.expand(painting, 40, (50, 34, 20)), (1500, 1100))
    photograph.save(tmp_path / "room.jpg")
    result = artsim.examine(tmp_path / "room.jpg")
    assert result.origin.finding == "no_ai_signs"
    assert result.origin.canvas[0] == pytest.approx((1540 / 4000, 1140 / 3000), abs=0.012)
    content = artsim.as_json(result)
    assert artsim.as_json(artsim.Examination.from_json(content)) == content
