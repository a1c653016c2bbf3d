"""A corrupt file marks its own job, and affects no other."""

import json

import gradio as gr
import pytest
from typer.testing import CliRunner

from artsim.cli import build_app
from artsim.jobs.job import Job, get_job_directory, list_jobs
from artsim.jobs.launch import resume_job
from artsim.jobs.records import JobSpec, OutcomeRecord, ProcessRecord, ProgressRecord
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import write_document
from artsim.training.runs import RUN_FORMAT, get_run_directory
from artsim.ui.context import TabContext
from artsim.ui.jobs import JobPanel

CORRUPT_ID, INTACT_ID = "train-20270101-120000-aaaa", "train-20270101-120000-bbbb"


@pytest.fixture(autouse=True)
def stopped_jobs(home):
    for job_id, name in {CORRUPT_ID: "corrupt", INTACT_ID: "intact"}.items():
        spec = JobSpec(
            kind="train", title=name, target="t", arguments={"name": name}, processes=1, created=0
        )
        records = ProgressRecord(), ProcessRecord(pid=1, started=0), OutcomeRecord(state="stopped")
        for record in (spec, *records):
            record.write_file(get_job_directory(job_id))
        run = {"name": name, "recipe": "pairs", "choice": {"data": ""}, "settings": {}}
        write_document(get_run_directory(name) / "run.json", RUN_FORMAT, run | {"pictures": ""})


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:10])


@pytest.mark.parametrize("name", ["progress.json", "outcome.json", "process.json", "job.json"])
def test_job_panel_marks_only_job_with_truncated_file(name):
    truncate_file(get_job_directory(CORRUPT_ID) / name)
    with gr.Blocks(analytics_enabled=False) as page, gr.Tabs() as tabs, gr.Tab() as tab:
        context = TabContext(True, page, tabs, tab, {})
        panel = JobPanel(context, "train", lambda job, _: job.arguments["name"])

    _, selector, status, *_ = panel._refresh_outputs(CORRUPT_ID, {})

    marks = {job_id: "damaged" in label for label, job_id in selector["choices"]}
    assert marks == {CORRUPT_ID: True, INTACT_ID: False}
    assert status.count(f"{name} is damaged") == 1
    Job(CORRUPT_ID).delete()
    assert [job.id for job in list_jobs()] == [INTACT_ID]


def test_resume_job_rejects_invalid_spec():
    (get_job_directory(CORRUPT_ID) / "job.json").write_text('{"format": 1, "kind": 7}')
    with pytest.raises(ArtsimError, match=r"cannot be resumed.*job.json is invalid \(kind: "):
        resume_job(Job(CORRUPT_ID))


def test_runs_command_lists_all_runs_and_names_truncated_file():
    truncate_file(get_job_directory(CORRUPT_ID) / "progress.json")
    result = CliRunner().invoke(build_app(), ["runs", "--json"], catch_exceptions=False)
    rows = map(json.loads, result.stdout.splitlines())
    marks = {row["name"]: "progress.json is damaged" in row["problem"] for row in rows}
    assert marks == {"corrupt": True, "intact": False}

    truncate_file(get_run_directory("corrupt") / "run.json")
    result = CliRunner().invoke(build_app(), ["runs"], catch_exceptions=False)
    assert "intact" in result.stdout and "run.json is damaged" in result.stderr
