"""`artsim train` and `artsim recipes`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from artsim.cli.evaluate import DataArgument, RecipeArgument, SplitOption, print_tables
from artsim.cli.output import JsonFlag, print_json, show_progress_bar
from artsim.runtime.distributed import is_main_process

if TYPE_CHECKING:
    from artsim.metrics.results import Metrics


def register_commands(app: typer.Typer) -> None:
    @app.command("train")
    def train_recipe(
        recipe: RecipeArgument,
        data: DataArgument,
        overrides: Annotated[
            list[str] | None, typer.Option("--set", help="A setting, as NAME=VALUE. Repeatable.")
        ] = None,
        name: Annotated[str | None, typer.Option(help="The run's name.")] = None,
        split: Annotated[str, typer.Option(help="given, or shares such as 80/10/10.")] = "given",
        subset: Annotated[int, typer.Option(help="Use this many works; 0 is all.")] = 0,
        seed: Annotated[int, typer.Option(help="Fixes the subset, split and training.")] = 0,
        on: SplitOption = "test",
        fresh: Annotated[bool, typer.Option("--fresh", help="Discard the saved run.")] = False,
        out: Annotated[Path | None, typer.Option(help="Also write the model here.")] = None,
        results_only: Annotated[
            bool, typer.Option("--results-only", help="Leave the weights out of --out.")
        ] = False,
        background: Annotated[
            bool, typer.Option("--background", help="Start a job, which the Train tab shows.")
        ] = False,
        as_json: JsonFlag = False,
    ) -> None:
        """Train a recipe and evaluate it. Repeat the command to resume an interrupted run."""
        from artsim.pipeline.evaluation import run_results
        from artsim.pipeline.training import export_run, train
        from artsim.training.context import format_metrics

        if any("=" not in override for override in overrides or []):
            raise typer.BadParameter("Write each --set as NAME=VALUE.")
        settings = dict(override.split("=", 1) for override in overrides or [])
        if background:
            from artsim.datasets.reading import DataSelection
            from artsim.jobs.training import start_training

            if out or fresh:
                raise typer.BadParameter("--background does not go with --out or --fresh.")
            selection = DataSelection(data, split, subset, seed)
            job = start_training(recipe, selection, name=name, settings=settings, on=on)
            print_json({"job": job.id, "run": job.title}) if as_json else print(job.title)
            return

        def print_metrics(metrics: "Metrics") -> None:
            print(f"\r{format_metrics(metrics):79}", file=sys.stderr)

        is_main = is_main_process()
        with show_progress_bar() as progress:
            run = train(
                recipe,
                data,
                name=name,
                settings=settings,
                split=split,
                subset=subset,
                seed=seed,
                on=on,
                fresh=fresh,
                progress=progress,
                record=print_metrics if is_main else None,
            )
        if not is_main:
            return
        if out:
            export_run(run.name, out, weights=not results_only)
        print_tables(run_results(run.name), as_json, run=run.name)
        print(f'To use this model: artsim runs activate "{run.name}"', file=sys.stderr)

    @app.command("recipes")
    def print_recipes(recipe: Annotated[str | None, typer.Argument()] = None) -> None:
        """List the training recipes, or one recipe's settings with their defaults."""
        from artsim.pipeline.recipes import get_recipe, list_recipe_names

        for name in [recipe] if recipe else list_recipe_names():
            definition = get_recipe(name)
            print(f"{name:10}{definition.title}. {definition.summary}")
            for key, field in definition.settings.model_fields.items() if recipe else ():
                print(f"  {f'{key}={field.default}':34}{field.description}")
