"""List the paintings of artists, with records from Wikidata and images from Wikimedia Commons."""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from urllib.parse import unquote

from artsim.collection.artists import DEFAULT_ARTIST, normalize_artist_name
from artsim.collection.importers.commons import iter_commons_images
from artsim.collection.importers.downloads import RemoteImage
from artsim.collection.importers.fetching import WorkListing
from artsim.collection.importers.json_access import get_int, get_list, get_text
from artsim.collection.importers.web import HttpClient, get_service_url
from artsim.collection.records import Record
from artsim.collection.report import SkippedItem
from artsim.runtime.errors import ArtsimError

# The work limit by artist: none for Van Gogh, and 100 for ten artists whom he knew or is confused
# with, so that their total is about equal to his.
CONTEMPORARIES: Mapping[str, int | None] = {DEFAULT_ARTIST: None} | dict.fromkeys(
    (
        *("Paul Gauguin", "Paul Cézanne", "Claude Monet", "Camille Pissarro", "Georges Seurat"),
        *("Paul Signac", "Henri de Toulouse-Lautrec", "Émile Bernard", "Pierre-Auguste Renoir"),
        "Edvard Munch",
    ),
    100,
)

_LABEL_CLAUSE = (
    'SERVICE wikibase:label { bd:serviceParam wikibase:language "en,mul,fr,nl,de,es,it". }'
)
_PAINTING_CLAUSE = "wdt:P31 wd:Q3305213; wdt:P18 ?image"
_ITEM_ID_PATTERN = re.compile(r"Q[1-9]\d*")


class ArtistLookupError(ArtsimError):
    """A name matches no artist with paintings, or several."""


@dataclass(frozen=True)
class _Artist:
    id: str
    name: str
    painting_count: int


def list_wikidata_works(client: HttpClient, artists: Mapping[str, int | None]) -> WorkListing:
    """`artists` maps a name or item id to a work limit. Works with more sitelinks come first."""
    records: list[Record] = []
    skipped: list[SkippedItem] = []
    for name, limit in artists.items():
        try:
            records += _fetch_paintings(client, _find_artist(client, name.strip()))[:limit]
        except ArtistLookupError as error:
            skipped.append(SkippedItem(name, str(error)))
    if not records:
        message = f"Wikidata lists no paintings by {', '.join(artists)}."
        raise ArtsimError(skipped[0].error if skipped else message)

    def iter_items(stored_keys: Container[str]) -> Iterator[RemoteImage | SkippedItem]:
        yield from iter_commons_images(client, records, stored_keys)
        yield from skipped

    return WorkListing(len(records) + len(skipped), iter_items)


def _find_artist(client: HttpClient, name: str) -> _Artist:
    """Resolve `name`. It can match many Wikidata items, so keep only those with paintings."""
    if not name:
        raise ArtistLookupError("The artist's name must not be empty.")
    labels = {name: name} if _ITEM_ID_PATTERN.fullmatch(name) else _search_items(client, name)
    artists = _fetch_artists(client, list(labels)) if labels else []
    name_key = normalize_artist_name(name)
    exact_matches = [a for a in artists if normalize_artist_name(labels[a.id]) == name_key]
    if not (candidates := exact_matches or artists):
        raise ArtistLookupError(
            f"Wikidata has no images of paintings by {name}. Try the full name, or an item id "
            "such as Q5582."
        )
    if len(candidates) > 1 and candidates[0].painting_count < 10 * candidates[1].painting_count:
        choices = [f"{a.name} ({a.id}, {a.painting_count} paintings)" for a in candidates[:6]]
        raise ArtistLookupError(f"{name} could be {'; '.join(choices)}. Use the full name or id.")
    return candidates[0]


def _search_items(client: HttpClient, name: str) -> dict[str, str]:
    """Return the label or alias that matched `name`, by item id."""
    api_url = get_service_url("ARTSIM_WIKIDATA_API", "https://www.wikidata.org/w/api.php")
    query = {"action": "wbsearchentities", "search": name[:200], "language": "en", "type": "item"}
    response = client.fetch_json(api_url, params={**query, "limit": 20, "format": "json"})
    if "error" in response:
        raise ArtsimError(f"Wikidata returned an error: {get_text(response, 'error', 'info')}")
    hits = get_list(response, "search")
    labels = {get_text(hit, "id"): get_text(hit, "match", "text") for hit in hits}
    return {id: label for id, label in labels.items() if _ITEM_ID_PATTERN.fullmatch(id)}


def _fetch_artists(client: HttpClient, ids: list[str]) -> list[_Artist]:
    """Return those of `ids` that have paintings with an image, by descending painting count."""
    query = f"""SELECT ?artist ?artistLabel (COUNT(DISTINCT ?item) AS ?paintings) WHERE {{
        VALUES ?artist {{ {" ".join(f"wd:{id}" for id in ids)} }}
        ?item wdt:P170 ?artist; {_PAINTING_CLAUSE}. {_LABEL_CLAUSE}
    }} GROUP BY ?artist ?artistLabel ORDER BY DESC(?paintings)"""
    return [
        _Artist(id, get_text(row, "artistLabel", "value"), get_int(row, "paintings", "value"))
        for row in _run_sparql_query(client, query)
        if (id := _get_url_basename(row, "artist")) in ids
    ]


def _fetch_paintings(client: HttpClient, artist: _Artist) -> list[Record]:
    query = f"""SELECT ?item ?itemLabel ?image ?date ?precision ?genreLabel WHERE {{
        ?item wdt:P170 wd:{artist.id}; {_PAINTING_CLAUSE}; wikibase:sitelinks ?sitelinks.
        OPTIONAL {{ ?item p:P571 [ a wikibase:BestRank;
            psv:P571 [ wikibase:timeValue ?date; wikibase:timePrecision ?precision ] ]. }}
        OPTIONAL {{ ?item wdt:P136 ?genre. }} {_LABEL_CLAUSE}
    }} ORDER BY DESC(?sitelinks) ?item ?image ?date"""
    records: dict[str, Record] = {}
    for row in _run_sparql_query(client, query):  # an item has a row per image, date and genre
        item_id, file = _get_url_basename(row, "item"), unquote(_get_url_basename(row, "image"))
        record = Record(
            file=file,
            artist=artist.name,
            title=_get_label(row, "itemLabel") or PurePosixPath(file).stem,
            year=_format_year(get_text(row, "date", "value"), get_int(row, "precision", "value")),
            genre=_get_label(row, "genreLabel"),
            page=f"https://www.wikidata.org/wiki/{item_id}",
        )
        records.setdefault(item_id, record)
    return list(records.values())


def _run_sparql_query(client: HttpClient, query: str) -> list[object]:
    url = get_service_url("ARTSIM_WIKIDATA_SPARQL", "https://query.wikidata.org/sparql")
    headers = {"Accept": "application/sparql-results+json"}
    response = client.fetch_json(url, params={"query": query}, headers=headers)
    return get_list(response, "results", "bindings")


def _get_url_basename(row: object, variable: str) -> str:
    return get_text(row, variable, "value").rpartition("/")[2]


def _get_label(row: object, variable: str) -> str:
    """The label service returns the id of an unlabeled item, and a URL for an unknown value."""
    label = get_text(row, variable, "value")
    return "" if _ITEM_ID_PATTERN.fullmatch(label) or label.startswith("http://") else label


def _format_year(date: str, precision: int) -> str:
    """`precision` 9 is a year and 8 a decade. Omit coarser dates, which would read as a year."""
    if precision < 8 or not re.match(r"\d{4}-", date):
        return ""
    return f"{date[:3]}0s" if precision == 8 else date[:4].lstrip("0")
