"""Training, evaluation and indexing as jobs. Arguments are validated before a job starts."""

import time
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from artsim.datasets.reading import DataSelection
from artsim.encoders.checkpoint import Role
from artsim.jobs.context import JobContext
from artsim.jobs.job import Job, list_jobs
from artsim.jobs.launch import start_job
from artsim.metrics.results import save_results
from artsim.pipeline.activation import activate_run, reindex, restore_model
from artsim.pipeline.evaluation import evaluate, find_model, select_data, validate_split_name
from artsim.pipeline.recipes import get_recipe
from artsim.pipeline.registry import ROLES_WITH_STORED_FEATURES
from artsim.pipeline.training import train
from artsim.runtime.device import get_device
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import Document
from artsim.training.recipe import parse_settings
from artsim.training.runs import RunRecord, delete_run, get_run_directory

TRAINING_JOB_KIND, EVALUATION_JOB_KIND, INDEXING_JOB_KIND = "train", "evaluate", "index"
MAX_PROCESS_COUNT = 16


def start_training(
    recipe: str,
    selection: DataSelection,
    *,
    name: str | None = None,
    settings: Mapping[str, object] | None = None,
    on: str = "test",
    processes: int = 1,
) -> Job:
    validate_split_name(on)
    values = parse_settings(get_recipe(recipe), settings or {}).model_dump()
    if not 1 <= processes <= MAX_PROCESS_COUNT:
        raise ArtsimError(
            f"The number of processes must be from 1 to {MAX_PROCESS_COUNT}, got {processes}."
        )
    name = name or f"{recipe}-{time.strftime('%Y%m%d-%H%M%S')}"
    has_active_job = any(job.status().active for job in _list_training_jobs(name))
    if has_active_job or get_run_directory(name).exists():
        raise ArtsimError(
            f"There is a run named {name!r} already. Resume it or choose another name."
        )
    arguments = {"recipe": recipe, "name": name, "settings": values, "on": on, **asdict(selection)}
    return start_job(
        TRAINING_JOB_KIND, "artsim.jobs.training:_train", arguments, title=name, processes=processes
    )


def start_evaluation(recipe: str, data: str, *, run: str | None = None, on: str = "test") -> Job:
    validate_split_name(on)
    _, record = find_model(recipe, run)
    selection = select_data(record, data, None, None, None)
    arguments = {"recipe": recipe, "run": record and record.name, "on": on, **asdict(selection)}
    title = f"{record.name if record else recipe} on {Path(selection.data).name}, {on} split"
    return start_job(EVALUATION_JOB_KIND, "artsim.jobs.training:_evaluate", arguments, title=title)


def switch_model(*, run: str | None = None, restore: str = "") -> tuple[Role, Job | None]:
    """Activate `run`, or restore the bundled model of the role `restore`, then reindex."""
    role = activate_run(run) if run else restore_model(restore)
    if role not in ROLES_WITH_STORED_FEATURES:
        return role, None
    title = f"Indexing the collections for {run or f'the shipped {role} model'}"
    return role, start_job(INDEXING_JOB_KIND, "artsim.jobs.training:_reindex", {}, title=title)


def find_training_job(name: str) -> Job:
    if not (jobs := _list_training_jobs(name)):
        raise ArtsimError(
            f"No background job trains {name!r}. To resume a foreground run, repeat its command."
        )
    return jobs[0]


def get_run_state(run: RunRecord) -> str:
    if run.finished:
        return "finished"
    return jobs[0].status().state if (jobs := _list_training_jobs(run.name)) else "unfinished"


def get_run_problem(run: RunRecord) -> str:
    """Return the message that names the corrupt files of the run's job, if there are any."""
    return jobs[0].status().problem if (jobs := _list_training_jobs(run.name)) else ""


def discard_run(name: str) -> None:
    """Delete the run `name` and the jobs that trained it."""
    jobs = _list_training_jobs(name)
    for job in jobs:
        job.delete()
    if not jobs or get_run_directory(name).exists():
        delete_run(name)


def _list_training_jobs(run_name: str) -> list[Job]:
    return [job for job in list_jobs(TRAINING_JOB_KIND) if job.arguments.get("name") == run_name]


def run_reindexing(context: JobContext) -> list[str]:
    return reindex(context.report_progress)


def run_training(
    context: JobContext,
    recipe: str,
    name: str,
    settings: Document,
    on: str,
    data: str,
    split: str,
    subset: int,
    seed: int,
) -> str:
    print(f"Computing on {get_device().kind} in {get_device().precision}.")
    run = train(
        recipe,
        data,
        name=name,
        settings=settings,
        split=split,
        subset=subset,
        seed=seed,
        on=on,
        progress=context.report_progress,
        record=context.record_metrics,
    )
    return run.name


def run_evaluation(
    context: JobContext,
    recipe: str,
    run: str | None,
    on: str,
    data: str,
    split: str,
    subset: int,
    seed: int,
) -> None:
    results = evaluate(
        recipe,
        data,
        run=run,
        split=split,
        subset=subset,
        seed=seed,
        on=on,
        progress=context.report_progress,
    )
    save_results(results, context.directory)
