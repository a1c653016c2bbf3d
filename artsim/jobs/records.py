"""The JSON files in a job's directory. Field names are the stored keys."""

from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from artsim.runtime.errors import ArtsimError, format_validation_error
from artsim.runtime.files import Document, DocumentFormat, read_document, write_document

JOB_FORMAT = DocumentFormat()


class JobRecord(BaseModel):
    model_config = ConfigDict(frozen=True)
    file_name: ClassVar[str]

    @classmethod
    def read_file(cls, directory: Path) -> Self | None:
        """Return None if the file does not exist."""
        path = directory / cls.file_name
        try:
            return cls.model_validate(read_document(path, JOB_FORMAT))
        except (FileNotFoundError, PermissionError):  # Windows denies reads during a replacement
            return None
        except ValidationError as error:
            raise ArtsimError(f"{path} is invalid ({format_validation_error(error)}).") from error

    def write_file(self, directory: Path) -> None:
        content = {key: value for key, value in self if key in self.model_fields_set}
        write_document(directory / self.file_name, JOB_FORMAT, content)


class JobSpec(JobRecord):
    file_name = "job.json"

    kind: str
    title: str
    target: str  # a key of `registry.JOB_TARGETS`
    arguments: Document  # the target's keyword arguments
    processes: int
    created: float  # Unix time


class ProgressRecord(JobRecord):
    file_name = "progress.json"

    done: int = 0
    total: int = 0  # 0 when unknown
    message: str = "Starting"
    seconds_left: float | None = None


class OutcomeRecord(JobRecord):
    file_name = "outcome.json"

    state: Literal["stopped", "failed", "finished"]
    result: object = None  # the target's return value, which must be serializable as JSON
    error: str = ""


class ProcessRecord(JobRecord):
    file_name = "process.json"

    pid: int
    started: float  # the process's creation time, which detects a reused PID
