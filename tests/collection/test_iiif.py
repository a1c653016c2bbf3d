import copy
import random

import pytest

from artsim.collection.importers.downloads import RemoteImage
from artsim.collection.importers.iiif import list_linked_urls
from artsim.collection.importers.iiif_manifest import parse_manifest
from artsim.collection.store import convert_to_row
from artsim.pipeline.fetching import fetch_iiif
from artsim.runtime.errors import ArtsimError
from tests.collection.helpers import list_works
from tests.collection.mock_server import handle_image_request

pytestmark = pytest.mark.usefixtures("fake_clock")
CC0 = "http://creativecommons.org/publicdomain/zero/1.0/"


def build_v2_manifest(base_url, index, level=1):
    service = {
        "@context": "http://iiif.io/api/image/2/context.json",
        "@id": f"{base_url}/image/{index}",
        "profile": f"http://iiif.io/api/image/2/level{level}.json",
    }
    resource = {
        "@id": f"{base_url}/static/{index}.jpg",
        "@type": "dctypes:Image",
        "service": service,
    }
    canvas = {"label": "p. 1", "width": 3000, "height": 4000, "images": [{"resource": resource}]}
    return {
        "@type": "sc:Manifest",
        "label": [
            {"@value": "La Chambre", "@language": "fr"},
            {"@value": "Bedroom", "@language": "en-GB"},
        ],
        "metadata": [
            {"label": "Artist / Maker", "value": "Vincent van Gogh (Dutch, 1853-1890)"},
            {"label": "Date", "value": 1889},
        ],
        "attribution": "<p>Gift to the <a href='x'>Museum</a></p>",
        "license": CC0,
        "related": {"@id": "https://museum.example/2"},
        "sequences": [{"canvases": [canvas]}],
    }


def build_v3_manifest(base_url, *indices):
    def build_canvas(index):
        image = {
            "id": f"{base_url}/static/{index}.jpg",
            "type": "Image",
            "width": 600,
            "height": 400,
        }
        image["service"] = [
            {"id": f"{base_url}/image/{index}", "type": "ImageService3", "profile": "level1"}
        ]
        body = {
            "type": "Choice",
            "items": [image, {"id": f"{base_url}/x-ray.jpg", "type": "Image"}],
        }
        return {"label": {"none": [f"side {index}"]}, "items": [{"items": [{"body": body}]}]}

    return {
        "type": "Manifest",
        "label": {"nl": ["Zelfportret"]},
        "metadata": [
            {"label": {"de": ["Künstler"]}, "value": {"none": ["Claude Monet, 1840-1926"]}}
        ],
        "requiredStatement": {"label": {"en": ["Credit"]}, "value": {"en": ["Museum & Co"]}},
        "rights": CC0,
        "homepage": [{"id": "https://museum.example/3", "type": "Text"}],
        "items": [build_canvas(index) for index in indices],
    }


@pytest.fixture
def iiif_server(service):
    service.routes[r"/(image|static)/\d+.*"] = handle_image_request
    return service


def list_image_requests(service):
    return [request.path for request in service.filter_requests("/(image|static)/.*")]


def test_fetch_iiif_reads_a_v2_manifest(iiif_server):
    iiif_server.routes["/m"] = build_v2_manifest(iiif_server.url, 1)
    fetch_iiif("open", f"{iiif_server.url}/m", artist="Somebody else")
    (work,) = list_works("open")
    assert (work.file, work.artist) == ("1.jpg", "Vincent van Gogh")
    assert (work.title, work.year) == ("Bedroom", "1889")
    assert (work.credit, work.licence) == ("Gift to the Museum", CC0)
    assert work.page == "https://museum.example/2"
    assert list_image_requests(iiif_server) == ["/image/1/full/768,/0/default.jpg"]


def test_fetch_iiif_uses_the_default_v3_choice_without_upscaling(iiif_server):
    iiif_server.routes["/m"] = build_v3_manifest(iiif_server.url, 1, 2)
    fetch_iiif("open", f"{iiif_server.url}/m")
    _, work = list_works("open")
    assert (work.artist, work.title) == ("Claude Monet", "Zelfportret: side 2")
    assert (work.credit, work.licence) == ("Museum & Co", CC0)
    assert work.page == "https://museum.example/3"
    expected_paths = [f"/image/{index}/full/max/0/default.jpg" for index in (1, 2)]
    assert list_image_requests(iiif_server) == expected_paths


def test_fetch_iiif_requests_level_0_unscaled_then_falls_back_to_the_static_image(iiif_server):
    iiif_server.routes["/m"] = build_v2_manifest(iiif_server.url, 1, level=0)
    iiif_server.faults["/image/.*"] = [(404, {}, b"")]
    assert fetch_iiif("open", f"{iiif_server.url}/m").added == 1
    assert list_image_requests(iiif_server) == ["/image/1/full/full/0/default.jpg", "/static/1.jpg"]


def test_fetch_iiif_traverses_nested_paged_and_cyclic_collections(iiif_server):
    base_url = iiif_server.url
    urls = [f"{base_url}/{path}" for path in ("three", "paged", "top", "gone", "html", "sound")]
    iiif_server.routes |= {
        "/top": {"type": "Collection", "items": [{"id": url} for url in [*urls, "file:///x"]]},
        "/paged": {"@type": "sc:Collection", "first": f"{base_url}/empty"},
        "/empty": {"@type": "sc:Collection", "manifests": [], "next": f"{base_url}/last"},
        "/last": {"@type": "sc:Collection", "manifests": [{"@id": f"{base_url}/two"}]},
        "/two": build_v2_manifest(base_url, 1),
        "/three": build_v3_manifest(base_url, 2),
        "/html": b"<html>",
        "/sound": {
            "type": "Manifest",
            "items": [{"items": [{"items": [{"body": {"type": "Sound"}}]}]}],
        },
    }
    report = fetch_iiif("open", f"{base_url}/top")
    expected_messages = ["404", "JSON", "no image", "not a valid HTTP URL"]
    for expected_message, skipped in zip(expected_messages, report.skipped, strict=True):
        assert expected_message in skipped.error
    assert (report.added, fetch_iiif("open", f"{base_url}/top").present) == (2, 2)
    assert len(list_image_requests(iiif_server)) == 2


@pytest.mark.parametrize(
    ("response", "expected_message"),
    [
        ({"type": "ImageService3"}, "not a IIIF manifest"),
        ({"type": "Collection", "items": []}, "is empty"),
        ({"type": "Manifest"}, "no images"),
        (b"[" * 100_000, "JSON"),
        ((302, {"Location": "/m"}, b""), "no readable response"),
    ],
    ids=range(5),
)
def test_fetch_iiif_rejects_an_unusable_document(iiif_server, response, expected_message):
    iiif_server.routes["/m"] = response
    with pytest.raises(ArtsimError, match=expected_message):
        fetch_iiif("open", f"{iiif_server.url}/m")


def test_parse_manifest_returns_storable_records_for_fuzzed_documents():
    invalid_scalars = [None, True, -1, 1e308, 10**40, "", "\ud800\0", "<a " * 3000]
    invalid_values = [*invalid_scalars, [], {}, [[None]], {"@value": []}]
    collection = {"type": "Collection", "items": [{"id": "a"}], "first": "b"}
    samples = [build_v2_manifest("", 1), build_v3_manifest("", 1, 2), collection]
    rng, item_types = random.Random(0), set()

    def iter_locations(node):
        for key in range(len(node)) if isinstance(node, list) else node:
            yield node, key
            yield from iter_locations(node[key]) if isinstance(node[key], list | dict) else ()

    for _ in range(1500):
        document = copy.deepcopy(rng.choice(samples))
        for _ in range(rng.randint(1, 4)):
            (node, key), (other_node, other_key) = rng.choices(list(iter_locations(document)), k=2)
            replacement = rng.choice([*invalid_values, other_node[other_key], [node[key]]])
            node[key] = copy.deepcopy(replacement)
        assert all(url.encode() for url in list_linked_urls(document))
        for item in parse_manifest(document, "manifest-url"):
            item_types.add(type(item).__name__)
            if isinstance(item, RemoteImage):
                assert (item.key + "".join(convert_to_row(item.record).values())).encode()
    assert item_types == {"RemoteImage", "SkippedItem"}
