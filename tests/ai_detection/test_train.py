import shutil

import pytest

from artsim.pipeline.evaluation import run_results
from artsim.pipeline.registry import load_model
from artsim.pipeline.training import train
from artsim.runtime.errors import ArtsimError
from tests.ai_detection.solarized_dataset import write_solarized_dataset


@pytest.fixture(scope="module")
def data_directory(starter, tmp_path_factory):
    return write_solarized_dataset(starter, tmp_path_factory.mktemp("data"))


@pytest.mark.parametrize(
    ("min_domain_size", "held_out_unit", "has_siglip"), [(5, "sources", True), (30, "works", False)]
)
def test_origin_recipe_separates_classes_and_reports_held_out_unit(
    data_directory, monkeypatch, min_domain_size, held_out_unit, has_siglip
):
    monkeypatch.setattr("artsim.ai_detection.cross_validation.MIN_DOMAIN_SIZE", min_domain_size)
    monkeypatch.setattr("artsim.ai_detection.evaluate._MAX_CONTROL_COUNT", 1)
    monkeypatch.setattr("artsim.ai_detection.evaluate._MAX_MASKED_COUNT", 1)
    run = train(
        "origin",
        data_directory,
        name=f"origin-{held_out_unit}",
        settings={"siglip": has_siglip, "augmented_count": 4},
    )
    assert ("siglip" in load_model(run.folder).checkpoint.encoders) == has_siglip
    info, results = load_model(run.folder).info, run_results(run.name)
    assert info.thresholds[0] < info.thresholds[1]
    assert info.rates.true_positive_rate > 0.5
    assert info.rates.false_positive_rate == pytest.approx(1 / 22)  # the floor for 0 of 21
    assert f"With {held_out_unit} left out in turn" in [table.title for table in results.tables]
    (histogram,) = results.histograms
    assert min(histogram.positive) > max(histogram.negative)


def test_origin_recipe_counts_only_training_images_toward_domain_size(data_directory, monkeypatch):
    """All 3 domains have 9 images per class, but 2 of them have only 6 in the train split."""
    monkeypatch.setattr("artsim.ai_detection.cross_validation.MIN_DOMAIN_SIZE", 7)
    monkeypatch.setattr("artsim.ai_detection.evaluate._MAX_CONTROL_COUNT", 1)
    monkeypatch.setattr("artsim.ai_detection.evaluate._MAX_MASKED_COUNT", 1)
    run = train(
        "origin",
        data_directory,
        name="origin-domain-size",
        settings={"siglip": False, "augmented_count": 4},
    )
    assert load_model(run.folder).info.held_out_unit == "works"


def test_origin_recipe_rejects_data_without_generated_images(starter, tmp_path):
    shutil.copytree(starter, tmp_path / "human", ignore=shutil.ignore_patterns("*.csv"))
    with pytest.raises(ArtsimError, match="5 different generated images, got 0"):
        train("origin", tmp_path)
