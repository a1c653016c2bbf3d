"""End-to-end runs of the first paper's recipe on the example data, with interruptions."""

import json
import multiprocessing
import random
import shutil
import time

import numpy as np
import pytest
from typer.testing import CliRunner

from artsim import cli
from artsim.datasets.example import get_example_directory
from artsim.datasets.reading import DataSelection, load_data
from artsim.encoders.checkpoint import load_checkpoint
from artsim.encoders.model_store import has_user_model
from artsim.jobs.launch import start_job
from artsim.pipeline.activation import activate_run, list_active_models, restore_model
from artsim.pipeline.comparison import compare
from artsim.pipeline.evaluation import evaluate, run_results
from artsim.pipeline.recipes import get_recipe
from artsim.pipeline.registry import load_active_model, load_model
from artsim.pipeline.training import train
from artsim.runtime.errors import ArtsimError, Cancelled
from artsim.runtime.tables import read_table, write_table
from artsim.training.recipe import parse_settings
from artsim.training.runs import get_run_directory, load_run
from tests.training import targets
from tests.training.targets import SMALL_SETTINGS, build_cancelling_progress, fit_linear_model


@pytest.fixture(scope="module", autouse=True)
def module_home(new_home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARTSIM_HOME", str(directory := new_home()))
        yield directory


@pytest.fixture(scope="module")
def reference_run(module_home):
    return train("siamese", "example", name="reference", settings=SMALL_SETTINGS)


@pytest.fixture(scope="module")
def process_context():
    """A multiprocessing context whose processes start with torch imported."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch._dynamo", "artsim.baselines.siamese.network"])
    return context


def get_weights_digest(name):
    return load_checkpoint(get_run_directory(name)).digest


def test_train_lowers_loss_and_reports_baselines(reference_run):
    results = run_results("reference")
    assert results.history[-1]["loss"] < results.history[0]["loss"]
    model_row, clip, dino = results.tables[0].rows
    assert (clip["Model"], dino["Model"]) == ("Raw CLIP", "Raw DINOv2 (small)")
    assert model_row["Gap"].value > clip["Gap"].value
    assert len(results.mistakes[0].pictures) == 3
    reevaluated = evaluate("siamese", "example", run="reference").tables[0].rows[0]
    assert reevaluated["Gap"] == pytest.approx(model_row["Gap"], abs=1e-4)
    with pytest.raises(ArtsimError, match="its training pictures"):
        evaluate("siamese", "example", run="reference", split="80/10/10")


def test_cancelled_run_resumes_to_identical_weights(reference_run):
    with pytest.raises(Cancelled):
        train(
            "siamese",
            "example",
            name="stopped",
            settings=SMALL_SETTINGS,
            progress=build_cancelling_progress(7),
        )
    with pytest.raises(ArtsimError, match="has not finished"):
        activate_run("stopped")
    with pytest.raises(ArtsimError, match="other data or settings"):
        train("siamese", "example", name="stopped", settings=SMALL_SETTINGS, seed=1)
    # A run that restarted from step 0 would be cancelled at step 6.
    train(
        "siamese",
        "example",
        name="stopped",
        settings=SMALL_SETTINGS,
        progress=build_cancelling_progress(6),
    )
    assert get_weights_digest("stopped") == get_weights_digest("reference")
    assert run_results("stopped").history == run_results("reference").history
    assert get_weights_digest(
        train("siamese", "example", settings=SMALL_SETTINGS, seed=1).name
    ) != get_weights_digest("reference")


def test_killed_run_resumes_to_identical_weights(reference_run, module_home, process_context):
    rng = random.Random(0)
    for delay in [*(rng.uniform(0.02, 0.2) for _ in range(4)), None]:
        arguments = str(module_home), "killed", (step_event := process_context.Event())
        child = process_context.Process(target=targets.train_with_frequent_saves, args=arguments)
        child.start()
        while child.is_alive() and not step_event.wait(0.05):
            pass
        child.join(delay)
        child.kill(), child.join()
        assert child.exitcode in (0, -9)
    assert child.exitcode == 0
    assert get_weights_digest("killed") == get_weights_digest("reference")


def test_killed_activation_leaves_a_complete_model(reference_run, module_home, process_context):
    directories = [
        reference_run.folder,
        train("siamese", "example", settings=SMALL_SETTINGS | {"epochs": 1}).folder,
    ]
    expected_identities, rng = (
        {load_model(directory).identity for directory in directories},
        random.Random(0),
    )
    for _ in range(8):
        arguments = str(module_home), directories, (activation_event := process_context.Event())
        child = process_context.Process(target=targets.switch_models_forever, args=arguments)
        child.start()
        assert activation_event.wait(60)
        time.sleep(rng.uniform(0, 0.05))
        child.kill(), child.join()
        assert child.exitcode == -9
        assert (
            not has_user_model("pairs")
            or load_active_model("pairs").identity in expected_identities
        )
    restore_model("pairs")


def test_two_processes_match_single_process_steps(reference_run, tmp_path):
    job = start_job("train", "tests.training.targets:train_distributed", {}, processes=2)
    status = job.wait(300)
    assert status.state == "finished", job.log()
    assert status.result["processes"] == "2"
    assert status.result["weights"] == pytest.approx(fit_linear_model(tmp_path)[0], abs=1e-5)
    assert [row["epoch"] for row in job.metrics()] == [1, 2, 3, 4]
    assert load_run("distributed").finished


def test_activated_run_is_used_by_compare_until_restored(reference_run, module_home, starter):
    paintings = sorted(starter.glob("*.jpg"))[:2]
    assert activate_run("reference") == "pairs"
    assert list_active_models()["pairs"] == "reference"
    assert compare(*paintings).model == load_model(reference_run.folder).identity
    info = load_active_model("pairs").info
    scores = info.histogram
    assert len(scores.positive) == len(
        load_data(DataSelection("example")).select_splits("val").pairs
    )
    assert np.mean(scores.negative) < info.threshold < np.mean(scores.positive)
    restore_model("pairs")
    assert list_active_models()["pairs"] is None


def test_corrupt_checkpoint_or_state_is_rejected(reference_run):
    copy = shutil.copytree(reference_run.folder, get_run_directory("corrupt"))
    (weights,) = copy.glob("weights-*.safetensors")
    weights.write_bytes(weights.read_bytes()[:-2] + b"\1\2")
    with pytest.raises(ArtsimError, match="is damaged"):
        activate_run("corrupt")
    assert not has_user_model("pairs")

    with pytest.raises(Cancelled):
        train(
            "siamese",
            "example",
            name="truncated",
            settings=SMALL_SETTINGS,
            progress=build_cancelling_progress(2),
        )
    (state,) = get_run_directory("truncated").glob("state/*.safetensors")
    state.write_bytes(state.read_bytes()[:5000])
    with pytest.raises(ArtsimError, match=r"saved state .* is corrupt"):
        train("siamese", "example", name="truncated", settings=SMALL_SETTINGS)


def test_train_command_reports_both_splits_with_and_without_captions(reference_run, tmp_path):
    data = shutil.copytree(get_example_directory(), tmp_path / "data")
    rows = [row | {"caption": row["title"]} for row in read_table(data / "pictures.csv", [])]
    write_table(data / "pictures.csv", list(rows[0]), rows)
    options = ["--set", "layers=1", "--set", "epochs=2", "--set", "feed-forward=32"]
    command = ["train", "siamese", str(data), *options, "--out", str(tmp_path / "out"), "--json"]
    output = json.loads(CliRunner().invoke(cli.build_app(), command, catch_exceptions=False).stdout)
    image_only, fused = output["tables"][0]["rows"][:2]
    assert "with captions" in fused["Model"] and fused["Mean s+"] != image_only["Mean s+"]
    splits = [row["Split"] for row in output["tables"][1]["rows"]]
    assert splits == [s + c for s in ("70/15/15", "80/10/10") for c in ("", ", with captions")]
    assert load_model(tmp_path / "out").has_caption_fusion
    assert not any(str(tmp_path) in p.read_text("utf-8") for p in tmp_path.glob("out/*.json"))


def test_recipe_defaults_match_the_papers():
    first, second = (get_recipe(name).settings().model_dump() for name in ("siamese", "finetune"))
    assert first.items() >= {"batch_size": 32, "learning_rate": 3e-4, "weight_decay": 1e-4}.items()
    assert second.items() >= {"iterations": 20_000, "blocks": 2, "learning_rate": 1e-4}.items()


@pytest.mark.parametrize(
    "override",
    [{"epochs": 0}, {"epochs": 1.5}, {"dropout": "nan"}, {"heads": 7}, {"captions": 2}, {"lr": 1}],
)
def test_parse_settings_error_names_the_invalid_setting(override):
    with pytest.raises(ArtsimError, match=next(iter(override))):
        parse_settings(get_recipe("siamese"), override)


def test_train_reports_corrupt_image_and_succeeds_after_replacement(reference_run, tmp_path):
    data = shutil.copytree(get_example_directory(), tmp_path / "data")
    image_path = min(data.glob("detail/*.jpg"))
    content = image_path.read_bytes()
    image_path.write_bytes(content[:300])
    with pytest.raises(ArtsimError, match=image_path.name):
        train("siamese", data, name="repaired", settings=SMALL_SETTINGS)
    image_path.write_bytes(content)
    assert train("siamese", data, name="repaired", settings=SMALL_SETTINGS).finished


def test_split_with_too_few_pairs_skips_only_its_row(reference_run):
    settings = SMALL_SETTINGS | {"epochs": 1, "both_splits": True}
    run = train("siamese", "example", settings=settings, subset=14, on="val")
    first, second = run_results(run.name).tables[1].rows
    assert first["Pairs"] > 0
    assert second == {"Split": "80/10/10: too few pairs"}
