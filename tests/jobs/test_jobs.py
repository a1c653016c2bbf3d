import subprocess
import sys
import time

import pytest

from artsim.jobs.context import JobContext
from artsim.jobs.job import Job, list_jobs
from artsim.jobs.launch import resume_job, start_job
from artsim.runtime.errors import ArtsimError

COUNTING_TARGET = "tests.jobs.targets:count_steps"
FAILING_TARGET = "tests.jobs.targets:inject_failure"


def wait_until_blocked(job):
    while (status := job.status()).message != "Waiting":
        assert status.active, job.log()
        time.sleep(0.05)
    return status


def test_job_outlives_parent_process_and_can_be_stopped_and_resumed(home):
    script = "from artsim.jobs.launch import start_job;"
    script += f"start_job('count', '{COUNTING_TARGET}', {{'step_count': 6}})"
    subprocess.run([sys.executable, "-c", script], check=True)
    (job,) = list_jobs("count")
    status = wait_until_blocked(job)
    assert (status.state, status.done, status.total) == ("running", 3, 6)
    assert not list_jobs("train")
    for invalid_operation in (job.delete, lambda: resume_job(job)):
        with pytest.raises(ArtsimError):
            invalid_operation()

    job.stop()
    assert job.wait(60).state == "stopped"
    with (job.folder / "metrics.jsonl").open("a") as file:
        file.write('\n{"step": 3, "lo')  # a line truncated by a kill
    (job.folder / "unblock").touch()
    resume_job(job)
    assert job.wait(60).result == {"first_step": 3}
    assert [row["step"] for row in job.metrics()] == list(range(6))
    assert "step 5" in job.log()
    job.delete()
    assert not list_jobs()


@pytest.mark.parametrize(
    ("failure", "expected_error"),
    [
        ("memory", "Out of memory. Use a smaller batch"),
        ("cuda", "Out of memory. Use a smaller batch"),
        ("bug", "KeyError: 'missing'"),
        ("SIGSEGV", "crashed: Segmentation fault"),
        ("SIGKILL", "killed, most often because memory ran out"),
    ],
)
def test_job_status_reports_cause_of_failure(home, failure, expected_error):
    status = start_job("fail", FAILING_TARGET, {"failure": failure}).wait(60)
    assert status.state == "failed"
    assert expected_error in status.error


def test_job_context_estimates_seconds_left_from_current_stage(home, monkeypatch):
    job = start_job("fail", FAILING_TARGET, {"failure": "bug"})
    job.wait(60)
    (job.folder / "outcome.json").unlink()
    monkeypatch.setattr(job, "process", lambda: "alive")
    context = JobContext(job)
    for now, done, total in [(100, 0, 5), (900, 5, 5), (1000, 40, 100), (1020, 50, 100)]:
        monkeypatch.setattr("artsim.jobs.context.time.monotonic", lambda now=now: now)
        context.report_progress(done, total, "Working")
    assert job.status().seconds_left == 100


def test_job_rejects_path_as_id(home):
    (home / "job.json").write_text("{}")
    (home / "jobs").mkdir()
    with pytest.raises(ArtsimError, match="no job"):
        Job("..")
