"""The `artsim` command. Modules import the API inside their commands, so `--help` is instant."""

import signal
import sys

import typer

from artsim.cli import (
    collection,
    compare,
    deploy,
    duplicates,
    evaluate,
    examine,
    generate,
    info,
    runs,
    serve,
    threshold_check,
    train,
)
from artsim.cli.publishing import add_publishing_commands
from artsim.cli.terminal import configure_streams, escape_lines
from artsim.runtime.errors import USER_ERRORS, format_error

_COMMAND_MODULES = (
    collection,
    compare,
    deploy,
    duplicates,
    threshold_check,
    evaluate,
    examine,
    generate,
    info,
    runs,
    serve,
    train,
)
add_publishing_commands(collection.collection_group)


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="A forensic workbench for paintings. With no command, serve it in the browser.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in _COMMAND_MODULES:
        module.register_commands(app)
    return app


def main() -> None:
    configure_streams()
    # Unwind the stack, so that temporary files are deleted.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        build_app()(prog_name="artsim")
    except USER_ERRORS as error:
        sys.exit(f"Error: {escape_lines(format_error(error))}")
