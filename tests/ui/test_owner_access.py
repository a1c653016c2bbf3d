"""The owner's token, password, sessions and token file."""

import json
import os
import sys
from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from artsim.cli import build_app
from artsim.collection.publishing import is_published
from artsim.runtime.token_files import ServerRecord, list_servers, write_token_files
from artsim.ui import credentials
from tests.browser import create_client, open_tab
from tests.collection.helpers import create_unindexed_collection

pytest_plugins = ["tests.browser"]


@pytest.fixture(scope="module")
def server(server_factory):
    url, _, token = server_factory(tabs=["collections"]).partition("?token=")
    return ServerRecord(url, token, os.getpid())


def is_owner(response):
    return "/collection_delete" in response.json().get("named_endpoints", {})


def test_local_server_treats_request_without_token_as_visitor(server):
    info_url = f"{server.url}gradio_api/info"
    for token, expected in [("", False), ("wrong", False), (server.token, True)]:
        headers = {"Authorization": f"Bearer {token}".strip()}
        assert is_owner(httpx.get(info_url, headers=headers)) == expected
        assert is_owner(httpx.get(info_url, params={"token": token})) == expected
    for route in ("config", "gradio_api/info", "gradio_api/upload", "gradio_api/cancel"):
        assert httpx.post(f"{server.url}owner/{route}").status_code == 401
    config = httpx.get(f"{server.url}config").text
    assert "artsim servers" in config and server.token not in config
    assert httpx.get(info_url, headers={"Host": "tunnel.invalid"}).status_code == 400
    with closing(create_client(server.sign_in_url)) as client:
        assert "/collection_add" in client.view_api(return_format="dict")["named_endpoints"]


def test_session_cookie_is_void_after_sign_out_and_from_other_origins(server):
    with httpx.Client(base_url=server.url, follow_redirects=True) as client:
        assert client.get(server.sign_in_url).url == f"{server.url}owner/"
        cookies = dict(client.cookies)
        assert server.token not in json.dumps(cookies)
        for origin, expected in [(server.url.rstrip("/"), True), ("http://127.0.0.1", False)]:
            response = client.get("owner/gradio_api/info", headers={"Origin": origin})
            assert is_owner(response) == expected
        assert client.get("owner/logout").url == server.url
    assert httpx.get(f"{server.url}owner/config", cookies=cookies).status_code == 401


def test_sign_in_is_rate_limited_and_password_is_no_token(server_factory):
    url = server_factory(tabs=[], password="correct")
    with httpx.Client(base_url=f"{url}owner/") as client:
        assert client.get("config", params={"token": "correct"}).status_code == 401
        responses = [
            client.post("login", data={"username": "owner", "password": password})
            for password in ["correct", *"12345", "correct"]
        ]
        assert [response.status_code for response in responses] == [200, *[401] * 5, 429]
        assert client.get("config").is_success  # an existing session is unaffected


def test_retry_after_expires_and_covers_forged_addresses(monkeypatch):
    monkeypatch.setattr(credentials, "time", clock := type("Clock", (), {"monotonic": lambda: 0}))
    owner = credentials.OwnerCredentials("correct", is_token=False)
    for _ in range(5):
        owner.verify_sign_in("owner", "wrong", "first")
    assert (owner.get_retry_after("first"), owner.get_retry_after("second")) == (60, 0)
    clock.monotonic = lambda: 60
    assert owner.get_retry_after("first") == 0
    for index in range(95):
        owner.verify_sign_in("owner", "wrong", str(index))
    assert owner.get_retry_after("second") == 3540


def test_token_files_are_private_and_removed_on_exit(server, home):
    with write_token_files(server, 7860):
        assert CliRunner().invoke(build_app(), ["servers"]).stdout.strip() == server.sign_in_url
        paths = [home / "servers", *(home / "servers").iterdir()]
        if sys.platform != "win32":
            assert [path.stat().st_mode & 0o777 for path in paths] == [0o700, 0o600, 0o600]
    assert not list_servers()


def test_owner_signs_in_publishes_and_signs_out(page, server, home, monkeypatch):
    monkeypatch.setattr("artsim.collection.starter.list_starter_entries", list)
    create_unindexed_collection("Loans", [{"title": "Lilies"}])
    page.goto(f"{server.url}owner/")
    page.get_by_label("Token").fill(server.token)
    page.get_by_role("button", name="Sign in").click()
    tab = open_tab(page, "Collections")
    expect(tab).to_contain_text("Visitors always see the starter collection")
    tab.get_by_role("combobox", name="Collection", exact=True).click()
    page.get_by_role("option", name="Loans").click()
    tab.get_by_role("button", name="Publish it to visitors").click()
    expect(tab.get_by_role("button", name="Make it private")).to_be_visible()
    assert is_published("Loans")

    page.get_by_role("link", name="Sign out").click()
    expect(page.locator("header")).to_contain_text("This is the visitors' page")
