import inspect
import subprocess
import sys

import pytest

from artsim.jobs.job import Job, get_job_directory, list_jobs
from artsim.jobs.launch import resume_job, start_job
from artsim.jobs.records import JobSpec
from artsim.jobs.registry import load_target
from artsim.runtime.errors import ArtsimError

RELEASED_ARGUMENTS = {
    "artsim.jobs.training:_train": "recipe name settings on data split subset seed",
    "artsim.jobs.training:_evaluate": "recipe run on data split subset seed",
    "artsim.jobs.training:_reindex": "",
    "artsim.jobs.generation:run": "collection out settings",
    "artsim.jobs.collections:add": "name sources artist staged",
    "artsim.jobs.collections:fetch": "name service artist limit",
    "artsim.jobs.collections:reindex": "name",
    "artsim.jobs.collections:duplicates": "name",
}


@pytest.mark.parametrize("target", RELEASED_ARGUMENTS)
def test_load_target_accepts_released_keys_and_arguments(target):
    arguments = dict.fromkeys(RELEASED_ARGUMENTS[target].split())
    bound = inspect.signature(load_target(target)).bind("context", **arguments)
    assert bound.arguments["context"] == "context"


def test_load_target_imports_no_training_code_for_collection_job():
    script = (
        "import sys; from artsim.jobs.registry import load_target;"
        "load_target('artsim.jobs.collections:add'); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "artsim.jobs.collections" in modules
    assert not {"artsim.jobs.training", "artsim.pipeline.training", "torch"} & set(modules)


def test_start_job_rejects_unknown_target(home):
    with pytest.raises(ArtsimError, match=r"target must be one of .*, got 'os:getcwd'"):
        start_job("unknown", "os:getcwd", {})
    assert not list_jobs()


def test_resume_job_fails_for_unknown_stored_target(home):
    spec = JobSpec(kind="new", title="", target="os:getcwd", arguments={}, processes=1, created=0)
    spec.write_file(get_job_directory("new-1"))
    resume_job(job := Job("new-1"))
    status = job.wait(60)
    assert status.state == "failed"
    assert "got 'os:getcwd'" in status.error
