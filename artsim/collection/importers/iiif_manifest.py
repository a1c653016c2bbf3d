"""Parse the image URLs and records of one IIIF manifest."""

import re
from urllib.parse import unquote

from artsim.collection.artists import tokenize_text
from artsim.collection.attribution import strip_biography
from artsim.collection.importers.downloads import RemoteImage
from artsim.collection.importers.json_access import (
    get_int,
    get_list,
    get_text,
    get_value,
    strip_html,
)
from artsim.collection.records import Record
from artsim.collection.report import SkippedItem

_MAX_IMAGE_SIZE = 1024  # twice the preview size
_METADATA_LABELS = {  # by record field, in order of precedence
    "artist": "artist,artists,artist s,artist maker,painter,creator,creator s,maker,author,"
    "artiste,auteur,kunstler,kunstler in,kunstenaar,vervaardiger,artista,autore,autor",
    "title": "title,titre,titel,titolo,titulo",
    "year": "date,year,date created,creation date,dated,datierung,datering,datation,fecha,data",
    "genre": "genre",
    "inventory_number": "inventory number,accession number,object number,inventarnummer,"
    "objectnummer,numero d inventaire,shelfmark",
    "credit": "credit line,credit",
    "licence": "license,licence,rights,rights statement,copyright",
}


def get_node_id(node: object) -> str:
    """Return `id` or `@id`. A node that is a string is its own id."""
    return get_text(node) or get_text(node, "id") or get_text(node, "@id")


def get_node_type(node: object) -> str:
    """Return `type` or `@type`, without the namespace prefix of API 2 (as in sc:Manifest)."""
    return (get_text(node, "type") or get_text(node, "@type")).rpartition(":")[2]


def parse_manifest(manifest: object, url: str, artist: str = "") -> list[RemoteImage | SkippedItem]:
    """Return one item per canvas. The metadata of a canvas overrides that of the manifest."""
    sequences = get_list(manifest, "sequences")  # those after the first reorder the same canvases
    canvases = get_list(sequences[0], "canvases") if sequences else get_list(manifest, "items")
    defaults = {"artist": artist, "page": url} | _parse_metadata(manifest)
    defaults.setdefault("title", _get_localized_text(manifest, "label"))
    items: list[RemoteImage | SkippedItem] = []
    for canvas in canvases:
        overrides, label = _parse_metadata(canvas), _get_localized_text(canvas, "label")
        if len(canvases) > 1 and label != defaults["title"]:
            overrides.setdefault("title", ": ".join(filter(None, [defaults["title"], label])))
        values = defaults | overrides
        if urls := _list_image_urls(canvas):
            record = Record(file=_parse_file_name(urls[0]), columns={}, **values)
            items.append(RemoteImage(urls[0], urls, record))
        else:
            items.append(SkippedItem(values["title"] or url, "The canvas has no image."))
    return items or [SkippedItem(url, "The document is not a manifest with images.")]


def _parse_metadata(node: object) -> dict[str, str]:
    """Return the non-empty record fields of a manifest or a canvas."""
    entries = {}
    for entry in reversed(get_list(node, "metadata")):  # the first entry with a label wins
        label = " ".join(tokenize_text(_get_localized_text(entry, "label")))
        entries[label] = _get_localized_text(entry, "value")
    values = {
        field: next(filter(None, map(entries.get, labels.split(","))), "")
        for field, labels in _METADATA_LABELS.items()
    }
    values["artist"] = strip_biography(values["artist"])
    providers = [_get_localized_text(provider, "label") for provider in get_list(node, "provider")]
    statement = get_value(node, "requiredStatement", "value") or get_value(node, "attribution")
    credit = ", ".join(filter(None, [values["credit"], *providers]))
    values["credit"] = _get_localized_text(statement) or credit
    licenses = get_list(node, "rights") + get_list(node, "license")
    values["licence"] = ", ".join(filter(None, map(get_node_id, licenses))) or values["licence"]
    pages = get_list(node, "homepage") + get_list(node, "related")
    values["page"] = get_node_id(pages[0]) if pages else ""
    return {field: value for field, value in values.items() if value}


def _get_localized_text(node: object, *path: str) -> str:
    """Read a string, an API 2 value list or an API 3 language map, preferring English."""
    translations: dict[str, list[str]] = {}
    for part in get_list(node, *path):
        if isinstance(part, dict) and "@value" not in part:
            language_map = part
        else:
            value = part["@value"] if isinstance(part, dict) else part
            language_map = {get_text(part, "@language") or "none": value}
        for language in language_map:
            texts = filter(None, map(get_text, get_list(language_map, language)))
            translations.setdefault(language.partition("-")[0], []).extend(texts)
    candidates = [translations.get("en"), translations.get("none"), *translations.values()]
    return strip_html("\n".join(next(filter(None, candidates), [])))


def _list_image_urls(canvas: object) -> tuple[str, ...]:
    """Return the URLs to try in order: the image service's, then the static image's."""
    annotations = [item for page in get_list(canvas, "items") for item in get_list(page, "items")]
    bodies = [body for annotation in annotations for body in get_list(annotation, "body")]
    bodies += [get_value(annotation, "resource") for annotation in get_list(canvas, "images")]
    for body in bodies:
        if get_node_type(body) == "Choice":  # the first is the default; others may be X-rays
            body = next(iter(get_list(body, "default") + get_list(body, "items")), None)
        if get_node_type(body) == "SpecificResource":
            body = get_value(body, "source") or get_value(body, "full")
        if get_node_type(body) in ("Image", ""):
            service_urls = [
                url
                for service in get_list(body, "service")
                for url in _build_service_urls(service, body, canvas)
            ]
            if urls := tuple(dict.fromkeys(filter(None, [*service_urls[:2], get_node_id(body)]))):
                return urls
    return ()


def _build_service_urls(service: object, body: object, canvas: object) -> list[str]:
    """Return Image API URLs: a downscaled one if the service supports it, then the full size."""
    keys = ("type", "@type", "@context", "profile")
    profile = " ".join(str(get_value(service, key)) for key in keys)
    base_url = get_node_id(service).removesuffix("/info.json").rstrip("/")
    if not base_url or not re.search(r"ImageService|api/image|image-api|level[012]", profile):
        return []
    quality = "native" if re.search(r"ImageService1|image/1/|image-api/1", profile) else "default"
    sizes = ["max" if re.search(r"ImageService3|image/3/", profile) else "full"]
    sized_node = next((node for node in (service, body, canvas) if get_int(node, "width")), None)
    width, height = get_int(sized_node, "width"), get_int(sized_node, "height")
    # Level 0 serves only pregenerated sizes, and API 3 rejects upscaling.
    if "level0" not in profile and not 0 < max(width, height) <= _MAX_IMAGE_SIZE:
        scaled_width = _MAX_IMAGE_SIZE * width // max(width, height) if width else _MAX_IMAGE_SIZE
        sizes.insert(0, f"{max(1, scaled_width)},")
    return [f"{base_url}/full/{size}/0/{quality}.jpg" for size in sizes]


def _parse_file_name(url: str) -> str:
    """Every Image API URL ends in default.jpg, so use its identifier segment as the file name."""
    path = url[:2000].partition("?")[0]
    path = re.sub(r"/[^/]+/[^/]+/\d+/(?:default|native)(\.\w+)$", r"\1", path)
    return unquote(path).rpartition("/")[2]
