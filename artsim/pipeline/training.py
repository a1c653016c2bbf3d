"""Train a recipe on a data set, and evaluate what it learned."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path

from artsim.datasets.reading import DataSelection, load_data
from artsim.datasets.records import DataSet
from artsim.datasets.splits import GIVEN
from artsim.encoders.checkpoint import compute_tensor_digest, load_checkpoint, save_checkpoint
from artsim.encoders.head import DINO_EMBEDDING, ModelInfo, TrainingRecord
from artsim.metrics.results import (
    RESULTS_FILE_NAME,
    load_results,
    save_public_results,
    save_results,
)
from artsim.pipeline.evaluation import evaluate_model, validate_split_name
from artsim.pipeline.holdout import TRAINING_IMAGES, attach_training_images
from artsim.pipeline.recipes import get_recipe
from artsim.pipeline.registry import build_model
from artsim.runtime.device import get_device
from artsim.runtime.distributed import is_main_process
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import PathLike, write_document
from artsim.runtime.overwrite import check_output_paths
from artsim.runtime.progress import Progress, ignore_progress
from artsim.training.context import Metrics, TrainingContext, compute_sharded
from artsim.training.embeddings import embed_items
from artsim.training.leakage import check_split_leakage
from artsim.training.recipe import parse_settings
from artsim.training.runs import RUN_FORMAT, RunRecord, load_finished_run, load_run, lock_run


def train(
    recipe: str,
    data: PathLike,
    *,
    name: str | None = None,
    settings: Mapping[str, object] | None = None,
    split: str = GIVEN,
    subset: int = 0,
    seed: int = 0,
    on: str = "test",
    fresh: bool = False,
    progress: Progress = ignore_progress,
    record: Callable[[Metrics], None] | None = None,
) -> RunRecord:
    """Train, then evaluate on the split `on`. The same call again resumes an interrupted run.

    `fresh` deletes an existing run of that name. `record` receives each epoch's metrics.
    """
    validate_split_name(on)
    definition = get_recipe(recipe)
    parsed_settings = parse_settings(definition, settings or {})
    selection = DataSelection(os.fspath(data), split, subset, seed)
    dataset = load_data(selection, progress)
    requested_run = RunRecord(
        "",
        recipe,
        asdict(selection),
        parsed_settings.model_dump(),
        _compute_data_fingerprint(dataset),
    )
    requested_run = replace(
        requested_run, name=name or f"{recipe}-{_compute_json_digest(asdict(requested_run))[:6]}"
    )
    input_paths: list[PathLike] = [selection.data, *(item.path for item in dataset.items)]
    check_output_paths([requested_run.folder] if fresh else [], input_paths)
    with lock_run(requested_run.name) if is_main_process() else nullcontext():
        if is_main_process():
            _prepare_run_directory(requested_run, fresh)
        # This decodes every image, so that a corrupt one fails the run before training.
        compute_sharded(lambda shard: embed_items(DINO_EMBEDDING, shard, progress), dataset.items)
        leakage = check_split_leakage(dataset, progress)
        run = TrainingContext(requested_run.folder / "state", seed, progress, record)
        checkpoint = definition.train(run, dataset, parsed_settings)
        if not is_main_process():
            return requested_run
        checkpoint = attach_training_images(checkpoint, dataset)
        trained = TrainingRecord(
            data=dataset.name,
            data_digest=compute_tensor_digest(checkpoint.auxiliary[TRAINING_IMAGES]),
            split=split,
            subset=subset,
            seed=seed,
            device=f"{get_device().kind}, {get_device().precision}",
            settings=parsed_settings.model_dump(),
        )
        info = ModelInfo(
            recipe=recipe, title=definition.title, run=requested_run.name, trained=trained
        )
        checkpoint = replace(checkpoint, info=checkpoint.info | info.to_json())
        save_checkpoint(checkpoint, requested_run.folder)
        results = evaluate_model(recipe, build_model(checkpoint), dataset, on, progress)
        tables = results.tables + leakage.tables
        results = replace(
            results, tables=tables, history=run.history, duplicates=leakage.duplicates
        )
        save_results(results, requested_run.folder)
        shutil.rmtree(run.directory, ignore_errors=True)
    return requested_run


def export_run(name: str, folder: Path, *, weights: bool = True) -> None:
    """Write a run's model and results in the layout of `checkpoints/`, without image paths."""
    run = load_finished_run(name)
    check_output_paths([folder / RESULTS_FILE_NAME], [run.folder / RESULTS_FILE_NAME])
    if weights:
        save_checkpoint(load_checkpoint(run.folder), folder)
    save_public_results(load_results(run.folder), folder)


def _prepare_run_directory(requested_run: RunRecord, fresh: bool) -> None:
    if fresh:
        shutil.rmtree(requested_run.folder, ignore_errors=True)
    elif (
        any(requested_run.folder.rglob("*.safetensors"))
        and load_run(requested_run.name) != requested_run
    ):
        raise ArtsimError(
            f"The run {requested_run.name!r} exists with other data or settings. Choose another "
            "name, or delete it."
        )
    write_document(requested_run.folder / "run.json", RUN_FORMAT, asdict(requested_run))
    for partial_file in requested_run.folder.glob("state/.*"):  # from an interrupted save
        partial_file.unlink()
    (requested_run.folder / "state").mkdir(exist_ok=True)


def _compute_data_fingerprint(data: DataSet) -> str:
    """`medium` is left out, so that runs that were stored without it still resume."""
    items = [
        (
            *(value for name, value in vars(item).items() if name != "medium"),
            item.path.stat().st_size,
        )
        for item in data.items
    ]
    return _compute_json_digest(
        [items, [(p.original.path, p.derived.path, p.kind) for p in data.pairs]]
    )


def _compute_json_digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()[:16]
