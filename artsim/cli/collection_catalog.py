"""`artsim collection`: preview, apply and export catalogues."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from artsim.cli.collection_output import ColumnOption, parse_column_options, print_skipped_items
from artsim.cli.output import CollectionArgument, JsonFlag, print_json, show_progress_bar
from artsim.cli.terminal import escape_line
from artsim.collection.labels import format_work_byline, get_work_title

SourcesArgument = Annotated[list[Path], typer.Argument(metavar="SOURCE...")]

catalog_group = typer.Typer()


@catalog_group.command("preview-catalog")
def print_catalog_preview(
    sources: SourcesArgument, column: ColumnOption = None, as_json: JsonFlag = False
) -> None:
    """Show how a catalogue's columns and first rows are read. Stores nothing."""
    from artsim.collection.importers.catalog_preview import preview_catalog

    preview = preview_catalog(sources, columns=parse_column_options(column))
    if as_json:
        print_json(asdict(preview))
        return
    for table in preview.tables:
        print(escape_line(table.name))
        for header, target in table.columns.items():
            print(escape_line(f"  {header:32} {target}"))
        for record in table.records:
            print(
                escape_line(
                    f"  {record.file}: {get_work_title(record)} ({format_work_byline(record)})"
                )
            )
    print(preview.message)


@catalog_group.command("apply-catalog")
def apply_catalog_to_works(
    name: CollectionArgument,
    sources: SourcesArgument,
    column: ColumnOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the changes.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Apply a corrected or late catalogue to the works that are there already."""
    from artsim.collection.importers.catalog_updates import apply_catalog

    columns = parse_column_options(column)
    with show_progress_bar() as progress:
        update = apply_catalog(name, sources, columns=columns, dry_run=dry_run, progress=progress)
    with print_skipped_items(update.skipped, as_json):
        if as_json:
            print_json({"collection": name, **asdict(update), "skipped": len(update.skipped)})
            return
        for change in update.changes:
            print(escape_line(f"{change.id:6}  {change.field}: {change.old!r} -> {change.new!r}"))
        print(escape_line(update.format_summary(is_applied=not dry_run)))


@catalog_group.command("export-catalog")
def export_catalog_to_file(name: CollectionArgument, file: Path) -> None:
    """Write every record, with all its columns, to a CSV."""
    from artsim.collection.importers.catalog_updates import export_catalog

    print(f"Wrote {export_catalog(name, file)}.")
