"""`artsim evaluate` and `artsim check-splits`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from artsim.cli.output import JsonFlag, print_json, show_progress_bar

if TYPE_CHECKING:
    from artsim.metrics.results import Results

_DATA_HELP = "A folder of classes, a pictures or pairs CSV, or a published data set's name."

RecipeArgument = Annotated[str, typer.Argument(help="One of `artsim recipes`.")]
DataArgument = Annotated[str, typer.Argument(help=_DATA_HELP)]
SplitOption = Annotated[str, typer.Option(help="The split to report on: val or test.")]


def register_commands(app: typer.Typer) -> None:
    @app.command("evaluate")
    def evaluate_recipe(
        recipe: RecipeArgument,
        data: Annotated[str | None, typer.Argument(help=_DATA_HELP)] = None,
        run: Annotated[str | None, typer.Option(help="A run, for the shipped model.")] = None,
        split: Annotated[str | None, typer.Option(help="given, or such as 80/10/10.")] = None,
        subset: Annotated[int | None, typer.Option(help="Use this many works.")] = None,
        seed: Annotated[int | None, typer.Option(help="Fixes the subset and the split.")] = None,
        on: SplitOption = "test",
        out: Annotated[Path | None, typer.Option(help="Write results.json here.")] = None,
        export: Annotated[Path | None, typer.Option(help="Write CSVs and figures here.")] = None,
        as_json: JsonFlag = False,
    ) -> None:
        """Evaluate a model on a data set. Without one, show its stored results."""
        from artsim.metrics.export import export_results
        from artsim.metrics.results import RESULTS_FILE_NAME, save_public_results
        from artsim.pipeline.evaluation import evaluate, stored_results
        from artsim.runtime.overwrite import check_output_paths

        if out:
            check_output_paths([out / RESULTS_FILE_NAME], _iter_input_paths(recipe, data, run))
        if data is None:
            results = stored_results(recipe, run)
        else:
            with show_progress_bar() as progress:
                results = evaluate(
                    recipe,
                    data,
                    run=run,
                    split=split,
                    subset=subset,
                    seed=seed,
                    on=on,
                    progress=progress,
                )
        if out:
            save_public_results(results, out)
        if export:
            export_results(results, export, _iter_input_paths(recipe, data, run))
        print_tables(results, as_json)

    @app.command("check-splits")
    def check_data_splits(
        data: DataArgument,
        split: str = "given",
        subset: int = 0,
        seed: int = 0,
        as_json: JsonFlag = False,
    ) -> None:
        """List near-duplicates across a data set's splits. The exit status is 1 if any exist."""
        from artsim.pipeline.evaluation import check_data

        with show_progress_bar() as progress:
            results = check_data(data, split=split, subset=subset, seed=seed, progress=progress)
        print_tables(results, as_json)
        for duplicate in [] if as_json else results.duplicates:
            print(
                duplicate.caption,
                *(f"{path} ({name})" for path, name in duplicate.pictures),
                sep="  ",
            )
        raise typer.Exit(bool(results.duplicates))


def _iter_input_paths(recipe: str, data: str | None, run: str | None) -> Iterator[Path]:
    from artsim.datasets.input_files import iter_input_files
    from artsim.encoders.model_store import get_bundled_model_directory
    from artsim.metrics.results import RESULTS_FILE_NAME
    from artsim.training.runs import get_run_directory

    if data is None:
        directory = get_run_directory(run) if run else get_bundled_model_directory(recipe)
        yield directory / RESULTS_FILE_NAME
    else:
        yield from iter_input_files(data)


def print_tables(results: "Results", as_json: bool, **extra_keys: str) -> None:
    from artsim.metrics.export import format_results

    if as_json:
        print_json(extra_keys | asdict(results))
    else:
        print(format_results(results))
