"""The entry point of a job's process: `python -m artsim.jobs.worker JOB_ID`."""

import os
import sys
import threading
import time
import traceback

from filelock import FileLock

from artsim.jobs.context import JobContext
from artsim.jobs.job import LOCK_FILE_NAME, Job, get_job_directory
from artsim.jobs.records import OutcomeRecord
from artsim.jobs.registry import load_target
from artsim.runtime.distributed import is_main_process
from artsim.runtime.errors import (
    USER_ERRORS,
    Cancelled,
    format_error,
    get_first_line,
    is_out_of_memory,
)

_STOP_TIMEOUT = 60  # seconds from a stop request until the process is terminated


def run_job(job_id: str) -> int:
    """Run the job's target, write its outcome, and return the exit code."""
    with FileLock(get_job_directory(job_id) / LOCK_FILE_NAME):
        job = Job(job_id)
    is_main = is_main_process()
    threading.Thread(target=_enforce_stop_timeout, args=[job], daemon=True).start()
    if is_main:
        print(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {job.title}")
    try:
        result = load_target(job.target)(JobContext(job, is_main), **job.arguments)
        if is_main:
            _write_outcome(job, OutcomeRecord(state="finished", result=result))
        return 0
    except Cancelled:
        outcome = OutcomeRecord(state="stopped")
    except Exception as error:
        if not isinstance(error, USER_ERRORS):
            traceback.print_exc()
        outcome = OutcomeRecord(state="failed", error=_format_failure(error))
    if job.stop_requested():  # the first process to stop causes connection errors in the others
        outcome = OutcomeRecord(state="stopped")
    print(outcome.error or "Stopped.")
    if is_main or outcome.state == "failed":
        _write_outcome(job, outcome)
    return int(outcome.state == "failed")


def _format_failure(error: Exception) -> str:
    text = get_first_line(error)
    if is_out_of_memory(error):
        return f"Out of memory. Use a smaller batch, a smaller encoder or less data. {text}".strip()
    if isinstance(error, USER_ERRORS):
        return format_error(error)
    return f"{type(error).__name__}: {text}"


def _write_outcome(job: Job, outcome: OutcomeRecord) -> None:
    """Keep an existing outcome, since the first process to fail reports the root cause."""
    if not (job.folder / OutcomeRecord.file_name).exists():
        outcome.write_file(job.folder)


def _enforce_stop_timeout(job: Job) -> None:
    """Exiting without cleanup is safe, since every target must be resumable after a kill."""
    while not job.stop_requested():
        time.sleep(1)
    time.sleep(_STOP_TIMEOUT)
    os._exit(0)


if __name__ == "__main__":
    sys.exit(run_job(sys.argv[1]))
