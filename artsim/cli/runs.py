"""`artsim runs`."""

import typer

from artsim.cli.output import JsonFlag, print_json, show_progress_bar
from artsim.cli.terminal import print_error
from artsim.runtime.errors import ArtsimError
from artsim.runtime.home import get_home_directory


def register_commands(app: typer.Typer) -> None:
    group = typer.Typer(rich_markup_mode=None)
    app.add_typer(group, name="runs")

    @group.callback(invoke_without_command=True)
    def print_runs(context: typer.Context, as_json: JsonFlag = False) -> None:
        """List training runs, stop or resume them, and choose the active models."""
        if context.invoked_subcommand:
            return
        from artsim.jobs.training import get_run_problem, get_run_state
        from artsim.training.runs import list_runs

        for run in list_runs():
            state, problem = get_run_state(run), get_run_problem(run)
            if as_json:
                print_json(
                    vars(run) | {"state": state, "folder": str(run.folder), "problem": problem}
                )
            else:
                print(f"{run.name:32}{run.recipe:10}{state:13}{run.choice['data']}")
                if problem:
                    print(f"  {problem}")
        _warn_of_corrupt_runs()

    @group.command("stop")
    def stop_run(name: str) -> None:
        """Stop a background run."""
        from artsim.jobs.training import find_training_job

        find_training_job(name).stop()
        print(f"{name} is {find_training_job(name).wait().state}.")

    @group.command("resume")
    def resume_run(name: str) -> None:
        """Resume a background run."""
        from artsim.jobs.launch import resume_job
        from artsim.jobs.training import find_training_job

        resume_job(find_training_job(name))

    @group.command("activate")
    def activate_named_run(name: str) -> None:
        """Make a finished run the active model, and index the collections for it."""
        from artsim.pipeline.activation import activate_run

        print(f"{name} is now the {activate_run(name)} model.")
        _reindex_collections()

    @group.command("restore")
    def restore_bundled_model(role: str) -> None:
        """Go back to the shipped pairs, artist, source, origin or canvas model."""
        from artsim.pipeline.activation import restore_model

        print(f"The shipped {restore_model(role)} model is active.")
        _reindex_collections()

    @group.command("delete")
    def delete_named_run(name: str) -> None:
        """Delete a run. If its model is active, it stays so."""
        from artsim.jobs.training import discard_run

        discard_run(name)


def _warn_of_corrupt_runs() -> None:
    """`list_runs` omits them."""
    from artsim.training.runs import load_run

    for path in (get_home_directory() / "runs").glob("*/run.json"):
        try:
            load_run(path.parent.name)
        except ArtsimError as error:
            print_error(f"{path.parent.name}: {error}")


def _reindex_collections() -> None:
    from artsim.pipeline.activation import reindex

    with show_progress_bar() as progress:
        reindex(progress)
