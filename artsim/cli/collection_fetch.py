"""`artsim collection fetch`: add works from open collections."""

from typing import Annotated

import typer

from artsim.cli.collection_output import print_report, show_add_progress
from artsim.cli.output import CollectionArgument, JsonFlag

LimitOption = Annotated[int | None, typer.Option(help="Take only the first so many works.")]

fetch_group = typer.Typer(
    help="Add works from open collections. The same command continues after a break.",
    no_args_is_help=True,
)


@fetch_group.command("wikidata")
def add_from_wikidata(
    name: CollectionArgument, artist: str, limit: LimitOption = None, as_json: JsonFlag = False
) -> None:
    """An artist's paintings, by name or Wikidata id, the best known first."""
    from artsim.pipeline.fetching import fetch_wikidata

    with show_add_progress() as progress:
        report = fetch_wikidata(name, artist, limit=limit, progress=progress)
    print_report(name, report, as_json)


@fetch_group.command("contemporaries")
def add_contemporaries(name: CollectionArgument, as_json: JsonFlag = False) -> None:
    """Van Gogh and ten contemporaries, from Wikidata."""
    from artsim.pipeline.fetching import fetch_contemporaries

    with show_add_progress() as progress:
        report = fetch_contemporaries(name, progress=progress)
    print_report(name, report, as_json)


@fetch_group.command("iiif")
def add_from_iiif(
    name: CollectionArgument,
    url: str,
    artist: Annotated[str, typer.Option(help="Who painted those that name no artist.")] = "",
    limit: LimitOption = None,
    as_json: JsonFlag = False,
) -> None:
    """A IIIF manifest or collection, version 2 or 3."""
    from artsim.pipeline.fetching import fetch_iiif

    with show_add_progress() as progress:
        report = fetch_iiif(name, url, artist=artist, limit=limit, progress=progress)
    print_report(name, report, as_json)


@fetch_group.command("huggingface")
def add_from_huggingface(
    name: CollectionArgument,
    dataset: str,
    split: Annotated[str, typer.Option(help="SPLIT or SUBSET/SPLIT; by default all.")] = "",
    artist: Annotated[str, typer.Option(help="Only this artist's works.")] = "",
    limit: LimitOption = None,
    as_json: JsonFlag = False,
) -> None:
    """A Hugging Face image data set, such as huggan/wikiart."""
    from artsim.pipeline.fetching import fetch_huggingface

    with show_add_progress() as progress:
        report = fetch_huggingface(
            name, dataset, split=split, artist=artist, limit=limit, progress=progress
        )
    print_report(name, report, as_json)
