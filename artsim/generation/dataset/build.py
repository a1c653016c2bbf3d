"""Build a data set, or resume an incomplete one."""

import os
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from artsim.collection.records import Work
from artsim.collection.report import SkippedItem
from artsim.collection.starter import open_collection
from artsim.collection.store import Collection
from artsim.generation.dataset.execution import run_stage
from artsim.generation.dataset.layout import write_tables
from artsim.generation.dataset.manifest import SKIPPED_SECTION, Manifest
from artsim.generation.dataset.sharding import (
    Shard,
    has_active_shards,
    lock_shard,
    synchronize_processes,
)
from artsim.generation.dataset.stages import CaptionStage, GenerationStage, PromptStage, Stage
from artsim.generation.loading import evict_models
from artsim.generation.settings import GenerationSettings
from artsim.generation.styles import load_style
from artsim.runtime.device import is_zerogpu
from artsim.runtime.distributed import get_rank, get_world_size
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import Document, PathLike
from artsim.runtime.formatting import format_count
from artsim.runtime.progress import Progress, ignore_progress
from artsim.runtime.temporary_files import delete_abandoned_files

_POLL_INTERVAL = 1  # seconds


@dataclass(frozen=True)
class DatasetReport:
    folder: str
    works: int
    pairs: int
    from_previews: int  # works upscaled from the 512-pixel preview: the file is missing or changed
    skipped: tuple[SkippedItem, ...]
    sentence: str


def generate_dataset(
    collection: str | None,
    out: PathLike,
    settings: GenerationSettings | None = None,
    progress: Progress = ignore_progress,
) -> DatasetReport:
    """Write the first paper's four data sets into `out`. The same call resumes a stopped run."""
    settings = resolve_model_paths(settings or GenerationSettings())
    output_directory = Path(out).expanduser().resolve()
    opened_collection = open_collection(collection, progress)
    validate_request(opened_collection, output_directory, settings)
    manifest = Manifest(output_directory)
    manifest.write_config(_build_config(opened_collection, settings))
    works = opened_collection.get_works(opened_collection.list_ids())
    stages = _build_stages(opened_collection, manifest, settings)
    try:
        _process_shard(manifest, stages, works, progress)
        _wait_for_other_shards(manifest, works, progress)
    finally:  # the tables of a stopped run list its completed works, so it can be trained on
        report = _write_outputs(manifest, settings, works)
    for directory in output_directory.glob("*/images/*/"):  # this run may not have written to all
        delete_abandoned_files(directory)
    return report


def validate_request(
    collection: Collection, output_directory: Path, settings: GenerationSettings
) -> None:
    """Run every check that needs no model, so that an invalid request starts no job."""
    if not len(collection):
        raise ArtsimError(f"The collection {collection.name!r} is empty.")
    if settings.caption:
        raise ArtsimError(f"The caption must be empty for a data set, got {settings.caption!r}.")
    if isinstance(settings.style, os.PathLike):
        raise ArtsimError(
            f"The style of a data set must be a work's id or title, got the file {settings.style}."
        )
    if settings.chosen_engine == "sdxl" and is_zerogpu():
        raise ArtsimError(
            "ZeroGPU allocates no GPU to a long job. Use the engine restyle, or other hardware."
        )
    if settings.style is not None:
        load_style(collection, settings.style)
    Manifest(output_directory).validate_config(_build_config(collection, settings))


def resolve_model_paths(settings: GenerationSettings) -> GenerationSettings:
    """Make model directories absolute, so that a run can resume from any working directory."""

    def resolve_path(model_name: str) -> str:
        return str(Path(model_name).resolve()) if Path(model_name).is_dir() else model_name

    return replace(
        settings,
        model=resolve_path(settings.model),
        captioner=resolve_path(settings.captioner),
        prompt_model=settings.prompt_model and resolve_path(settings.prompt_model),
    )


def _build_config(collection: Collection, settings: GenerationSettings) -> Document:
    resolved_defaults = {
        "engine": settings.chosen_engine,
        "steps": settings.chosen_steps,
        "describe": settings.describes,
    }
    return {"collection": collection.name.casefold()} | asdict(settings) | resolved_defaults


def _build_stages(
    collection: Collection, manifest: Manifest, settings: GenerationSettings
) -> list[Stage]:
    arguments = collection, manifest, settings
    prompt_stages = [PromptStage(*arguments)] if settings.chosen_engine == "sdxl" else []
    return [CaptionStage(*arguments), *prompt_stages, GenerationStage(*arguments)]


def _process_shard(
    manifest: Manifest, stages: list[Stage], works: list[Work], progress: Progress
) -> None:
    shard = Shard(get_rank(), get_world_size())
    with lock_shard(manifest, shard):
        manifest.clear_skipped(shard.select_works(works))
        synchronize_processes()  # afterwards, an unlocked shard is one whose process has left it
        for stage in stages:
            run_stage(stage, works, shard, progress)
            evict_models()


def _wait_for_other_shards(manifest: Manifest, works: list[Work], progress: Progress) -> None:
    """Return once no work is pending. Raise if some are, and no process is working any more."""
    while True:
        # Read the locks first: a process writes its last entry before it releases its lock.
        is_active = has_active_shards(manifest)
        pending_count = len(manifest.list_pending_works(GenerationStage.name, works))
        if not pending_count:
            return
        progress(len(works) - pending_count, len(works), GenerationStage.progress_message)
        if not is_active:
            raise ArtsimError(
                f"Another process ended before completing its shard, leaving "
                f"{format_count(pending_count, 'work')} of {len(works):,} pending. Resume the job "
                "or repeat the command."
            )
        time.sleep(_POLL_INTERVAL)


def _write_outputs(
    manifest: Manifest, settings: GenerationSettings, works: list[Work]
) -> DatasetReport:
    """Write the tables from the manifest entries of all shards, and summarize them."""
    directory = manifest.output_directory
    with manifest.get_lock():
        # Read the last stage first, so that each of its entries has a caption entry.
        generation_entries = manifest.read_entries(GenerationStage.name, works)
        caption_entries = manifest.read_entries(CaptionStage.name, works)
        skipped_entries = manifest.read_entries(SKIPPED_SECTION, works)
        write_tables(directory, settings, caption_entries, generation_entries, skipped_entries)
    pair_count = len(generation_entries)
    preview_count = sum(entry["from_preview"] for entry in caption_entries.values())
    skipped = tuple(
        SkippedItem(work.file, entry["reason"]) for work, entry in skipped_entries.items()
    )
    message = f"{pair_count:,} of {len(works):,} works have a generated picture in {directory}."
    if skipped:
        message += f" Skipped: {len(skipped):,}, listed in skipped.csv."
    if preview_count:
        message += f" Enlarged from a preview, for want of the original file: {preview_count:,}."
    return DatasetReport(str(directory), len(works), pair_count, preview_count, skipped, message)
