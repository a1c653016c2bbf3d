"""A loopback HTTP server that mocks each web service as its API documentation specifies."""

import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from tests.collection.helpers import create_jpeg

DISCONNECT = object()  # as a response, closes the connection without sending anything


@dataclass
class Request:
    path: str
    query: dict
    headers: dict


class MockServer:
    """`routes` maps a path pattern to a response, or to a function from a request to a response.

    A response is a body (JSON or bytes) or (status, headers, body). `faults` maps a path pattern
    to a queue of responses, which take precedence over `routes` and are each sent once.
    """

    def __init__(self):
        self.routes, self.faults, self.requests, self.url = {}, {}, [], ""
        self.active_request_count = self.max_active_request_count = 0

    def filter_requests(self, pattern):
        return [request for request in self.requests if re.fullmatch(pattern, request.path)]

    def handle_request(self, request):
        self.requests.append(request)
        for pattern, queue in self.faults.items():
            if queue and re.fullmatch(pattern, request.path):
                return queue.pop(0)
        for pattern, response in self.routes.items():
            if re.fullmatch(pattern, request.path):
                return response(request) if callable(response) else response
        return 404, {}, b""


@contextmanager
def run_mock_server():
    server = MockServer()

    class RequestHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            request = Request(unquote(url.path), dict(parse_qsl(url.query or form)), self.headers)
            server.active_request_count += 1
            server.max_active_request_count = max(
                server.max_active_request_count, server.active_request_count
            )
            response = server.handle_request(request)
            server.active_request_count -= 1
            if response is DISCONNECT:
                return
            status, headers, body = response if isinstance(response, tuple) else (200, {}, response)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), RequestHandler) as http_server:
        server.url = f"http://127.0.0.1:{http_server.server_port}"
        threading.Thread(target=http_server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        http_server.shutdown()


def redirect_service_urls(server, monkeypatch):
    """Point every service URL at `server`, so that no test can reach a real service."""
    for variable, path in {
        "ARTSIM_WIKIDATA_API": "/wikidata",
        "ARTSIM_WIKIDATA_SPARQL": "/sparql",
        "ARTSIM_COMMONS_API": "/commons",
        "ARTSIM_HF_VIEWER": "/viewer",
        "HF_ENDPOINT": "/hub",
    }.items():
        monkeypatch.setenv(variable, server.url + path)
    monkeypatch.setenv("HF_TOKEN", "a-test-token")


def mock_wikimedia_api(server, artists):
    """Mock Wikidata and Commons. `artists` maps an item id to (name, painting indices)."""

    def handle_search(request):
        search_text = request.query["search"].casefold()
        hits = [
            {"id": id, "label": name, "match": {"type": "label", "text": name}}
            for id, (name, _) in artists.items()
            if search_text in name.casefold()
        ]
        return {"search": hits, "success": 1}

    def handle_sparql(request):
        query = request.query["query"]
        assert "wdt:P31 wd:Q3305213" in query and query.count("{") == query.count("}")
        ids = [id for id in re.findall(r"wd:(Q\d+)", query) if artists.get(id, ("", []))[1]]
        entity_url = "http://www.wikidata.org/entity/"
        if "COUNT" in query:
            rows = [
                {
                    "artist": entity_url + id,
                    "artistLabel": artists[id][0],
                    "paintings": len(artists[id][1]),
                }
                for id in sorted(ids, key=lambda id: -len(artists[id][1]))
            ]
        else:
            rows = [
                {
                    "item": f"{entity_url}Q9{index}",
                    "itemLabel": f"Painting {index}" if index else "Q90",
                    "image": "http://commons.wikimedia.org/wiki/Special:FilePath/"
                    + quote(f"Café {index}{variant}.jpg"),
                    "date": "1888-01-01T00:00:00Z",
                    "precision": 9 if index else 8,
                }
                for index in artists[ids[0]][1]
                for variant in ("", " framed")
            ]
        bindings = [{name: {"value": str(value)} for name, value in row.items()} for row in rows]
        return {"head": {}, "results": {"bindings": bindings}}

    def handle_image_info(request):
        """Return half of the files per response. File 1 is a redirect, and file 404 is deleted."""
        titles = request.query["titles"].split("|")
        if len(titles) > 50:
            return {"error": {"code": "toomanyvalues", "info": "The limit is 50."}}
        is_continuation, pages = "iicontinue" in request.query, []
        for position, title in enumerate(titles):
            index = int(re.search(r"\d+", title)[0])
            pages.append({"title": "File:Renamed.jpg" if index == 1 else title})
            if index == 404:
                pages[-1]["missing"] = True
            elif position % 2 == is_continuation:
                metadata = {
                    "Artist": '<a href="//x">A &amp; B</a><div style="display: none;">QS:P1</div>',
                    "LicenseShortName": "Public domain",
                }
                info = {
                    "thumburl": f"{server.url}/thumb/{index}",
                    "url": f"{server.url}/original/{index}",
                    "descriptionurl": f"https://commons.example/wiki/{index}",
                    "extmetadata": {name: {"value": value} for name, value in metadata.items()},
                }
                pages[-1]["imageinfo"] = [info]
        redirects = [{"from": "File:Café 1.jpg", "to": "File:Renamed.jpg"}]
        response = {"query": {"redirects": redirects, "pages": pages}}
        if is_continuation or len(titles) == 1:
            return response | {"batchcomplete": True}
        return response | {"continue": {"iicontinue": "x|1", "continue": "||"}}

    server.routes |= {
        "/wikidata": handle_search,
        "/sparql": handle_sparql,
        "/commons": handle_image_info,
        r"/thumb/\d+": handle_image_request,
    }


def mock_huggingface_api(server, row_count, is_partial=False):
    """Mock a dataset with the columns of huggan/wikiart. Its first three rows are Van Gogh's."""
    artists = ["Unknown Artist", "vincent-van-gogh"]
    features = [
        {"name": "image", "type": {"_type": "Image"}},
        {"name": "artist", "type": {"_type": "ClassLabel", "names": artists}},
        {"name": "genre", "type": {"_type": "ClassLabel", "names": ["still_life"]}},
    ]

    def handle_rows(request):
        offset, length = int(request.query["offset"]), int(request.query["length"])
        if length > 100:
            return 422, {}, {"error": "Parameter 'length' must not be greater than 100"}
        signature = f"?Expires={len(server.requests)}"
        rows = [
            {
                "row_idx": index,
                "row": {
                    "image": {"src": f"{server.url}/asset/{index}{signature}"},
                    "artist": int(index < 3),
                    "genre": 0 if index else -1,
                },
            }
            for index in range(offset, min(row_count, offset + length))
        ]
        split_info = {"features": features, "num_rows_total": row_count, "partial": is_partial}
        return split_info | {"rows": rows}

    server.routes |= {
        "/hub/api/datasets/some/art": {"sha": "abc", "cardData": {"license": ["cc0-1.0"]}},
        "/viewer/splits": {"splits": [{"config": "default", "split": "train"}]},
        "/viewer/rows": handle_rows,
        r"/asset/\d+": handle_image_request,
    }


def handle_image_request(request):
    """Return one of only six distinct images, so that a long listing needs little encoding."""
    return create_jpeg(int(re.search(r"\d+", request.path)[0]) % 6)
