"""Runs on disk: a directory with `run.json` (the arguments), a checkpoint and its results."""

import re
import shutil
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import JsonValue

from artsim.metrics.results import RESULTS_FILE_NAME
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import Document, DocumentFormat, read_document
from artsim.runtime.home import get_home_directory

RUN_FORMAT = DocumentFormat()


@dataclass(frozen=True)
class RunRecord:
    name: str
    recipe: str
    choice: Document  # the fields of a `DataSelection`
    settings: dict[str, JsonValue]
    pictures: str  # a digest of the data, so that a run cannot resume on different images

    @property
    def folder(self) -> Path:
        return get_run_directory(self.name)

    @property
    def finished(self) -> bool:
        return (self.folder / RESULTS_FILE_NAME).exists()


def get_run_directory(name: str) -> Path:
    if not re.fullmatch(r"\w([\w .-]{0,78}\w)?", name):
        raise ArtsimError(
            "A run's name has up to 80 letters, digits, spaces, dots and hyphens, and starts and "
            f"ends with a letter or digit, got {name!r}."
        )
    return get_home_directory() / "runs" / name


def load_run(name: str) -> RunRecord:
    if not (path := get_run_directory(name) / "run.json").exists():
        raise ArtsimError(f"There is no run named {name!r}. `artsim runs` lists them.")
    # The directory may have been renamed, so its name overrides the stored one.
    return replace(RunRecord(**read_document(path, RUN_FORMAT)), name=name)


def load_finished_run(name: str) -> RunRecord:
    if not (run := load_run(name)).finished:
        raise ArtsimError(f"The run {name!r} has not finished. Resume it first.")
    return run


def list_runs() -> list[RunRecord]:
    """Return the runs, newest first."""
    runs = []
    for path in (get_home_directory() / "runs").glob("*/run.json"):
        with suppress(ArtsimError, FileNotFoundError):  # skip an unreadable run
            runs.append((path.stat().st_mtime, load_run(path.parent.name)))
    return [run for _, run in sorted(runs, key=lambda entry: -entry[0])]


def lock_run(name: str) -> AbstractContextManager[object]:
    """Acquire the run's exclusive lock, or raise if another process holds it."""
    lock_path = get_run_directory(name).with_name(f".{name}.lock")
    lock_path.parent.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(lock_path).acquire(timeout=3)  # a killed process releases it late
    except Timeout as error:
        raise ArtsimError(f"The run {name!r} is training already. Stop it first.") from error


def delete_run(name: str) -> None:
    """If the run's model is active it stays active, because activation copied it."""
    if not get_run_directory(name).exists():
        raise ArtsimError(f"There is no run named {name!r}.")
    with lock_run(name):
        shutil.rmtree(get_run_directory(name))
