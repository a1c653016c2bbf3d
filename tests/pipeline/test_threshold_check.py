import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import artsim
from artsim.ai_detection.active_model import load_active_detector
from artsim.cli import build_app
from artsim.encoders.checkpoint import save_checkpoint
from artsim.encoders.model_store import get_user_model_directory
from artsim.pipeline.activation import list_active_models
from artsim.pipeline.registry import load_bundled_model


@pytest.fixture
def paths(home, starter):
    paths = sorted(starter.glob("vincent-van-gogh*.jpg"))[:2]
    artsim.add_to_collection("mine", paths)
    return paths


def activate_biased_detector(bias):
    checkpoint = load_bundled_model("origin").checkpoint
    weights = checkpoint.weights | {"bias": checkpoint.weights["bias"] + bias}
    save_checkpoint(replace(checkpoint, weights=weights), get_user_model_directory("origin"))


def test_check_origin_threshold_tightens_until_no_work_is_positive(paths):
    activate_biased_detector(50)
    identity = load_active_detector().identity
    report = artsim.check_origin_threshold("mine")
    assert (sorted(report.positive_ids), report.is_tightened) == ([1, 2], True)
    assert report.model.endswith("+tightened") and identity not in report.model

    second_report = artsim.check_origin_threshold("mine")
    assert (second_report.positive_ids, second_report.is_tightened) == ((), False)
    result = artsim.examine(paths[0], collection="mine")
    assert result.models["origin"] == second_report.model
    assert "collection “mine”" in result.origin.error_rates
    assert "stays tightened" in result.origin.error_rates

    activate_biased_detector(40)  # the check was of another model
    assert load_active_detector().info.threshold_check is None


def test_check_threshold_command_records_clean_check_until_restored(paths):
    identity = load_active_detector().identity
    report = json.loads(
        CliRunner().invoke(build_app(), ["check-threshold", "mine", "--json"]).stdout
    )
    assert (report["work_count"], report["positive_ids"]) == (2, [])
    assert (
        report["model"].endswith("+checked")
        and report["model"] in artsim.info()["models"]["origin"]
    )
    assert list_active_models()["origin"] == "The shipped model, checked on mine"
    artsim.restore_model("origin")
    assert load_active_detector().identity == identity


def test_check_origin_threshold_rejects_empty_collection(home):
    artsim.create_collection("empty")
    with pytest.raises(artsim.ArtsimError, match="no works"):
        artsim.check_origin_threshold("empty")
