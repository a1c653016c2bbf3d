"""Access control and limits of the visitors' endpoints."""

import json
import os
import shutil
import time
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from artsim.collection.management import list_collection_names
from artsim.collection.publishing import publish_collection, unpublish_collection
from artsim.collection.store import Collection
from artsim.pipeline.comparison import compare
from artsim.pipeline.examination import examine
from artsim.pipeline.indexing import add_to_collection
from artsim.runtime.serialization import as_json
from artsim.ui.limits import VISITOR_LIMITS
from artsim.ui.server import ServerConfig
from artsim.ui.shell import build_page
from artsim.ui.uploads import create_scratch_directory, delete_expired, get_upload_directory
from tests.collection.helpers import create_unindexed_collection
from tests.page_session import PageSession

pytest_plugins = ["tests.browser"]

HARVEST, LION = "vincent-van-gogh_the-harvest.jpg", "albrecht-durer_lion.jpg"
PASSWORD = "a password for this test"


@pytest.fixture(scope="module")
def url(server_factory):
    return server_factory(password=PASSWORD)


@pytest.fixture(scope="module")
def visitor(url):
    client = Client(url, verbose=False, analytics_enabled=False)
    yield client
    client.close()


def call_endpoint(url, endpoint, *data):
    """Call `endpoint` over raw HTTP, without gradio_client's validation."""
    event = httpx.post(f"{url}gradio_api/call/{endpoint}", json={"data": data}).json()
    return httpx.get(f"{url}gradio_api/call/{endpoint}/{event['event_id']}", timeout=60).text


def create_file_data(path):
    return {"path": str(path), "meta": {"_type": "gradio.FileData"}}


def test_examine_and_compare_endpoints_omit_server_paths(visitor, starter, session_home):
    examination = visitor.predict(handle_file(starter / HARVEST), api_name="/examine")
    comparison = visitor.predict(
        *map(handle_file, [starter / HARVEST, starter / LION]), api_name="/compare"
    )

    assert examination == as_json(examine(starter / HARVEST)) | {"file": HARVEST}
    assert (comparison["a"], comparison["b"]) == (HARVEST, LION)
    assert comparison["similarity"] == as_json(
        compare(starter / HARVEST, starter / LION).similarity
    )
    for directory in (get_upload_directory(), session_home, starter):
        assert str(directory) not in json.dumps([examination, comparison])


def test_examine_endpoint_reports_cause_of_invalid_input(visitor, starter, tmp_path):
    (empty_path := tmp_path / "empty.jpg").touch()
    with pytest.raises(AppError, match="The file is empty"):
        visitor.predict(handle_file(empty_path), api_name="/examine")
    with pytest.raises(AppError, match="no collection named"):
        visitor.predict(handle_file(starter / LION), collection="nowhere", api_name="/examine")


def test_visitor_page_has_no_owner_handlers(visitor):
    def get_handler_modules(is_owner):
        handlers = [listener.fn for listener in build_page(is_owner).fns.values() if listener.fn]
        return {handler.__module__ for handler in handlers}

    owner_only_modules = get_handler_modules(is_owner=True) - get_handler_modules(is_owner=False)
    assert "artsim.ui.collections.adding" in owner_only_modules
    assert not any(
        name.startswith(("artsim.ui.train", "artsim.ui.jobs"))
        for name in get_handler_modules(False)
    )
    assert set(visitor.view_api(return_format="dict")["named_endpoints"]) == {
        *("/examine", "/compare", "/generate", "/collections", "/collection_browse"),
        "/results",
    }
    with pytest.raises(ValueError, match="Cannot find a function"):
        visitor.predict("starter", api_name="/collection_delete")


def test_owner_route_requires_password(url, starter):
    add_to_collection("Temporary", starter / LION)
    endpoint_url = f"{url}owner/gradio_api/call/collection_delete"
    assert httpx.post(endpoint_url, json={"data": ["Temporary"]}).status_code == 401
    with pytest.raises(ValueError, match="Could not login"):
        Client(f"{url}owner/", auth=("owner", "wrong"), verbose=False, analytics_enabled=False)
    assert "Temporary" in list_collection_names()
    assert httpx.get(f"{url}owner", follow_redirects=True).url == f"{url}owner/"

    owner = Client(f"{url}owner/", auth=("owner", PASSWORD), verbose=False, analytics_enabled=False)
    owner.predict("Temporary", api_name="/collection_delete")
    owner.close()
    assert "Temporary" not in list_collection_names()


def test_file_input_rejects_server_paths_and_urls(url, starter, tmp_path):
    private_path = shutil.copy(starter / LION, tmp_path)
    for name in (private_path, f"{url}favicon.ico"):
        assert "Upload the file itself" in call_endpoint(url, "examine", create_file_data(name))
        assert httpx.get(f"{url}gradio_api/file={name}").status_code == 403
    traversal_path = get_upload_directory() / os.path.relpath(private_path, get_upload_directory())
    assert "event: error" in call_endpoint(url, "examine", create_file_data(traversal_path))


def test_upload_is_private_and_expires(url, starter):
    files = {"files": (LION, (starter / LION).read_bytes())}
    (path,) = httpx.post(f"{url}gradio_api/upload", files=files).json()
    assert (
        "Dürer"
        in json.loads(call_endpoint(url, "examine", create_file_data(path)).split("data: ")[-1])[0][
            "summary"
        ]
    )

    # Uploading the same image reveals neither the first upload's directory nor its file name.
    files = {"files": ("guess.jpg", (starter / LION).read_bytes())}
    (other_path,) = httpx.post(f"{url}gradio_api/upload", files=files).json()
    assert httpx.get(f"{url}gradio_api/file={other_path}").is_success
    assert httpx.get(f"{url}gradio_api/file={Path(other_path).with_name(LION)}").status_code == 403
    assert path not in httpx.get(f"{url}config").text
    for route in (
        f"gradio_api/file={get_upload_directory()}",
        "gradio_api/deep_link",
        "monitoring",
    ):
        assert httpx.get(url + route).status_code == 403

    recent_directory, expired_time = create_scratch_directory(), time.time() - 3700
    for directory in Path(path).parents[:2]:
        os.utime(directory, (expired_time, expired_time))
    delete_expired(max_age_hours=1)
    assert recent_directory.exists()
    assert not os.path.exists(path)


def test_public_server_enforces_visitor_limits(url, visitor, starter, tmp_path, monkeypatch):
    with (large_path := tmp_path / "large.tif").open("wb") as file:
        file.truncate(VISITOR_LIMITS.max_upload_megabytes * 2**20 + 1)
    with large_path.open("rb") as file:
        response = httpx.post(f"{url}gradio_api/upload", files={"files": file}, timeout=60)
    assert response.status_code == 413
    with pytest.raises(AppError, match=f"count.*{VISITOR_LIMITS.max_variant_count}"):
        visitor.predict(
            handle_file(starter / LION),
            count=VISITOR_LIMITS.max_variant_count + 1,
            api_name="/generate",
        )
    config = httpx.get(f"{url}config").json()
    assert not config["analytics_enabled"]
    assert "is deleted after 60 minutes" in json.dumps(config)
    disk_usage = shutil.disk_usage(tmp_path)._replace(free=10**9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk_usage)
    assert httpx.post(f"{url}gradio_api/upload", files={"files": b"x"}).status_code == 507


def test_server_config_is_public_unless_loopback(monkeypatch):
    assert not ServerConfig().is_public
    assert ServerConfig(host="0.0.0.0").is_public and ServerConfig(share=True).is_public
    monkeypatch.setenv("SPACE_ID", "museum/artsim")
    assert ServerConfig().is_public


def test_server_rejects_long_text_before_any_handler(url, visitor):
    response = httpx.post(
        f"{url}gradio_api/call/examine", json={"data": [None, "", "a" * 5_000_000]}
    )
    assert response.status_code == 413
    for artist in ("a" * 2001, ["a"] * 1000):
        message = call_endpoint(url, "examine", None, "starter", artist)
        assert "artist may have up to 2,000 characters" in message

    owner = Client(f"{url}owner/", auth=("owner", PASSWORD), verbose=False, analytics_enabled=False)
    with closing(owner), pytest.raises(AppError, match="up to 2,000 characters, got 5,000,000"):
        owner.predict(None, artist="a" * 5_000_000, api_name="/examine")

    with closing(PageSession(url)) as session:
        for length, expected in [(10_000, "Examine a picture first"), (10_001, "Notes may have")]:
            assert expected in session.call_handler("export_report", None, "", "", "n" * length)
        assert "Artist of interest may have" in session.call_handler(
            "select_artist", None, "a" * 2001
        )


def test_visitor_sees_only_published_collections(url, visitor, home, starter):
    def list_names():
        return [row["name"] for row in visitor.predict(api_name="/collections")]

    def list_responses(name):
        with closing(PageSession(url)) as session:
            file = session.upload_file(starter / LION)
            responses = [
                call_endpoint(url, "collection_browse", name),
                call_endpoint(url, "examine", file, name),
                call_endpoint(url, "generate", file, "moderate", "restyle", "", "", "", "", name),
                session.call_handler("list_style_choices", name),
            ]
        return [response.replace(name, "NAME") for response in responses]

    create_unindexed_collection("Loans", [{"title": "Lilies"}])
    missing_responses = list_responses("Missing")
    assert all("no collection named" in response for response in missing_responses)
    assert (list_names(), list_responses("Loans")) == (["starter"], missing_responses)

    publish_collection("Loans")
    assert list_names() == ["starter", "Loans"]
    assert "Lilies" in call_endpoint(url, "collection_browse", "Loans")

    unpublish_collection("Loans")
    Collection("Loans").path.write_bytes(b"corrupt" * 1000)
    assert (list_names(), list_responses("Loans")) == (["starter"], missing_responses)
