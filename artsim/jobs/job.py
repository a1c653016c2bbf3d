"""A handle to a job. Every query reads the job's directory, so any process can use one."""

import json
import re
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

import psutil

from artsim.jobs.records import JobRecord, JobSpec, OutcomeRecord, ProcessRecord, ProgressRecord
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import Document
from artsim.runtime.home import get_home_directory

JobState = Literal["running", "stopping", "stopped", "failed", "finished"]
RecordT = TypeVar("RecordT", bound=JobRecord)

STOP_FILE_NAME = "stop"
LOG_FILE_NAME = "log.txt"
METRICS_FILE_NAME = "metrics.jsonl"
LOCK_FILE_NAME = "launch.lock"

_KILLED_MESSAGE = (
    "The process was killed, most often because memory ran out or the machine restarted. "
    "Resume it, or start again with a smaller batch or less data."
)
_START_TIME_TOLERANCE = 60  # seconds by which a clock correction may shift a process's start time


@dataclass(frozen=True)
class JobStatus:
    state: JobState
    done: int = 0
    total: int = 0  # 0 when unknown
    message: str = "Starting"
    seconds_left: float | None = None
    error: str = ""
    result: Any = None  # parsed JSON, whose schema depends on the target
    problem: str = ""  # names the job's files that are corrupt

    @property
    def active(self) -> bool:
        return self.state in ("running", "stopping")


class Job:
    """`start_dataset` returns this, so its public attributes and methods are public API."""

    def __init__(self, id: str) -> None:
        self.id, self.folder = id, get_job_directory(id)
        is_valid_id = re.fullmatch(r"[\w-]+", id) and self.folder.is_dir()
        self._spec_problems: list[str] = []
        spec = self._read_record(JobSpec, self._spec_problems) if is_valid_id else None
        if self._spec_problems:  # list the job anyway, so that it can be stopped and deleted
            kind, created = id.rsplit("-", 3)[0], self.folder.stat().st_mtime
            spec = JobSpec(
                kind=kind, title=id, target="", arguments={}, processes=1, created=created
            )
        if not spec:
            raise ArtsimError(f"There is no job with the id {id!r}.")
        self.kind: str = spec.kind
        self.title: str = spec.title
        self.target: str = spec.target
        self.arguments: Document = spec.arguments
        self.processes: int = spec.processes
        self.created: float = spec.created

    def status(self) -> JobStatus:
        """A corrupt file sets `problem` and raises nothing, so it affects no other job."""
        problems = list(self._spec_problems)
        status = self._read_status(problems)
        if not problems:
            return status
        problem = " ".join(problems)
        error = problem if status.error == _KILLED_MESSAGE else status.error
        return replace(status, error=error, problem=problem)

    def _read_record(self, record_type: type[RecordT], problems: list[str]) -> RecordT | None:
        try:
            return record_type.read_file(self.folder)
        except ArtsimError as error:
            problems.append(str(error))
            return None

    def _read_status(self, problems: list[str]) -> JobStatus:
        is_alive = self.process() is not None  # read first: a worker writes its outcome, then exits
        self._read_record(ProcessRecord, problems)
        progress = self._read_record(ProgressRecord, problems) or ProgressRecord()
        counters = progress.done, progress.total, progress.message
        if outcome := self._read_record(OutcomeRecord, problems):
            return JobStatus(outcome.state, *counters, error=outcome.error, result=outcome.result)
        if is_alive:
            state: JobState = "stopping" if self.stop_requested() else "running"
            return JobStatus(state, *counters, progress.seconds_left)
        if self.stop_requested():
            return JobStatus("stopped", *counters)
        if crashes := re.findall(r"^Fatal Python error: (.*)", self.log(200), re.MULTILINE):
            error = f"The process crashed: {crashes[-1]}. The log contains the traceback."
            return JobStatus("failed", *counters, error=error)
        return JobStatus("failed", *counters, error=_KILLED_MESSAGE)

    def process(self) -> psutil.Process | None:
        """Return the job's process, or None if it has exited."""
        if record := self._read_record(ProcessRecord, []):
            with suppress(psutil.Error):
                process = psutil.Process(record.pid)
                is_same = abs(process.create_time() - record.started) < _START_TIME_TOLERANCE
                if is_same and process.status() != psutil.STATUS_ZOMBIE:
                    return process
        return None

    def log(self, lines: int = 60) -> str:
        """Return the last `lines` lines of the process's output."""
        with suppress(FileNotFoundError), (self.folder / LOG_FILE_NAME).open("rb") as file:
            file.seek(max(0, file.seek(0, 2) - 300 * lines))
            return "\n".join(file.read().decode(errors="replace").splitlines()[-lines:])
        return ""

    def metrics(self) -> list[Document]:
        """Return the rows from `JobContext.record_metrics`, oldest first."""
        rows = []
        with suppress(FileNotFoundError):
            for line in (self.folder / METRICS_FILE_NAME).read_bytes().splitlines():
                with suppress(ValueError):  # a killed process can leave a truncated line
                    rows.append(json.loads(line))
        return rows

    def stop(self) -> None:
        """Request a stop by creating a file, which unlike a signal works on every platform."""
        if self.status().active:
            (self.folder / STOP_FILE_NAME).touch()

    def stop_requested(self) -> bool:
        return (self.folder / STOP_FILE_NAME).exists()

    def wait(self, seconds: float = float("inf")) -> JobStatus:
        """Return the status once the job has ended, or after a timeout of `seconds`."""
        deadline = time.monotonic() + seconds
        while (status := self.status()).active and time.monotonic() < deadline:
            time.sleep(0.1)
        return status

    def delete(self) -> None:
        if self.status().active:
            raise ArtsimError("Stop the job before deleting it.")
        (self.folder / JobSpec.file_name).unlink()
        shutil.rmtree(self.folder, ignore_errors=True)


def get_job_directory(job_id: str) -> Path:
    return get_home_directory() / "jobs" / job_id


def list_jobs(*kinds: str) -> list[Job]:
    """Return the jobs of the given `kinds`, or all jobs if none is given, newest first."""
    jobs = []
    for spec_path in (get_home_directory() / "jobs").glob(f"*/{JobSpec.file_name}"):
        with suppress(ArtsimError):  # omit a job that was deleted concurrently
            jobs.append(Job(spec_path.parent.name))
    selected_jobs = [job for job in jobs if not kinds or job.kind in kinds]
    return sorted(selected_jobs, key=lambda job: job.created, reverse=True)
