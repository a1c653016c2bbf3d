"""`artsim collection`: add, list, search, correct, move and delete."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from artsim.cli.collection_catalog import SourcesArgument, catalog_group
from artsim.cli.collection_fetch import fetch_group
from artsim.cli.collection_output import (
    ColumnOption,
    YesFlag,
    parse_column_options,
    print_report,
    show_add_progress,
)
from artsim.cli.collection_storage import storage_group
from artsim.cli.output import CollectionArgument, JsonFlag, print_json, show_progress_bar
from artsim.cli.terminal import escape_line
from artsim.collection.labels import get_work_title
from artsim.runtime.formatting import format_count

RecordOption = Annotated[str | None, typer.Option(show_default=False)]

collection_group = typer.Typer(
    help="Fill, browse and correct reference collections.", no_args_is_help=True
)
collection_group.add_typer(fetch_group, name="fetch")
collection_group.add_typer(catalog_group)
collection_group.add_typer(storage_group)


def register_commands(app: typer.Typer) -> None:
    app.add_typer(collection_group, name="collection")


@collection_group.command("add")
def add_works(
    name: CollectionArgument,
    sources: SourcesArgument,
    artist: Annotated[str, typer.Option(help="Who painted those that no catalogue names.")] = "",
    column: ColumnOption = None,
    fetch_images: Annotated[
        bool, typer.Option("--fetch-images", help="Download pictures that a catalogue's URLs name.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Add folders, zips, pictures or catalogues.

    A catalogue is a CSV or xlsx table, or a LIDO or Adlib XML export; every column is kept. Files
    that are in the collection already are passed over, so running it again finishes a broken add.
    """
    from artsim.pipeline.indexing import add_to_collection

    columns = parse_column_options(column)
    with show_add_progress() as progress:
        report = add_to_collection(
            name,
            sources,
            artist=artist,
            columns=columns,
            fetch_images=fetch_images,
            progress=progress,
        )
    print_report(name, report, as_json)


@collection_group.command("list")
def print_collections(as_json: JsonFlag = False) -> None:
    """List the collections."""
    from artsim.collection.management import list_collections

    for info in list_collections():
        if as_json:
            print_json(asdict(info))
        else:
            size = f"{format_count(info.works, 'work'):>14} {info.megabytes:9,.0f} MB"
            if info.originals_megabytes:
                size += f", and {info.originals_megabytes:,.1f} MB of original files"
            print(f"{info.name:32} {info.problem or size}")


@collection_group.command("show")
def print_works(
    name: CollectionArgument,
    artist: Annotated[str | None, typer.Option(help="Only this artist's works.")] = None,
    words: Annotated[str, typer.Option(help="Words of any field or column.")] = "",
    description: Annotated[str, typer.Option(help="What it shows: boats on a beach.")] = "",
    page: int = 1,
    page_size: int = 50,
    as_json: JsonFlag = False,
) -> None:
    """List or search a collection's works, with their numbers."""
    from artsim.collection.browsing import browse_collection

    with show_progress_bar() as progress:
        result_page = browse_collection(
            name,
            artist=artist,
            words=words,
            description=description,
            page=page,
            page_size=page_size,
            progress=progress,
        )
    for work in result_page.works if page <= result_page.pages else []:
        if as_json:
            print_json(asdict(work))
        else:
            cells = (f"{work.artist:28}", work.title or work.file, work.year, work.inventory_number)
            print(escape_line(f"{work.id:6}  {'  '.join(cells)}".rstrip()))
    print(
        f"{format_count(result_page.total, 'work')}; page {page} of {result_page.pages}.",
        file=sys.stderr,
    )


@collection_group.command("artists")
def print_artists(name: CollectionArgument, as_json: JsonFlag = False) -> None:
    """Count a collection's works by artist."""
    from artsim.collection.browsing import list_artists

    for artist in list_artists(name):
        if as_json:
            print_json(asdict(artist))
        else:
            print(f"{artist.works:6}  {artist.name or '(no artist)'}")


@collection_group.command("edit")
def edit_work(
    name: CollectionArgument,
    number: int,
    artist: RecordOption = None,
    title: RecordOption = None,
    year: RecordOption = None,
    genre: RecordOption = None,
    credit: RecordOption = None,
    licence: RecordOption = None,
    page: RecordOption = None,
    inventory_number: RecordOption = None,
) -> None:
    """Correct a work's record. `show` gives its number."""
    from artsim.collection.editing import correct_work

    changes = {"artist": artist, "title": title, "year": year, "genre": genre}
    changes |= {"credit": credit, "licence": licence, "page": page}
    changes |= {"inventory_number": inventory_number}
    work = correct_work(name, number, **{k: v for k, v in changes.items() if v is not None})
    values = asdict(work)
    columns = values.pop("columns")
    for field, value in [*values.items(), *columns.items()]:
        print(escape_line(f"{field:8} {value}"))


@collection_group.command("rename-artist")
def change_artist(name: CollectionArgument, old: str, new: str) -> None:
    """Change the artist of all of OLD's works. "" stands for those that have none."""
    from artsim.collection.editing import rename_artist

    print(f"Changed {format_count(rename_artist(name, old, new), 'work')}.")


@collection_group.command("remove")
def remove_numbered_works(name: CollectionArgument, numbers: list[int]) -> None:
    """Remove works by number. `restore` brings them back for 30 days."""
    from artsim.collection.trash import remove_works

    for work in remove_works(name, numbers):
        print(f"Removed {work.id}: {get_work_title(work)}")


@collection_group.command("keep-both")
def keep_both_works(name: CollectionArgument, first: int, second: int) -> None:
    """Keep both works of a pair, which `artsim duplicates` then no longer lists."""
    from artsim.collection.editing import mark_distinct_works

    mark_distinct_works(name, first, second)
    print(f"Keeping both {first} and {second}.")


@collection_group.command("rename")
def change_collection_name(name: CollectionArgument, new_name: str) -> None:
    """Rename a collection. Its works keep their numbers."""
    from artsim.collection.management import rename_collection

    rename_collection(name, new_name)
    print(f"Renamed {name} to {new_name.strip()}.")


@collection_group.command("delete")
def delete_named_collection(name: CollectionArgument, yes: YesFlag = False) -> None:
    """Delete a collection. `restore` brings it back for 30 days."""
    from artsim.collection.trash import RETENTION_DAYS, delete_collection

    if not yes:
        question = f"Delete the collection {name}? It can be restored for {RETENTION_DAYS} days."
        typer.confirm(question, abort=True)
    delete_collection(name)
    print(f"Deleted {name}.")


@collection_group.command("export")
def export_to_file(
    name: CollectionArgument,
    file: Path,
    originals: Annotated[
        bool, typer.Option("--originals", help="Include the kept original files.")
    ] = False,
) -> None:
    """Write a collection to one .artsim file."""
    from artsim.collection.transfer import export_collection

    with show_progress_bar() as progress:
        export_path = export_collection(name, file, progress, include_originals=originals)
    print(f"Wrote {export_path}.")


@collection_group.command("import")
def import_from_file(
    file: Path,
    name: Annotated[str | None, typer.Option(help="By default, its name when exported.")] = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Add to the collection of that name.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Import an exported collection as a new one. Its works keep their numbers."""
    from artsim.pipeline.indexing import import_collection

    with show_progress_bar() as progress:
        name, report = import_collection(file, name, progress, merge=merge)
    print_report(name, report, as_json)


@collection_group.command("reindex")
def reindex_works(name: CollectionArgument) -> None:
    """Index a collection for the active models, and drop what other models left."""
    from artsim.pipeline.indexing import reindex_collection

    with show_progress_bar() as progress:
        reindex_collection(name, progress)
    print(f"{name} is indexed for the active models.")
