"""No command writes over one of its own inputs."""

import shutil

import pytest
from fpdf import FPDF
from typer.testing import CliRunner

from artsim.cli import build_app
from artsim.encoders.model_store import get_bundled_model_directory
from artsim.metrics.results import Results, Table
from artsim.runtime.errors import ArtsimError
from artsim.training.runs import get_run_directory


def run_command(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)


def assert_refused(input_path, *arguments):
    content = input_path.read_bytes()
    with pytest.raises(ArtsimError, match="would overwrite the input"):
        run_command(*arguments)
    assert input_path.read_bytes() == content


@pytest.fixture
def run_directory(home):
    directory = shutil.copytree(get_bundled_model_directory("pairs"), get_run_directory("mine"))
    record = '{"format": 1, "name": "", "recipe": "pairs", "choice": {}, "settings": {}, '
    (directory / "run.json").write_text(record + '"pictures": ""}')
    return directory


def test_evaluate_refuses_output_that_is_its_stored_results(run_directory):
    arguments = "evaluate", "pairs", "--run", "mine", "--out", run_directory
    assert_refused(run_directory / "results.json", *arguments)


def test_evaluate_refuses_export_over_data_table(starter, tmp_path, monkeypatch):
    shutil.copy(starter / "albrecht-durer_lion.jpg", tmp_path / "lion.jpg")
    (table_path := tmp_path / "works.csv").write_text("file,artist\nlion.jpg,Dürer\n", "utf-8")
    results = Results([Table("Accuracy", [{"Top 1": 1.0}])])
    monkeypatch.setattr("artsim.pipeline.evaluation.evaluate", lambda *_, **__: results)
    arguments = "evaluate", "artist", tmp_path, "--export", tmp_path
    for _ in range(2):  # an earlier export is not an input
        assert run_command(*arguments).exit_code == 0

    results.tables.append(Table("Works", [{"Count": 1}]))
    assert_refused(table_path, *arguments)


@pytest.mark.parametrize("argument", ["case/dealer.pdf", "link.pdf", "case"])
def test_examine_refuses_report_path_that_is_examined_pdf(starter, tmp_path, argument):
    document = FPDF()
    document.add_page()
    document.image(starter / "albrecht-durer_lion.jpg", w=80)
    (tmp_path / "case").mkdir()
    document.output(path := tmp_path / "case" / "dealer.pdf")
    (tmp_path / "link.pdf").symlink_to(path)
    assert_refused(path, "examine", tmp_path / argument, "--report", path)


def test_training_refuses_to_overwrite_run_or_delete_data(run_directory, starter):
    from artsim.pipeline.training import export_run

    with pytest.raises(ArtsimError, match="would overwrite the input"):
        export_run("mine", run_directory)
    (directory := run_directory / "data" / "train" / "Dürer").mkdir(parents=True)
    shutil.copy(starter / "albrecht-durer_lion.jpg", directory / "lion.jpg")
    arguments = "train", "artist", run_directory / "data", "--name", "mine", "--fresh"
    assert_refused(directory / "lion.jpg", *arguments)
