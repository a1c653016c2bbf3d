import shutil
from pathlib import Path

import pytest

from artsim.datasets.records import Item
from artsim.pipeline.evaluation import run_results
from artsim.pipeline.registry import load_bundled_model
from artsim.pipeline.training import train
from artsim.runtime.errors import ArtsimError
from artsim.style_retrieval.fitting import RARE_ARTIST_LABEL, assign_artist_labels
from tests.ai_detection.solarized_dataset import write_solarized_dataset


def test_assign_artist_labels_uses_imitated_artist_and_pools_rare_artists():
    items = [Item(path=Path(), artist=name) for name in ("A B", "b, a", "Rare", "")]
    items += [Item(path=Path(), role="generated", imitates=name) for name in ("A B", "Rare", "")]
    expected = ["a b", "a b", RARE_ARTIST_LABEL, RARE_ARTIST_LABEL, "a b", "", ""]
    assert assign_artist_labels(items, 2).tolist() == expected


def test_artist_recipe_outperforms_raw_encoders(starter, tmp_path):
    run = train("artist", write_solarized_dataset(starter, tmp_path))
    model_row, *baseline_rows = run_results(run.name).tables[0].rows
    assert model_row["Mean"] > max(row["Mean"] for row in baseline_rows)


def test_artist_recipe_rejects_data_without_artists(starter, tmp_path):
    shutil.copytree(starter, tmp_path / "human", ignore=shutil.ignore_patterns("*.csv"))
    with pytest.raises(ArtsimError, match=r"No training painting in .* has an artist"):
        train("artist", tmp_path)


def test_artist_info_round_trips_stored_keys():
    head = load_bundled_model("artist")
    assert head.info.to_json() == head.checkpoint.info
    assert sum(head.info.reference_counts.values()) == len(head.weights["painters"])
