"""`artsim check-threshold`."""

from typing import Annotated

import typer

from artsim.cli.output import JsonFlag, print_results, show_progress_bar


def register_commands(app: typer.Typer) -> None:
    @app.command("check-threshold")
    def check_threshold(
        name: Annotated[str, typer.Argument(help="A collection of human art only.")],
        as_json: JsonFlag = False,
    ) -> None:
        """Check the AI detector on a collection, and raise its threshold until it accuses none.

        `runs restore origin` undoes it.
        """
        from artsim.pipeline.threshold_check import check_origin_threshold

        with show_progress_bar() as progress:
            report = check_origin_threshold(name, progress)
        with print_results([report], as_json, lambda report: report.message):
            if report.is_tightened:
                typer.echo("To undo it: artsim runs restore origin", err=True)
