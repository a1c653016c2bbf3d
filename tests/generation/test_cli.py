import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from artsim.ai_detection.provenance import read_provenance
from artsim.cli import build_app
from artsim.images.loader import load_picture
from artsim.pipeline.variants import edit_picture
from artsim.runtime.errors import ArtsimError
from artsim.runtime.home import get_bundled_directory


def run_cli(*arguments):
    return CliRunner().invoke(
        build_app(), [str(argument) for argument in arguments], catch_exceptions=False
    )


def test_generate_command_saves_and_scores_restyle_variant(
    painting, starter, tmp_path, small_output_area
):
    style = starter / "katsushika-hokusai_poppies.jpg"
    options = ["--level", "radical", "--engine", "restyle", "--steps", 2, "--style", style]
    result = run_cli("generate", painting, *options, "--out", tmp_path / "new")
    (file,) = (tmp_path / "new").iterdir()
    assert result.exit_code == 0
    assert result.stdout.startswith(str(file))
    assert "neural style transfer), radical, seed 0" in result.stdout
    assert "Similarity" in result.stdout


def test_generate_command_prints_json_to_stdout_and_notices_to_stderr(painting, refiner, tmp_path):
    options = ["--model", refiner, "--no-describe", "--caption", "a boat", "--strategy", "scale"]
    options += ["--steps", 2, "--count", 2, "--seed", 3, "--json"]
    result = run_cli("generate", painting, *options, "--out", tmp_path)
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(r["level"], r["seed"]) for r in records] == [("radical", 3), ("radical", 4)]
    assert all("a boat" in r["prompt"] and Path(r["file"]).is_file() for r in records)
    assert "Engine: tiny-refiner" in result.stderr


def test_generate_command_reports_missing_image_as_json_error(tmp_path):
    result = run_cli("generate", tmp_path / "absent.jpg", "--out", tmp_path, "--json")
    assert result.exit_code == 1
    assert "does not exist" in json.loads(result.stdout)["error"]


def test_edit_command_strips_ai_metadata(tmp_path):
    generated_path = get_bundled_directory("assets") / "cases" / "case-1.jpg"
    options = ["--turn", 90, "--mirror", "--hue", 40, "--crop", 0, 0, 1, 0.5, "--json"]
    record = json.loads(run_cli("edit", generated_path, "--out", tmp_path, *options).stdout)
    width, height = load_picture(generated_path).size
    assert load_picture(record["file"]).size == (round(height / 2), width)
    assert record["prompt"] == "Cropped, mirrored, hue moved by 40°, turned by 90°"
    assert read_provenance(generated_path).declared_ai
    assert not read_provenance(Path(record["file"])).standards
    with pytest.raises(ArtsimError, match="at least one edit"):
        edit_picture(generated_path, tmp_path)
