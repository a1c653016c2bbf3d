"""The training endpoints. They accept server paths, so only the owner's page has them.

Gradio publishes each function's parameter names, type hints and docstring.
"""

from dataclasses import asdict

import gradio as gr
from gradio_client.utils import traverse

from artsim.datasets.reading import DataSelection
from artsim.jobs.job import Job
from artsim.jobs.launch import resume_job
from artsim.jobs.training import start_training, switch_model
from artsim.runtime.formatting import escape_surrogates
from artsim.ui.context import TabContext
from artsim.ui.listeners import Handler


def add_training_endpoints(context: TabContext) -> None:
    endpoints: dict[str, Handler] = {
        "train": _start_run,
        "job_status": _get_job_status,
        "job_stop": _stop_job,
        "job_resume": _resume_job,
        "activate_run": _activate_run,
        "restore_model": _restore_model,
    }
    for api_name, function in endpoints.items():
        gr.api(context.catch_user_errors(function), api_name=api_name)


def _start_run(
    recipe: str,
    data: str,
    settings: dict | None = None,
    name: str = "",
    split: str = "given",
    subset: int = 0,
    seed: int = 0,
) -> dict:
    """Start a run in the background."""
    selection = DataSelection(data, split, subset, seed)
    job = start_training(recipe, selection, name=name, settings=settings)
    return {"job": job.id, "run": job.title}


def _get_job_status(job: str) -> dict:
    """Any background job's state, progress, curves and log."""
    handle = Job(job)
    status = asdict(handle.status()) | {"metrics": handle.metrics(), "log": handle.log()}
    # A result can list file names that are not UTF-8, which Gradio cannot serialize.
    return traverse(status, escape_surrogates, lambda value: isinstance(value, str))


def _stop_job(job: str) -> dict:
    Job(job).stop()
    return _get_job_status(job)


def _resume_job(job: str) -> dict:
    resume_job(Job(job))
    return _get_job_status(job)


def _activate_run(run: str) -> dict:
    """Make a finished run the active model. `job` indexes the collections for it."""
    role, job = switch_model(run=run)
    return {"role": role, "job": job and job.id}


def _restore_model(role: str) -> dict:
    """Go back to the shipped pairs, artist, source or origin model."""
    role, job = switch_model(restore=role)
    return {"role": role, "job": job and job.id}
