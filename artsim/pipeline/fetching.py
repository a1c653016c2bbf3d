"""Add works from open collections. Repeating a request resumes it."""

from artsim.collection.importers.fetching import ServiceConfig, fetch_listing
from artsim.collection.importers.huggingface import list_huggingface_works
from artsim.collection.importers.iiif import list_iiif_works
from artsim.collection.importers.wikidata import CONTEMPORARIES, list_wikidata_works
from artsim.collection.report import AddReport
from artsim.pipeline.registry import list_active_features
from artsim.runtime.progress import Progress, ignore_progress

_WIKIMEDIA = ServiceConfig("Wikimedia", request_interval=0.35)
_IIIF = ServiceConfig(
    "IIIF", request_interval=1
)  # the standard sets no rate, and museums' servers are small
_HUGGING_FACE = ServiceConfig("Hugging Face", worker_count=4)


def fetch_wikidata(
    name: str, artist: str, *, limit: int | None = None, progress: Progress = ignore_progress
) -> AddReport:
    """Add an artist's paintings, best known first. `artist` is a name or a Wikidata id."""
    artists = {artist: None}
    return fetch_listing(
        name,
        _WIKIMEDIA,
        lambda client: list_wikidata_works(client, artists),
        limit,
        list_active_features(),
        progress,
    )


def fetch_contemporaries(name: str, *, progress: Progress = ignore_progress) -> AddReport:
    """Add all of Van Gogh's paintings on Wikidata, and the best known of ten contemporaries."""
    artists = CONTEMPORARIES
    return fetch_listing(
        name,
        _WIKIMEDIA,
        lambda client: list_wikidata_works(client, artists),
        None,
        list_active_features(),
        progress,
    )


def fetch_iiif(
    name: str,
    url: str,
    *,
    artist: str = "",
    limit: int | None = None,
    progress: Progress = ignore_progress,
) -> AddReport:
    """Add a IIIF manifest's or collection's images. `artist` is the default for unnamed ones."""
    return fetch_listing(
        name,
        _IIIF,
        lambda client: list_iiif_works(client, url, artist),
        limit,
        list_active_features(),
        progress,
    )


def fetch_huggingface(
    name: str,
    dataset: str,
    *,
    split: str = "",
    artist: str = "",
    limit: int | None = None,
    progress: Progress = ignore_progress,
) -> AddReport:
    """Add an image data set such as huggan/wikiart, or only the works of one `artist` in it."""
    return fetch_listing(
        name,
        _HUGGING_FACE,
        lambda client: list_huggingface_works(client, dataset, split, artist),
        limit,
        list_active_features(),
        progress,
    )
