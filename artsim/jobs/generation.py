"""Data set generation as a background job."""

from dataclasses import asdict
from pathlib import Path

from artsim.collection.starter import open_collection
from artsim.generation.dataset.build import generate_dataset, resolve_model_paths, validate_request
from artsim.generation.hardware import get_gpu_count
from artsim.generation.settings import GenerationSettings, validate_range
from artsim.jobs.context import JobContext
from artsim.jobs.job import Job
from artsim.jobs.launch import start_job
from artsim.runtime.files import Document, PathLike
from artsim.runtime.serialization import as_json

JOB_KIND = "dataset"


def start_dataset(
    collection: str | None,
    out: PathLike,
    settings: GenerationSettings | None = None,
    *,
    processes: int | None = None,
) -> Job:
    """Run `generate_dataset` as a job. `processes` defaults to one per GPU."""
    settings = resolve_model_paths(settings or GenerationSettings())
    processes = max(1, get_gpu_count()) if processes is None else processes
    validate_range("number of processes", processes, 1, 64, integer=True)
    opened_collection = open_collection(collection)
    output_directory = Path(out).expanduser().resolve()
    validate_request(opened_collection, output_directory, settings)
    name = opened_collection.name
    arguments = {"collection": name, "out": str(output_directory), "settings": asdict(settings)}
    title = f"Data set from {name} by {settings.chosen_engine}"
    return start_job(
        JOB_KIND, "artsim.jobs.generation:run", arguments, title=title, processes=processes
    )


def run_dataset_generation(
    context: JobContext, collection: str, out: str, settings: Document
) -> object:
    report = generate_dataset(
        collection, out, GenerationSettings(**settings), context.report_progress
    )
    return as_json(report)
