"""Filter, search and paginate the works of a collection."""

import re
from dataclasses import dataclass

from artsim.collection.artists import normalize_artist_name, tokenize_text
from artsim.collection.attribution import strip_biography
from artsim.collection.records import Work
from artsim.collection.starter import open_collection
from artsim.collection.store import Collection
from artsim.collection.visibility import is_restricted
from artsim.runtime.errors import ArtsimError
from artsim.runtime.progress import Progress, ignore_progress

PAGE_SIZE = 24
MAX_PAGE_SIZE = 1000
MAX_QUERY_LENGTH = 300
_MAX_QUERY_TOKEN_COUNT = 20
_IDENTIFIER_PATTERN = re.compile(r"\S*\d\S*")
_DESCRIPTION_TOP_K = 120  # every work has some similarity to a description, so truncate the ranking


@dataclass(frozen=True)
class Page:
    works: list[Work]
    total: int  # the work count over all pages
    number: int  # 1-based
    pages: int  # the page count


@dataclass(frozen=True)
class ArtistCount:
    name: str  # empty for the works without an artist
    works: int


def browse_collection(
    name: str | None = None,
    *,
    artist: str | None = None,
    words: str = "",
    description: str = "",
    page: int = 1,
    page_size: int = PAGE_SIZE,
    progress: Progress = ignore_progress,
) -> Page:
    """Return one page of works, sorted by artist and title, or by similarity to `description`.

    Each of `words` must be a prefix of a word in the title, artist, year, genre, file name,
    inventory number or other catalogue columns.
    `artist=""` selects the works without an artist. `page` is clamped to the valid range.
    """
    if not 1 <= page_size <= MAX_PAGE_SIZE:
        raise ArtsimError(f"page_size must be from 1 to {MAX_PAGE_SIZE}, got {page_size}.")
    collection = open_collection(name, progress)
    ids = find_matching_ids(collection, artist, words[:MAX_QUERY_LENGTH])
    if description.strip() and ids:
        description = description[:MAX_QUERY_LENGTH].strip()
        ids = _rank_by_description(collection, description, ids, progress)
    page_count = max(1, -(-len(ids) // page_size))
    page = min(max(1, page), page_count)
    works = collection.get_works(ids[(page - 1) * page_size : page * page_size])
    return Page(works, len(ids), page, page_count)


def list_artists(name: str | None = None) -> list[ArtistCount]:
    """Return each artist under their most frequent spelling, by descending work count."""
    # In a query with max(), SQLite takes a bare column from the row that has the maximum.
    query = """
        SELECT artist, sum(n), max(n)
        FROM (SELECT artist_key, artist, count(*) AS n FROM works GROUP BY artist_key, artist)
        GROUP BY artist_key ORDER BY sum(n) DESC, artist
    """
    with open_collection(name).begin_transaction() as database:
        return [ArtistCount(strip_biography(artist), n) for artist, n, _ in database.execute(query)]


def get_work(name: str | None, id: int) -> Work:
    return open_collection(name).require_works([id])[0]


def work_preview(name: str | None, id: int) -> bytes:
    """Return the work's preview: an uncropped JPEG whose longer side is at most 512 pixels."""
    return open_collection(name).read_preview(id)


def find_matching_ids(collection: Collection, artist: str | None, words: str) -> list[int]:
    """Return the ids that pass the filters of `browse_collection`, sorted by artist and title."""
    conditions, parameters = ["1"], []
    if artist is not None:
        conditions.append("artist_key = ?")
        parameters.append(normalize_artist_name(artist))
    tokens = tokenize_text(words)[:_MAX_QUERY_TOKEN_COUNT]
    if words.strip() and not tokens:  # only punctuation, which the search columns omit
        conditions.append("instr(title || ' ' || artist || ' ' || year || ' ' || file, ?)")
        parameters.append(words.strip().encode(errors="replace").decode())
    if len(tokens) > 1 and _IDENTIFIER_PATTERN.fullmatch(words.strip()):
        tokens = [" ".join(tokens)]  # the parts of an inventory number must be adjacent
    searched_text = "words" if is_restricted() else "words || column_words"
    for token in tokens:
        conditions.append(f"instr({searched_text}, ?)")
        # Chinese and Japanese have no spaces between words, so non-ASCII tokens match anywhere.
        parameters.append(f" {token}" if token.isascii() else token)
    # The unary + disables the sort index: with a filter, a sequential scan and a sort are faster.
    query = f"""
        SELECT id FROM works WHERE {" AND ".join(conditions)}
        ORDER BY {"+" if parameters else ""}artist COLLATE NOCASE, title COLLATE NOCASE, id
    """
    with collection.begin_transaction() as database:
        return [id for (id,) in database.execute(query, parameters)]


def _rank_by_description(
    collection: Collection, description: str, ids: list[int], progress: Progress
) -> list[int]:
    progress(0, 0, "Reading the description")
    # Imported locally, so that filtering by artist or words does not import faiss or OpenVINO.
    from artsim.collection.features import compute_missing_features
    from artsim.collection.index import search_index
    from artsim.encoders.head import CLIP_EMBEDDING
    from artsim.encoders.text import encode_texts

    query = encode_texts([f"a painting of {description}"])
    compute_missing_features(collection, [CLIP_EMBEDDING], progress)
    return list(
        search_index(collection, CLIP_EMBEDDING, query, _DESCRIPTION_TOP_K, included_ids=ids)[0]
    )
