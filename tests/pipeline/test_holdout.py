import shutil

import pytest

import artsim
from artsim.datasets.example import get_example_directory
from artsim.encoders.checkpoint import compute_tensor_digest, load_checkpoint
from artsim.encoders.model_store import get_bundled_model_directory
from artsim.pipeline.holdout import TRAINING_IMAGES
from artsim.runtime.tables import read_table, write_table

SETTINGS = {"layers": 0, "epochs": 1, "both_splits": False}


@pytest.fixture(scope="module")
def run():
    return artsim.train("siamese", "example", name="holdout", settings=SETTINGS)


@pytest.fixture
def renamed_copy(tmp_path):
    """The example data set in a directory with another name."""
    return shutil.copytree(get_example_directory(), tmp_path / "other-name")


def list_files(directory, split):
    rows = read_table(directory / "pictures.csv", ["file"])
    return [directory / row["file"] for row in rows if row["split"] == split]


def test_evaluate_rejects_new_split_of_renamed_training_data(run, renamed_copy):
    with pytest.raises(artsim.ArtsimError, match=r"of the \d+ pictures .* training pictures"):
        artsim.evaluate("siamese", renamed_copy, run=run.name, split="40/20/40", seed=1)


def test_evaluate_accepts_renamed_training_data_with_same_split(run, renamed_copy):
    table = artsim.evaluate("siamese", renamed_copy, run=run.name).tables[0]
    assert table.rows[0]["Pairs"] == artsim.run_results(run.name).tables[0].rows[0]["Pairs"]
    assert "Left out" not in table.note


def test_evaluate_rejects_validation_images_as_test_split(run, renamed_copy):
    rows = read_table(table := renamed_copy / "pictures.csv", ["file"])
    swapped = {"train": "train", "val": "test", "test": "val"}
    write_table(table, list(rows[0]), [row | {"split": swapped[row["split"]]} for row in rows])
    with pytest.raises(artsim.ArtsimError, match="training pictures"):
        artsim.evaluate("siamese", renamed_copy, run=run.name)


def test_evaluate_excludes_single_training_image_and_reports_it(run, renamed_copy):
    shutil.copy(list_files(renamed_copy, "train")[0], list_files(renamed_copy, "test")[-1])
    table = artsim.evaluate("siamese", renamed_copy, run=run.name).tables[0]
    assert table.rows[0]["Pairs"] == artsim.run_results(run.name).tables[0].rows[0]["Pairs"] - 1
    assert "Left out: 1 picture" in table.note


def test_evaluate_accepts_other_data_named_like_bundled_training_data(tmp_path):
    directory = shutil.copytree(get_example_directory(), tmp_path / "corpus")
    assert artsim.evaluate("siamese", directory, split="40/20/40").tables[0].rows[0]["Pairs"] > 0


def test_train_records_digest_of_content_not_of_paths(run, renamed_copy):
    def train_and_get_digest(name):
        trained = artsim.train("siamese", renamed_copy, name=name, settings=SETTINGS)
        return load_checkpoint(trained.folder).info["trained"]["data_digest"]

    expected = load_checkpoint(run.folder).info["trained"]["data_digest"]
    assert train_and_get_digest("same-content") == expected
    with list_files(renamed_copy, "train")[0].open("ab") as file:
        file.write(b"\0")
    assert train_and_get_digest("other-content") != expected


@pytest.mark.parametrize("name", ["artist", "baseline", "origin", "pairs", "siamese", "source"])
def test_bundled_checkpoint_records_training_images(name):
    checkpoint = load_checkpoint(get_bundled_model_directory(name))
    expected = compute_tensor_digest(checkpoint.auxiliary[TRAINING_IMAGES])
    assert checkpoint.info["trained"]["data_digest"] == expected
