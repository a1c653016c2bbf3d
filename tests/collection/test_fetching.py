import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from artsim.cli import build_app
from artsim.collection.importers import web, wikidata
from artsim.collection.management import list_collection_names
from artsim.collection.store import Collection
from artsim.collection.trash import remove_works
from artsim.pipeline.fetching import fetch_contemporaries, fetch_huggingface, fetch_wikidata
from artsim.runtime.errors import ArtsimError, Cancelled
from tests.collection.helpers import count_complete_works, list_works
from tests.collection.mock_server import DISCONNECT, mock_huggingface_api, mock_wikimedia_api

pytestmark = pytest.mark.usefixtures("fake_clock")
VAN_GOGH = "Vincent van Gogh"
IMAGE_PATH_PATTERN = r"/(thumb|asset)/\d+"


def test_fetch_wikidata_stores_attribution_and_limits_its_request_rate(
    service, fake_clock, monkeypatch
):
    monkeypatch.setenv("ARTSIM_CONTACT", "curator@museum.example")
    mock_wikimedia_api(service, {"Q1": (VAN_GOGH, []), "Q5582": (VAN_GOGH, [0, 1, 404, 2])})
    report = fetch_wikidata("open", "vincent van gogh")
    assert (report.added, [skipped.file for skipped in report.skipped]) == (3, ["Café 404.jpg"])
    unlabeled, renamed, _ = list_works("open")
    assert (unlabeled.title, unlabeled.year) == ("Café 0", "1880s")
    assert (renamed.artist, renamed.title, renamed.year) == (VAN_GOGH, "Painting 1", "1888")
    assert (renamed.credit, renamed.licence) == ("A & B, via Wikimedia Commons", "Public domain")
    assert renamed.page == "https://commons.example/wiki/1"
    assert all("curator@museum.example" in r.headers["User-Agent"] for r in service.requests)
    assert service.max_active_request_count == 1
    assert fake_clock.now >= 0.3 * (len(service.requests) - 1)
    assert not service.filter_requests("/original/.*")


def test_fetch_wikidata_batches_titles_and_skips_stored_files(service):
    mock_wikimedia_api(service, {"Q5582": (VAN_GOGH, range(53))})
    report = fetch_wikidata("open", "Q5582")
    assert (report.added, report.present, report.skipped) == (6, 47, [])
    service.requests.clear()
    assert fetch_wikidata("open", "Q5582").present == 53
    assert not service.filter_requests("/commons|/thumb/.*")
    remove_works("open", [1])
    assert fetch_wikidata("open", "Q5582", limit=2).added == 1


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("Nobody", "no images of paintings by Nobody"),
        ('"} DROP {', "no images of paintings"),
        ("Bruegel", r"could be Jan Bruegel \(Q2, 2 paintings\); Pieter Bruegel \(Q1"),
    ],
)
def test_fetch_wikidata_creates_nothing_for_an_unknown_or_ambiguous_artist(
    service, name, expected_message
):
    mock_wikimedia_api(service, {"Q1": ("Pieter Bruegel", [1]), "Q2": ("Jan Bruegel", [2, 3])})
    with pytest.raises(ArtsimError, match=expected_message):
        fetch_wikidata("open", name)
    assert list_collection_names() == ["starter"]


def test_fetch_contemporaries_limits_every_artist_except_van_gogh(service, monkeypatch):
    monkeypatch.setitem(wikidata.CONTEMPORARIES, "Paul Gauguin", 1)
    mock_wikimedia_api(service, {"Q5582": (VAN_GOGH, [0, 1, 2]), "Q2": ("Paul Gauguin", [3, 4])})
    report = fetch_contemporaries("open")
    assert [work.artist for work in list_works("open")] == [*[VAN_GOGH] * 3, "Paul Gauguin"]
    assert "Claude Monet" in [skipped.file for skipped in report.skipped]


MAXLAG_HEADERS = {"MediaWiki-API-Error": "maxlag", "Retry-After": "40"}


@pytest.mark.parametrize(
    ("path", "fault", "expected_seconds"),
    [
        ("/sparql", (429, {"Retry-After": "90"}, b""), 90),
        ("/thumb/1", (503, {"Retry-After": "Thu, 01 Jan 1970 00:02:00 GMT"}, b""), 120),
        ("/thumb/1", (429, {"RateLimit": '"api";r=0;t=55'}, b""), 55),
        ("/commons", (200, MAXLAG_HEADERS, {"error": {"code": "maxlag"}}), 40),
        ("/thumb/1", (502, {}, b""), 2),
        ("/thumb/1", (200, {"Content-Length": 9999}, b"truncated"), 2),
        ("/wikidata", DISCONNECT, 2),
    ],
)
def test_fetch_wikidata_retries_after_the_requested_delay(
    service, fake_clock, path, fault, expected_seconds
):
    mock_wikimedia_api(service, {"Q5582": (VAN_GOGH, [1])})
    service.faults[path], messages = [fault], []
    report = fetch_wikidata("open", VAN_GOGH, progress=lambda *args: messages.append(args[2]))
    assert report.added == 1 and expected_seconds <= fake_clock.now < expected_seconds + 3
    assert any(message.startswith("Waiting") for message in messages)


def test_fetch_wikidata_skips_a_failed_image_with_its_error(service, monkeypatch):
    monkeypatch.setattr(web, "MAX_DOWNLOAD_MEGABYTES", 0.05)
    mock_wikimedia_api(service, {"Q5582": (VAN_GOGH, range(5))})
    service.faults = {
        "/thumb/0": [(403, {}, b"")],
        "/thumb/1": [(500, {}, b"")] * web.MAX_ATTEMPT_COUNT,
        "/thumb/2": [b"<html>Log in</html>"],
        "/thumb/3": [bytes(60_000)],
    }
    report = fetch_wikidata("open", VAN_GOGH)
    expected_messages = ["403", "500", "web page", "exceeds"]
    for expected_message, skipped in zip(expected_messages, report.skipped, strict=True):
        assert expected_message in skipped.error
    assert (report.added, fetch_wikidata("open", VAN_GOGH).added) == (1, 4)


@pytest.mark.parametrize("fault", [DISCONNECT, (429, {"Retry-After": "7200"}, b"")], ids=range(2))
def test_fetch_wikidata_stops_on_an_outage_and_resumes(service, fake_clock, fault):
    mock_wikimedia_api(service, {"Q5582": (VAN_GOGH, range(6))})
    service.faults["/thumb/[2-5]"] = [fault] * 99
    with pytest.raises(ArtsimError, match="Stopped after adding 2 works"):
        fetch_wikidata("open", VAN_GOGH)
    assert count_complete_works("open") == 2 and fake_clock.now < 600
    service.faults, service.requests = {}, []
    assert fetch_wikidata("open", VAN_GOGH).added == 4
    assert len(service.filter_requests(IMAGE_PATH_PATTERN)) == 4


def test_fetch_wikidata_repeats_no_download_after_cancellation(service):
    def cancel_fetch(done, total, message):
        if done == 3:
            raise Cancelled

    mock_wikimedia_api(service, {"Q5582": (VAN_GOGH, range(6))})
    with pytest.raises(Cancelled):
        fetch_wikidata("open", VAN_GOGH, progress=cancel_fetch)
    assert fetch_wikidata("open", VAN_GOGH).added == 6
    assert len(service.filter_requests(IMAGE_PATH_PATTERN)) == 6
    assert not list((Collection("open").directory / "downloads").iterdir())


def test_fetch_wikidata_serializes_concurrent_calls(service):
    mock_wikimedia_api(service, {"Q5582": (VAN_GOGH, range(3))})
    with ThreadPoolExecutor(2) as pool:
        reports = list(pool.map(fetch_wikidata, ["open"] * 2, [VAN_GOGH] * 2))
    assert sorted((report.added, report.present) for report in reports) == [(0, 3), (3, 0)]
    assert len(service.filter_requests(IMAGE_PATH_PATTERN)) == 3


def test_fetch_huggingface_paginates_resumes_and_sends_no_token_for_images(service):
    mock_huggingface_api(service, row_count=105)
    assert fetch_huggingface("open", "some/art", limit=102).seen == 102
    first, second, _, fourth, *_ = list_works("open")
    assert (first.genre, second.genre) == ("", "still life")
    assert (second.artist, fourth.artist) == (VAN_GOGH, "")
    assert (first.licence, first.page) == ("cc0-1.0", f"{service.url}/hub/datasets/some/art")
    for request in service.requests:
        assert ("Authorization" in request.headers) != request.path.startswith("/asset")
    service.requests.clear()
    assert fetch_huggingface("open", "https://huggingface.co/datasets/some/art/viewer").seen == 105
    assert len(service.filter_requests(IMAGE_PATH_PATTERN)) == 3
    offsets = [request.query["offset"] for request in service.filter_requests("/viewer/rows")]
    assert offsets == ["0", "100"]


def test_fetch_huggingface_filters_by_artist_and_reports_a_partial_split(service):
    mock_huggingface_api(service, row_count=5, is_partial=True)
    arguments = ["collection", "fetch", "huggingface", "open", "some/art", "--artist", VAN_GOGH]
    result = CliRunner().invoke(build_app(), [*arguments, "--json"])
    warning, summary = map(json.loads, result.stdout.splitlines())
    assert (result.exit_code, summary["added"]) == (0, 3) and "only its first 5" in warning["error"]


def test_fetch_huggingface_reports_missing_rows(service):
    mock_huggingface_api(service, row_count=2)
    handle_rows = service.routes["/viewer/rows"]
    service.routes["/viewer/rows"] = lambda request: handle_rows(request) | {"rows": []}
    report = fetch_huggingface("open", "some/art")
    errors = [skipped.error for skipped in report.skipped]
    assert errors == ["Hugging Face did not send this row."] * 2


@pytest.mark.parametrize(
    ("arguments", "fault", "expected_message"),
    [
        ({"dataset": "../../x"}, None, "OWNER/NAME"),
        ({"dataset": "no/such"}, None, "404.*Check the name"),
        ({"split": "test"}, None, "no split test; it has default/train"),
        ({}, (404, {}, {"error": "No viewer."}), "No viewer. Download the data set"),
        ({}, {"features": [], "rows": []}, "no image column"),
    ],
)
def test_fetch_huggingface_errors_name_their_cause(service, arguments, fault, expected_message):
    mock_huggingface_api(service, row_count=2)
    service.faults["/viewer/rows"] = [fault] if fault else []
    with pytest.raises(ArtsimError, match=expected_message):
        fetch_huggingface("open", **{"dataset": "some/art"} | arguments)
    assert list_collection_names() == ["starter"]
