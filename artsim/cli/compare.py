"""`artsim compare`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from artsim.cli.output import JsonFlag, print_results, show_progress_bar
from artsim.cli.terminal import escape_line

if TYPE_CHECKING:
    from artsim.pair_similarity.inference import Comparison


class PairModelChoice(StrEnum):
    ours = "ours"
    paper = "paper"


def register_commands(app: typer.Typer) -> None:
    @app.command("compare")
    def compare_images(
        a: Annotated[str | None, typer.Argument(help="The original.")] = None,
        b: Annotated[str | None, typer.Argument(help="The suspect.")] = None,
        pairs: Annotated[Path | None, typer.Option(help="A CSV with columns a and b.")] = None,
        model: Annotated[
            PairModelChoice, typer.Option(help="Which Siamese model.")
        ] = PairModelChoice.ours,
        as_json: JsonFlag = False,
    ) -> None:
        """Score two pictures, or each pair in a table, with the Siamese model."""
        from artsim.pipeline.comparison import compare_all, read_pairs

        if a and b and not pairs:
            path_pairs = [(a, b)]
        elif pairs and not a:
            path_pairs = read_pairs(pairs)
        else:
            raise typer.BadParameter("Give either two pictures or --pairs.")
        with show_progress_bar() as progress:
            results = compare_all(path_pairs, model=model.value, progress=progress)
            with print_results(results, as_json, _format_comparison):
                pass


def _format_comparison(result: "Comparison") -> str:
    names = escape_line(f"{result.a}  {result.b}")
    return f"{result.similarity:.4f}  {names}\n  {result.meaning}"
