"""The first argument of every job target: its directory, progress callback and metrics log."""

import json
import time
from contextlib import suppress

from artsim.jobs.job import METRICS_FILE_NAME, Job
from artsim.jobs.records import ProgressRecord
from artsim.runtime.errors import Cancelled
from artsim.runtime.files import Document
from artsim.training.context import format_metrics

_REPORT_INTERVAL = 0.3  # seconds


class JobContext:
    """In a distributed job, every process checks for a stop, and only the main process writes."""

    def __init__(self, job: Job, is_main_process: bool = True) -> None:
        self.directory = job.folder
        self._job, self._is_main_process = job, is_main_process
        self._last_report_time, self._last_done, self._last_total = 0.0, 0, -1
        self._stage_start_time, self._stage_start_done = 0.0, 0

    def report_progress(self, done: int, total: int, message: str) -> None:
        """A `Progress` callback. Raises `Cancelled` once a stop has been requested."""
        now = time.monotonic()
        if is_new_stage := total != self._last_total or done < self._last_done:
            self._stage_start_time, self._stage_start_done = now, done
        self._last_done, self._last_total = done, total
        is_due = is_new_stage or done == total or now > self._last_report_time + _REPORT_INTERVAL
        is_stopping = self._job.stop_requested()  # a stopped job shows how far it got
        if self._is_main_process and (is_due or is_stopping):
            self._last_report_time, seconds_left = now, None
            if total and (completed_count := done - self._stage_start_done):
                seconds_left = (now - self._stage_start_time) * (total - done) / completed_count
            record = ProgressRecord(
                done=done, total=total, message=message, seconds_left=seconds_left
            )
            with suppress(PermissionError):  # on Windows, while a reader has the file open
                record.write_file(self.directory)
        if is_stopping:
            raise Cancelled

    def record_metrics(self, metrics: Document) -> None:
        """Append a row to `Job.metrics` and a line to the log."""
        if not self._is_main_process:
            return
        with (self.directory / METRICS_FILE_NAME).open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps(metrics))  # the newline terminates any truncated line
        print(format_metrics(metrics))
