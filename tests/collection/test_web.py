from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from artsim.collection.importers.web import HttpClient, RequestFailedError, ServiceUnavailableError
from artsim.runtime.errors import Cancelled
from tests.collection.mock_server import DISCONNECT, run_mock_server


@pytest.fixture
def server(fake_clock):
    with run_mock_server() as mock_server:
        mock_server.routes["/ok"] = b"ok"
        yield mock_server


def create_client(on_wait=lambda message: None, request_interval=0):
    return closing(HttpClient(on_wait, request_interval))


@pytest.mark.parametrize(
    ("response", "expected_error", "expected_request_count", "expected_seconds"),
    [
        ((404, {}, b""), RequestFailedError, 1, 0),
        ((500, {}, b""), RequestFailedError, 5, 2 + 4 + 8 + 16),
        (DISCONNECT, ServiceUnavailableError, 5, 2 + 4 + 8 + 16),
        ((429, {"Retry-After": "5"}, b""), ServiceUnavailableError, 5, 5 + 5 + 8 + 16),
        ((429, {"Retry-After": "901"}, b""), ServiceUnavailableError, 1, 0),
    ],
)
def test_fetch_bytes_waits_for_the_longer_of_backoff_and_retry_after(
    server, fake_clock, response, expected_error, expected_request_count, expected_seconds
):
    server.routes["/error"] = response
    with create_client() as client, pytest.raises(expected_error):
        client.fetch_bytes(f"{server.url}/error")
    assert (len(server.requests), fake_clock.now) == (expected_request_count, expected_seconds)


@pytest.mark.parametrize(("headers", "expected_seconds"), [({}, 0), ({"Retry-After": "7"}, 7)])
def test_fetch_bytes_applies_only_retry_after_to_the_request_after_a_failure(
    server, fake_clock, headers, expected_seconds
):
    server.routes["/error"] = (503, headers, b"")
    with create_client() as client:
        with pytest.raises(ServiceUnavailableError, match="503"):
            client.fetch_bytes(f"{server.url}/error")
        failure_time = fake_clock.now
        assert client.fetch_bytes(f"{server.url}/ok") == b"ok"
    assert fake_clock.now - failure_time == expected_seconds


def test_fetch_bytes_shares_the_request_interval_between_threads(server, fake_clock):
    with create_client(request_interval=10) as client, ThreadPoolExecutor(4) as pool:
        assert set(pool.map(client.fetch_bytes, [f"{server.url}/ok"] * 4)) == {b"ok"}
    assert fake_clock.now >= 30


def test_fetch_bytes_can_be_cancelled_while_waiting(server, fake_clock):
    def cancel_wait(message):
        if fake_clock.now >= 3:
            raise Cancelled

    server.faults["/ok"] = [(429, {"Retry-After": "600"}, b"")]
    with create_client(cancel_wait) as client, pytest.raises(Cancelled):
        client.fetch_bytes(f"{server.url}/ok")
    assert (len(server.requests), fake_clock.now) == (1, 3)
