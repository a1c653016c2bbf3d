"""Evaluate a bundled model or a run on any data set, and read stored results."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from artsim.datasets.reading import DataSelection, load_data
from artsim.datasets.records import DataSet
from artsim.datasets.splits import GIVEN
from artsim.encoders.checkpoint import CHECKPOINT_FORMAT, MANIFEST_FILE_NAME
from artsim.encoders.head import Head
from artsim.encoders.model_store import get_bundled_model_directory
from artsim.metrics.results import RESULTS_FILE_NAME, Results, ResultsMetadata, load_results
from artsim.pipeline.holdout import exclude_training_images
from artsim.pipeline.recipes import get_recipe, list_recipe_names
from artsim.pipeline.registry import load_model
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import PathLike, read_document
from artsim.runtime.formatting import format_count
from artsim.runtime.progress import Progress, ignore_progress
from artsim.training.leakage import check_split_leakage
from artsim.training.runs import RunRecord, list_runs, load_finished_run


def evaluate(
    recipe: str,
    data: PathLike,
    *,
    run: str | None = None,
    split: str | None = None,
    subset: int | None = None,
    seed: int | None = None,
    on: str = "test",
    progress: Progress = ignore_progress,
) -> Results:
    """Evaluate the named run, or else the recipe's bundled model, or else its newest run."""
    validate_split_name(on)
    head, record = find_model(recipe, run)
    selection = select_data(record, os.fspath(data), split, subset, seed)
    dataset = load_data(selection, progress)
    dataset, excluded_count = exclude_training_images(head.checkpoint, dataset, on)
    results = evaluate_model(recipe, head, dataset, on, progress)
    if excluded_count:
        remark = f"Left out: {format_count(excluded_count, 'picture')} that the model trained on."
        tables = [
            replace(table, note=f"{table.note} {remark}".strip()) for table in results.tables[:1]
        ]
        results = replace(results, tables=tables + results.tables[1:])
    return results


def check_data(
    data: PathLike,
    *,
    split: str = GIVEN,
    subset: int = 0,
    seed: int = 0,
    progress: Progress = ignore_progress,
) -> Results:
    """List the near-duplicates across the splits that training would use."""
    selection = DataSelection(os.fspath(data), split, subset, seed)
    return check_split_leakage(load_data(selection, progress), progress)


def load_bundled_results() -> dict[str, Results]:
    """Return the bundled results by recipe name."""
    directories = [get_bundled_model_directory(name) for name in list_recipe_names()]
    return {
        directory.name: load_results(directory)
        for directory in directories
        if (directory / RESULTS_FILE_NAME).exists()
    }


def stored_results(recipe: str, run: str | None = None) -> Results:
    get_recipe(recipe)
    return run_results(run) if run else load_results(get_bundled_model_directory(recipe))


def run_results(name: str) -> Results:
    return load_results(load_finished_run(name).folder)


def list_models(role: str | None = None) -> list[tuple[str, str | None]]:
    """List (recipe, run) for each model that `find_model` can load. Bundled ones have no run."""
    directories: dict[tuple[str, str | None], Path] = {
        (name, None): get_bundled_model_directory(name) for name in list_recipe_names()
    }
    directories |= {(run.recipe, run.name): run.folder for run in list_runs() if run.finished}
    models = []
    for model, directory in directories.items():
        with suppress(ArtsimError, FileNotFoundError):  # corrupt, or bundled without weights
            if role in (
                None,
                read_document(directory / MANIFEST_FILE_NAME, CHECKPOINT_FORMAT).get("role"),
            ):
                models.append(model)
    return models


def find_model(recipe: str, run: str | None = None) -> tuple[Head, RunRecord | None]:
    get_recipe(recipe)
    directory: Path = get_bundled_model_directory(recipe)
    if not run and (directory / MANIFEST_FILE_NAME).exists():
        return load_model(directory), None
    finished_names = (r.name for r in list_runs() if r.recipe == recipe and r.finished)
    if not (run := run or next(finished_names, None)):
        raise ArtsimError(f"No {recipe} model ships with artsim. Train one first.")
    if (record := load_finished_run(run)).recipe != recipe:
        raise ArtsimError(f"The run {run!r} was trained by {record.recipe}, not by {recipe}.")
    return load_model(record.folder), record


def select_data(
    run: RunRecord | None, data: str, split: str | None, subset: int | None, seed: int | None
) -> DataSelection:
    """Select `data`. A run's own data keep its training split, so that test images stay unseen."""
    options = {"split": split, "subset": subset, "seed": seed}
    overrides = {name: value for name, value in options.items() if value is not None}
    selection = DataSelection(data)
    if not run or selection.data != run.choice["data"]:
        return replace(selection, **overrides)  # type: ignore[arg-type]
    if any(run.choice[name] != value for name, value in overrides.items()):
        raise ArtsimError(
            f"The run {run.name!r} was trained on these data, so another split, subset or seed "
            "would test it on its training pictures. Leave them out."
        )
    return DataSelection(**run.choice)


def evaluate_model(recipe: str, head: Head, data: DataSet, on: str, progress: Progress) -> Results:
    definition = get_recipe(recipe)
    results = definition.evaluate(head, data, on, progress)
    about = ResultsMetadata(
        recipe=recipe,
        title=definition.title,
        role=head.checkpoint.role,
        model=head.identity,
        data=data.name,
        on=on,
        trained=head.info.trained.to_json() if head.info.trained else {},
    )
    return replace(results, about=results.about | about)


def validate_split_name(on: str) -> None:
    if on not in ("val", "test"):
        raise ArtsimError(f'The evaluation split (on) must be "val" or "test", got "{on}".')
