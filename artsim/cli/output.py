"""Command output: results on standard output, progress on standard error."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from artsim.cli.terminal import escape_line, print_error
from artsim.collection.labels import get_work_title
from artsim.collection.records import Work
from artsim.runtime.progress import Progress

if TYPE_CHECKING:
    from artsim.images.formats import Unreadable

Result = TypeVar("Result")
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
CollectionArgument = Annotated[str, typer.Argument(metavar="NAME", help="The collection.")]


def print_json(content: object) -> None:
    print(json.dumps(content), flush=True)


def format_work(work: Work) -> str:
    return escape_line(", ".join(filter(None, [work.artist, get_work_title(work), work.year])))


@contextmanager
def show_progress_bar() -> Iterator[Progress]:
    from tqdm import tqdm

    with tqdm(delay=1, mininterval=0.5, leave=False, unit="") as bar:

        def update_bar(done: int, total: int, message: str) -> None:
            bar.set_description_str(escape_line(message), refresh=False)
            bar.total = total or None
            bar.update(done - bar.n)

        yield update_bar


@contextmanager
def print_results(
    results: Iterable["Result | Unreadable"], as_json: bool, format_result: Callable[[Result], str]
) -> Iterator[Iterator["Result | Unreadable"]]:
    """Print each result when it arrives, and exit with status 1 if a file was unreadable.

    The block may consume the yielded iterator, so that the results need not be kept in memory.
    """
    from artsim.images.formats import IgnoredFile, Unreadable
    from artsim.runtime import serialization

    has_error = False

    def iter_printed() -> Iterator["Result | Unreadable"]:
        nonlocal has_error
        for result in results:
            has_error |= isinstance(result, Unreadable) and not isinstance(result, IgnoredFile)
            if as_json:
                print_json(serialization.as_json(result))
            elif isinstance(result, Unreadable):
                print_error(f"{result.file}: {result.error}")
            else:
                print(format_result(result), flush=True)
            yield result

    yield (stream := iter_printed())
    deque(stream, maxlen=0)
    if has_error:
        raise typer.Exit(1)
