"""`artsim collection publish`, `unpublish` and `published`."""

import typer

from artsim.cli.output import CollectionArgument, JsonFlag, print_json


def add_publishing_commands(collection_group: typer.Typer) -> None:
    @collection_group.command("publish")
    def show_to_visitors(name: CollectionArgument) -> None:
        """Let visitors browse a collection and examine pictures against it."""
        from artsim.collection.publishing import publish_collection

        publish_collection(name)
        print(f"Visitors can see {name}.")

    @collection_group.command("unpublish")
    def hide_from_visitors(name: CollectionArgument) -> None:
        """Hide a collection from visitors again."""
        from artsim.collection.publishing import unpublish_collection

        unpublish_collection(name)
        print(f"Visitors cannot see {name}.")

    @collection_group.command("published")
    def print_published(as_json: JsonFlag = False) -> None:
        """List the collections that visitors can see."""
        from artsim.collection.management import list_collection_names
        from artsim.collection.publishing import is_published

        for name in filter(is_published, list_collection_names()):
            print_json({"name": name}) if as_json else print(name)
