"""Traverse a IIIF manifest or collection (Presentation API 2 or 3)."""

from collections import deque
from collections.abc import Container, Iterator

from artsim.collection.importers.downloads import FailedDownload, RemoteImage
from artsim.collection.importers.fetching import WorkListing
from artsim.collection.importers.iiif_manifest import get_node_id, get_node_type, parse_manifest
from artsim.collection.importers.json_access import get_list
from artsim.collection.importers.web import HttpClient, RequestFailedError, ServiceUnavailableError
from artsim.collection.report import SkippedItem
from artsim.runtime.errors import ArtsimError

MAX_DOCUMENT_COUNT = 200_000
_HEADERS = {"Accept": "application/ld+json, application/json;q=0.9, */*;q=0.1"}


def list_iiif_works(client: HttpClient, url: str, artist: str = "") -> WorkListing:
    """List the canvases below `url`. `artist` is the default for manifests that name none."""
    url = url.strip()
    root = client.fetch_json(url, headers=_HEADERS)
    if get_node_type(root) == "Manifest":
        items = parse_manifest(root, url, artist)
        if not any(isinstance(item, RemoteImage) for item in items):
            raise ArtsimError(f"The manifest at {url} has no images.")
        return WorkListing(len(items), lambda stored_keys: items)
    if get_node_type(root) != "Collection":
        raise ArtsimError(f"{url} is not a IIIF manifest or collection.")
    if not list_linked_urls(root):
        raise ArtsimError(f"The IIIF collection at {url} is empty.")

    def iter_items(stored_keys: Container[str]) -> Iterator[RemoteImage | SkippedItem]:
        queue, visited_urls = deque(list_linked_urls(root)), {url}
        while queue:
            if (linked_url := queue.popleft()) in visited_urls:  # collections may form cycles
                continue
            visited_urls.add(linked_url)
            if len(visited_urls) > MAX_DOCUMENT_COUNT:
                message = f"The collection links to more than {MAX_DOCUMENT_COUNT:,} documents."
                raise RequestFailedError(message)
            try:
                document = client.fetch_json(linked_url, headers=_HEADERS)
            except RequestFailedError as error:
                yield SkippedItem(linked_url, str(error))
            except ServiceUnavailableError as error:
                yield FailedDownload(linked_url, str(error))
            else:
                if get_node_type(document) == "Collection":
                    queue.extend(list_linked_urls(document))
                else:
                    yield from parse_manifest(document, linked_url, artist)

    return WorkListing(0, iter_items)


def list_linked_urls(collection: object) -> list[str]:
    """Return the URLs of its manifests and collections, and in API 2 of its first or next page."""
    keys = ("items", "members", "manifests", "collections", "first", "next")
    return [url for key in keys for url in map(get_node_id, get_list(collection, key)) if url]
