"""The public names that outside programs call: examine, compare and info."""

import hashlib
import json
import subprocess
import sys

import pytest
from PIL import Image
from typer.testing import CliRunner

import artsim
from artsim.cli import build_app
from artsim.images import transforms
from artsim.runtime.device import get_device


def run_command(*arguments):
    result = CliRunner().invoke(
        build_app(), [*map(str, arguments), "--json"], catch_exceptions=False
    )
    return result.exit_code, [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def files(starter, tmp_path):
    (empty := tmp_path / "empty.jpg").touch()
    wave = starter / "katsushika-hokusai_the-great-wave-off-kanagawa.jpg"
    return wave, empty, starter / "vincent-van-gogh_the-night-cafe.jpg"


def test_examine_prints_one_object_per_file_and_continues_after_error(files):
    exit_code, (wave, empty, cafe) = run_command("examine", *files, "--top-k", 3)
    assert exit_code == 1
    assert empty == {"file": str(files[1]), "error": "The file is empty."}
    assert wave["sha256"] == hashlib.sha256(files[0].read_bytes()).hexdigest()
    assert wave["source"]["file"].endswith(files[0].name)
    assert cafe["source"]["title"] == cafe["neighbours"][0]["title"] == "The Night Café"
    assert cafe["origin"]["declared_ai"] is False
    assert [work["artist"] for work in wave["artist_neighbours"]] == ["Vincent van Gogh"] * 3
    assert "Vincent van Gogh" not in {work["artist"] for work in wave["other_neighbours"]}
    scores = [work["score"] for work in wave["neighbours"]]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("ranking", ["ours", "plain"])
def test_examine_accepts_any_artist_and_does_not_pad_rows(files, ranking):
    options = ["--artist", "HOKUSAI, katsushika", "--top-k", 20, "--neighbours", ranking]
    exit_code, (result,) = run_command("examine", files[0], *options)
    assert exit_code == 0
    assert [work["artist"] for work in result["artist_neighbours"]] == ["Katsushika Hokusai"] * 6
    assert len(result["other_neighbours"]) == len(result["neighbours"]) == 20
    assert result["neighbours"][0]["score"] > 0.97


def test_examine_writes_report(files, tmp_path):
    assert run_command("examine", files[0], "--report", tmp_path / "out.pdf")[0] == 0
    assert (tmp_path / "out.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("model", ["ours", "paper"])
def test_compare_scores_excel_csv(files, tmp_path, model):
    transforms.adjust_hue(Image.open(files[0]), 40).save(tmp_path / "copy.jpg")
    rows = ["A;B", f"{files[0]};copy.jpg", ";", f"{files[0]};empty.jpg", f"{files[0]};{files[2]}"]
    (table := tmp_path / "pairs.csv").write_text("\r\n".join(rows), encoding="utf-8-sig")
    exit_code, (copy, empty, negative) = run_command("compare", "--pairs", table, "--model", model)
    assert exit_code == 1
    assert empty["error"] == "The file is empty."
    assert copy["similarity"] > 0.75 > 0.5 > negative["similarity"]
    assert "made from it" in copy["meaning"]
    single_result = artsim.compare(files[2], files[0], model=model)
    assert single_result.similarity == pytest.approx(negative["similarity"], abs=0.01)


def test_info_lists_encoders_and_models():
    _, (info,) = run_command("info")
    assert "facebook/dinov2-small" in info["encoders"]
    assert set(info["models"]) == {"pairs", "artist", "source", "origin", "canvas"}


def test_public_api_raises_user_error_for_invalid_input(files):
    with pytest.raises(artsim.ArtsimError, match="no collection named"):
        artsim.examine(files[0], collection="../nowhere")
    with pytest.raises(artsim.ArtsimError, match="from 1 to 100"):
        artsim.examine(files[0], top_k=0)
    with pytest.raises(artsim.ArtsimError, match=r"empty\.jpg: The file is empty"):
        artsim.compare(*files[:2])


def test_help_imports_no_numpy_and_cpu_inference_imports_no_torch(files):
    script = """
import sys, artsim.cli
artsim.cli.build_app()
assert not {"numpy", "gradio", "torch"} & set(sys.modules)
assert artsim.examine(sys.argv[1]).source
assert artsim.compare(sys.argv[1], sys.argv[1]).similarity > 0.99
assert artsim.browse_collection(description="a great wave").works[0].title.startswith("The Great")
assert not {"gradio", "torch", "transformers", "sklearn"} & set(sys.modules)
assert sys.modules["openvino_telemetry"] is None
"""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARTSIM_DEVICE", "cpu")
        artsim.examine(files[0])
        subprocess.run([sys.executable, "-c", script, files[0]], check=True)


def test_get_device_accepts_only_float32_override(monkeypatch):
    monkeypatch.setenv("ARTSIM_PRECISION", "float32")
    assert get_device.__wrapped__().precision == "float32"
    monkeypatch.setenv("ARTSIM_PRECISION", "int8")
    with pytest.raises(artsim.ArtsimError, match="only be float32"):
        get_device.__wrapped__()


def test_public_names_are_callable():
    assert all(callable(getattr(artsim, name)) for name in artsim.__all__)


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_compare_matches_rotated_and_hue_shifted_copy(starter, tmp_path, rotation):
    original = starter / "frederic-bazille_the-ramparts-at-aigues-mortes.jpg"
    transforms.adjust_hue(transforms.rotate_image(Image.open(original), rotation), 120).save(
        copy := tmp_path / "copy.jpg"
    )
    forward, backward = artsim.compare(original, copy), artsim.compare(copy, original)
    assert forward.similarity == pytest.approx(backward.similarity, abs=0.01)
    assert forward.similarity > 0.75
    assert (forward.turn, backward.turn) == (rotation, 360 - rotation)
