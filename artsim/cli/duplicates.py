"""`artsim duplicates`."""

from typing import Annotated

import typer

from artsim.cli.output import JsonFlag, format_work, print_results, show_progress_bar
from artsim.collection.labels import format_pixel_size


def register_commands(app: typer.Typer) -> None:
    @app.command("duplicates")
    def print_duplicates(
        name: Annotated[str, typer.Argument(help="The collection.")], as_json: JsonFlag = False
    ) -> None:
        """List the works of a collection that are duplicates or versions of each other.

        Settle a pair with `collection remove` or `collection keep-both`.
        """
        from artsim.copy_detection.duplicates import Duplicate, find_duplicates

        def format_duplicate(pair: Duplicate) -> str:
            works = "".join(
                f"\n  {work.id:>6}  {format_work(work)}  {format_pixel_size(work)}".rstrip()
                for work in (pair.a, pair.b)
            )
            return f"{pair.kind}, confidence {pair.confidence:.2f}{works}"

        with show_progress_bar() as progress:
            pairs = find_duplicates(name, progress)
        with print_results(pairs, as_json, format_duplicate):
            if not pairs:
                typer.echo("No duplicates or versions were found.", err=True)
