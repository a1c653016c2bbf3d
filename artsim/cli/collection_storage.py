"""`artsim collection`: the trash, repairs and kept originals."""

from dataclasses import asdict
from typing import Annotated

import typer

from artsim.cli.collection_output import YesFlag
from artsim.cli.output import (
    CollectionArgument,
    JsonFlag,
    format_work,
    print_json,
    show_progress_bar,
)
from artsim.cli.terminal import print_error
from artsim.runtime.errors import ArtsimError
from artsim.runtime.formatting import format_count

OptionalCollection = Annotated[str | None, typer.Argument(metavar="[NAME]", help="The collection.")]

storage_group = typer.Typer()


@storage_group.command("trash")
def print_trash(name: OptionalCollection = None, as_json: JsonFlag = False) -> None:
    """List the deleted collections, or the removed works of NAME, that can be restored."""
    from artsim.collection.trash import list_deleted_collections, list_deleted_works

    if name is None:
        rows: list[tuple[dict[str, object], str]] = [
            (asdict(item), f"{item.name:32} {format_count(item.works, 'work'):>14}  {item.id}")
            for item in list_deleted_collections()
        ]
    else:
        rows = [
            (asdict(item), f"{item.work.id:6}  {format_work(item.work)}")
            for item in list_deleted_works(name)
        ]
    for content, line in rows:
        if as_json:
            print_json(content)
        else:
            print(f"{line}  (until {content['restorable_until']})")
    if not rows:
        print_error("There is nothing to restore.")


@storage_group.command("restore")
def restore_from_trash(
    name: CollectionArgument,
    numbers: Annotated[list[int] | None, typer.Argument(metavar="[NUMBER]...")] = None,
    new_name: Annotated[
        str | None, typer.Option("--name", help="The collection's new name.")
    ] = None,
) -> None:
    """Restore a deleted collection, or with numbers the works that were removed from one."""
    from artsim.collection.trash import restore_collection, restore_works

    if not numbers:
        print(f"Restored {restore_collection(name, new_name)}.")
    elif new_name is not None:
        raise ArtsimError("--name applies to a deleted collection, not to work numbers.")
    else:
        for work in restore_works(name, numbers):
            print(f"Restored {work.id}: {format_work(work)}")


@storage_group.command("empty-trash")
def delete_trash(name: OptionalCollection = None, yes: YesFlag = False) -> None:
    """Delete for good the deleted collections, or the removed works of NAME."""
    from artsim.collection.trash import empty_trash

    subject = "the deleted collections" if name is None else f"the works removed from {name}"
    if not yes:
        typer.confirm(f"Delete {subject} for good? This cannot be undone.", abort=True)
    empty_trash(name)
    print(f"Deleted {subject} for good.")


@storage_group.command("repair")
def repair_named_collection(name: CollectionArgument) -> None:
    """Check a collection. If it is corrupt, keep its file and recover what can be read."""
    from artsim.collection.recovery import repair_collection

    with show_progress_bar() as progress:
        report = repair_collection(name, progress)
    for work in report.lost_works:
        print_error(f"{work.file}: the picture of work {work.id} ({format_work(work)}) is lost.")
    print(report.message)


@storage_group.command("originals")
def configure_originals(
    keep: Annotated[
        bool | None, typer.Option("--keep/--no-keep", help="Whether later adds keep them.")
    ] = None,
    delete: Annotated[
        str | None, typer.Option(metavar="NAME", help="Delete those that this collection keeps.")
    ] = None,
    yes: YesFlag = False,
) -> None:
    """Show the disk space that the kept files of uploaded, zipped and fetched works take."""
    from artsim.collection import originals
    from artsim.collection.management import list_collections

    if delete is not None:
        if not yes:
            typer.confirm(
                f"Delete the files that {delete} keeps? This cannot be undone.", abort=True
            )
        originals.delete_kept_originals(delete)
    if keep is not None:
        originals.set_keep_originals(keep)
    for info in list_collections():
        print(f"{info.name:32} {info.originals_megabytes:11,.1f} MB")
    verb = "keep" if originals.is_keeping_originals() else "do not keep"
    print(f"Adds {verb} the files of uploaded, zipped and fetched works.")
