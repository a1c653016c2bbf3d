"""Start and resume jobs."""

import os
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock

import artsim
from artsim.jobs.job import LOCK_FILE_NAME, LOG_FILE_NAME, STOP_FILE_NAME, Job, get_job_directory
from artsim.jobs.records import JobSpec, OutcomeRecord, ProcessRecord, ProgressRecord
from artsim.jobs.registry import get_import_path
from artsim.runtime.errors import ArtsimError
from artsim.runtime.home import get_home_directory


def start_job(
    kind: str, target: str, arguments: Mapping[str, object], *, title: str = "", processes: int = 1
) -> Job:
    """Call the function registered for `target` as `f(context, **arguments)` in a new process.

    `resume_job` repeats the call, so the function must skip completed work.
    """
    get_import_path(target)  # raises for an unknown target
    job_id = f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    spec = JobSpec(
        kind=kind,
        title=title or kind,
        target=target,
        arguments=dict(arguments),
        processes=processes,
        created=time.time(),
    )
    directory = get_job_directory(job_id)
    directory.mkdir(parents=True)
    # Write the spec last, so that no listed job lacks a process. The worker waits for this lock.
    with FileLock(directory / LOCK_FILE_NAME):
        _spawn_worker(directory, processes)
        spec.write_file(directory)
    return Job(job_id)


def resume_job(job: Job) -> None:
    with FileLock(job.folder / LOCK_FILE_NAME):  # concurrent calls must not start two workers
        status = job.status()
        if status.active or status.state == "finished":
            raise ArtsimError(f"The job is {status.state}, so there is nothing to resume.")
        if not job.target:
            raise ArtsimError(f"The job cannot be resumed. {status.problem}")
        if process := job.process():  # it has written its outcome and is exiting
            psutil.wait_procs([process], timeout=30)
        for file_name in (STOP_FILE_NAME, OutcomeRecord.file_name, ProgressRecord.file_name):
            (job.folder / file_name).unlink(missing_ok=True)
        _spawn_worker(job.folder, job.processes)


def _spawn_worker(directory: Path, process_count: int) -> None:
    command = [sys.executable]
    if process_count > 1:
        command += ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
        command += [f"--nproc-per-node={process_count}"]
    command += ["-m", "artsim.jobs.worker", directory.name]
    # A checkout that runs as `python app.py` is not installed, so add it to the search path.
    search_paths = [str(Path(artsim.__file__).parent.parent), os.environ.get("PYTHONPATH")]
    environment = os.environ | {
        "ARTSIM_HOME": str(get_home_directory()),
        "PYTHONPATH": os.pathsep.join(filter(None, search_paths)),
        "PYTHONUTF8": "1",
        "PYTHONUNBUFFERED": "1",
        "PYTHONFAULTHANDLER": "1",
    }
    # Detached, so that it outlives the app, and at low priority, so that Examine stays responsive.
    creation_flags = 0
    if sys.platform == "win32":
        creation_flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        creation_flags |= subprocess.BELOW_NORMAL_PRIORITY_CLASS
    with (directory / LOG_FILE_NAME).open("ab") as log_file:
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log_file,
            stderr=log_file,
            env=environment,
            start_new_session=True,
            creationflags=creation_flags,
        )
    process = psutil.Process(child.pid)
    ProcessRecord(pid=child.pid, started=process.create_time()).write_file(directory)
    if sys.platform != "win32":
        with suppress(psutil.Error):
            process.nice(5)
    threading.Thread(target=child.wait, daemon=True).start()  # reaps the child when it exits
