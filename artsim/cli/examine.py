"""`artsim examine`."""

from enum import StrEnum
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from artsim.cli.output import JsonFlag, format_work, print_results, show_progress_bar
from artsim.cli.terminal import escape_line
from artsim.collection.artists import DEFAULT_ARTIST

if TYPE_CHECKING:
    from artsim.pipeline.results import Examination


class RankingChoice(StrEnum):
    ours = "ours"
    plain = "plain"


def register_commands(app: typer.Typer) -> None:
    @app.command("examine")
    def examine_images(
        paths: Annotated[list[str], typer.Argument(help="Pictures, folders of them, or PDFs.")],
        collection: Annotated[str | None, typer.Option(help="[default: starter]")] = None,
        artist: Annotated[str, typer.Option(help="The artist of interest.")] = DEFAULT_ARTIST,
        top_k: Annotated[int, typer.Option(help="Neighbours in each row.")] = 6,
        crop: Annotated[
            tuple[float, float, float, float] | None,
            typer.Option(help="Left, top, right and bottom of the canvas, each from 0 to 1."),
        ] = None,
        neighbours: Annotated[
            RankingChoice, typer.Option(help="plain: DINOv2 cosine.")
        ] = RankingChoice.ours,
        report: Annotated[Path | None, typer.Option(help="Write a PDF report here.")] = None,
        examiner: Annotated[str, typer.Option(help="For the report.")] = "",
        case: Annotated[str, typer.Option(help="For the report.")] = "",
        notes: Annotated[str, typer.Option(help="For the report.")] = "",
        as_json: JsonFlag = False,
    ) -> None:
        """Find each picture's source, neighbours and origin."""
        from artsim.images.directories import list_files
        from artsim.pipeline.batch import collect_inputs, examine_inputs
        from artsim.runtime.overwrite import check_output_paths

        directory_files = (file for path in paths for file in list_files(Path(path)))
        check_output_paths([report] if report else [], chain(paths, directory_files))
        with show_progress_bar() as progress, TemporaryDirectory() as extraction_directory:
            results = examine_inputs(
                collect_inputs(paths, Path(extraction_directory)),
                collection=collection,
                artist=artist,
                top_k=top_k,
                crop=crop,
                neighbours=neighbours.value,
                progress=progress,
            )
            with print_results(results, as_json, _format_examination) as printed_results:
                if report:
                    from artsim.report.writer import write_report

                    write_report(printed_results, report, examiner=examiner, case=case, notes=notes)


def _format_examination(result: "Examination") -> str:
    lines = [result.file, f"  {result.summary}", f"  {result.caveat}"]
    if source := result.source:
        lines.append(f"  Source: {format_work(source)}, confidence {source.confidence:.2f}")
        lines.append(f"    {source.match.change.words}")
        lines += [f"    also matches {format_work(version)}" for version in source.versions]
    lines.append(f"  Origin: {result.origin.reason}")
    rows = {result.artist: result.artist_neighbours, "others": result.other_neighbours}
    for row_label, row in rows.items():
        if row:
            lines.append(f"  Nearest by {row_label}:")
            lines += [f"    {work.score:5.2f}  {format_work(work)}" for work in row]
    return "\n".join(map(escape_line, lines))
