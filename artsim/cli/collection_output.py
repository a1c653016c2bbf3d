"""The options and the output that the `artsim collection` commands share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Annotated

import typer

from artsim.cli.output import print_json, show_progress_bar
from artsim.cli.terminal import escape_line, print_error
from artsim.collection.report import AddReport, IgnoredItem, SkippedItem, format_stop_message
from artsim.runtime.errors import ArtsimError
from artsim.runtime.progress import Progress

YesFlag = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="HEADER=FIELD",
        help="Read a catalogue's column as file, artist, title, year, inventory_number, qualifier, "
        "keep, ignore or another field. Repeatable.",
    ),
]


def parse_column_options(options: list[str] | None) -> dict[str, str]:
    for option in options or []:
        if "=" not in option:
            raise ArtsimError(f"--column must be HEADER=FIELD, such as Wer=artist, got {option!r}.")
    parts = (option.rpartition("=") for option in options or [])
    return {header: field.strip().lower().replace("-", "_") for header, _, field in parts}


@contextmanager
def show_add_progress() -> Iterator[Progress]:
    """Like `show_progress_bar`. If the block is interrupted or fails, print how far it got."""
    last_state = (0, 0, "")
    try:
        with show_progress_bar() as update_bar:

            def report_progress(done: int, total: int, message: str) -> None:
                nonlocal last_state
                last_state = done, total, message
                update_bar(done, total, message)

            yield report_progress
    except BaseException:
        if last_state[0]:
            print_error(f"{format_stop_message(*last_state)} The same command continues.")
        raise


def print_report(name: str, report: AddReport, as_json: bool) -> None:
    """Print `report`, and exit with status 1 if an image could not be added."""
    for note in [] if as_json else report.notes:
        print_error(f"{note.file}: {note.message}")
    with print_skipped_items(report.skipped, as_json):
        if as_json:
            print_json({"collection": name, **asdict(report), "skipped": len(report.skipped)})
        else:
            print(escape_line(report.sentence(name)))


@contextmanager
def print_skipped_items(items: Sequence[SkippedItem], as_json: bool) -> Iterator[None]:
    """Print `items`, run the block, and then exit with status 1 if any of them is a failure."""
    for item in items:
        if as_json:
            print_json(asdict(item))
        else:
            print_error(f"{item.file}: {item.error}")
    yield
    if not all(isinstance(item, IgnoredItem) for item in items):
        raise typer.Exit(1)
