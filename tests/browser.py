"""Fixtures that drive the workbench in Chromium. Use: `pytest_plugins = ["tests.browser"]`."""

import shutil
import socket
from urllib.parse import urlsplit

import pytest
from gradio_client import Client
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def start_chromium(playwright):
    """Launch the system's Chromium, or else the one from `playwright install chromium`."""
    executable_path = shutil.which("chromium") or shutil.which("chromium-browser")
    return playwright.chromium.launch(executable_path=executable_path, args=["--disable-gpu"])


def create_client(url):
    """Connect to a URL from `server_factory`: as the owner if it has a token, else as a visitor."""
    base_url, _, token = url.partition("?token=")
    headers = {"Authorization": f"Bearer {token}"} if token else None
    return Client(base_url, headers=headers, verbose=False, analytics_enabled=False)


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()
    return page.locator(f"#{name.lower()}-tab")


@pytest.fixture(scope="module")
def server_factory():
    """A function that starts a server in this process and returns its URL.

    It takes `tabs` and the fields of `ServerConfig`. The server reads the current ARTSIM_HOME on
    each request, so it works with the `home` fixture. A local server's URL has the owner's token.
    """
    from artsim.ui.server import ServerConfig, launch_server
    from artsim.ui.shell import TAB_NAMES

    pages = []

    def start_server(tabs=TAB_NAMES, **fields):
        config = ServerConfig(port=find_free_port(), **fields)
        pages.append(launch_server(config, tabs))
        return pages[-1].local_url + ("" if config.is_public else f"?token={config.token}")

    yield start_server
    for page in pages:
        page.close(verbose=False)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield start_chromium(playwright)


@pytest.fixture
def page(browser):
    """A page that fails its test on a script error, or on a request to another host."""
    context = browser.new_context(viewport={"width": 1360, "height": 1000}, locale="en-GB")
    context.set_default_timeout(60_000)
    errors = []

    def abort_request(route):
        errors.append(f"requested {route.request.url}")
        route.abort()

    context.route(lambda url: urlsplit(url).hostname != "127.0.0.1", abort_request)
    page = context.new_page()
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    context.close()
    assert not errors
