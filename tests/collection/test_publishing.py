import pytest
from typer.testing import CliRunner

from artsim.cli import build_app
from artsim.collection.management import create_collection, rename_collection
from artsim.collection.publishing import is_published_database, publish_collection
from artsim.collection.store import Collection
from artsim.collection.trash import delete_collection
from artsim.runtime.errors import ArtsimError


def run_command(*arguments):
    result = CliRunner().invoke(build_app(), ["collection", *arguments], catch_exceptions=False)
    return result.stdout.splitlines()


def test_publication_belongs_to_collection_and_not_to_its_name(home):
    for name in ("Loans", "Gifts"):
        create_collection(name)
        run_command("publish", name)
    run_command("unpublish", "gifts")
    assert run_command("published") == ["starter", "Loans"]
    with pytest.raises(ArtsimError, match="always see the starter"):
        run_command("unpublish", "starter")

    rename_collection("Loans", "Lent")
    assert run_command("published") == ["starter", "Lent"]
    delete_collection("Lent")
    create_collection("Lent")
    assert run_command("published") == ["starter"]


def test_corrupt_publication_list_hides_collections_and_is_named(home):
    create_collection("Loans")
    publish_collection("Loans")
    assert is_published_database(Collection("Loans").path)
    (home / "published.json").write_text('{"format": 1, "ident')
    assert not is_published_database(Collection("Loans").path)
    with pytest.raises(ArtsimError, match=r"published\.json is damaged"):
        publish_collection("Loans")
