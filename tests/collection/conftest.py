from types import SimpleNamespace

import pytest

from artsim.collection.importers import web
from tests.collection.mock_server import redirect_service_urls, run_mock_server


@pytest.fixture
def service(home, monkeypatch):
    with run_mock_server() as server:
        redirect_service_urls(server, monkeypatch)
        yield server


@pytest.fixture
def fake_clock(monkeypatch):
    """Replaces the HTTP client's `time` module. `now` advances only through `sleep`."""
    clock = SimpleNamespace(now=0.0)
    clock.monotonic = clock.time = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + max(seconds, 1e-6))
    monkeypatch.setattr(web, "time", clock)
    return clock
