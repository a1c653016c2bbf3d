"""List the images of a Hugging Face dataset through the dataset viewer API."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace

from huggingface_hub import get_token

from artsim.collection.artists import normalize_artist_name
from artsim.collection.importers.catalog import CatalogRow
from artsim.collection.importers.catalog_columns import map_columns
from artsim.collection.importers.downloads import RemoteImage
from artsim.collection.importers.fetching import WorkListing
from artsim.collection.importers.filename_parsing import parse_artist_slug, parse_title_slug
from artsim.collection.importers.json_access import get_int, get_list, get_text, get_value
from artsim.collection.importers.web import HttpClient, RequestFailedError, get_service_url
from artsim.collection.records import Record
from artsim.collection.report import IgnoredItem, SkippedItem
from artsim.runtime.errors import ArtsimError

_ROWS_PER_REQUEST = 100
_DATASET_PATTERN = re.compile(
    r"(?:https://(?:huggingface|hf)\.co/datasets/)?(\w[\w.-]*/\w[\w.-]*)(/.*)?", re.A
)
_DOWNLOAD_HINT = "Download the data set and add its directory."


def list_huggingface_works(
    client: HttpClient, dataset: str, split: str = "", artist: str = ""
) -> WorkListing:
    """List every split of the first subset, or those that `split` (SPLIT or SUBSET/SPLIT) names."""
    if not (match := _DATASET_PATTERN.fullmatch(dataset.strip())):
        raise ArtsimError(
            f"The data set must be OWNER/NAME, such as huggan/wikiart, got {dataset[:200]!r}."
        )
    viewer = _DatasetViewer(client, match[1])
    splits = viewer.list_splits(split.strip())

    def iter_items(stored_keys: Container[str]) -> Iterator[RemoteImage | SkippedItem]:
        for split_info in splits:
            yield from viewer.iter_images(split_info, stored_keys, normalize_artist_name(artist))

    return WorkListing(0 if artist.strip() else sum(info.row_count for info in splits), iter_items)


@dataclass(frozen=True)
class _SplitInfo:
    config: str
    name: str
    row_count: int
    is_partial: bool  # the viewer serves only the first `row_count` rows
    image_column: str
    class_names: dict[str, list[object]]  # by column; empty unless it is a ClassLabel


class _DatasetViewer:
    def __init__(self, client: HttpClient, dataset_id: str) -> None:
        self._client, self._id = client, dataset_id
        # Gated datasets require the user's token. Image URLs are signed, and are sent no token.
        self._headers = {"Authorization": f"Bearer {token}"} if (token := get_token()) else {}
        hub_url = get_service_url("HF_ENDPOINT", "https://huggingface.co")
        self._page_url = f"{hub_url}/datasets/{dataset_id}"
        try:
            card = client.fetch_json(f"{hub_url}/api/datasets/{dataset_id}", headers=self._headers)
        except RequestFailedError as error:
            message = f"{error} Check the name {dataset_id}; a gated data set requires HF_TOKEN."
            raise ArtsimError(message) from error
        self._revision = get_text(card, "sha")
        self._license = ", ".join(map(str, get_list(card, "cardData", "license")))

    def list_splits(self, requested: str) -> list[_SplitInfo]:
        try:
            entries = get_list(self._query_viewer("splits"), "splits")
            names = [(get_text(entry, "config"), get_text(entry, "split")) for entry in entries]
            selected = [name for name in names if requested in ("", *name, "/".join(name))]
            if not selected:
                available = ", ".join(map("/".join, names)) or "none"
                raise ArtsimError(f"{self._id} has no split {requested}; it has {available}.")
            return [self._fetch_split(*name) for name in selected if name[0] == selected[0][0]]
        except RequestFailedError as error:
            raise ArtsimError(f"{error} {_DOWNLOAD_HINT}") from error

    def iter_images(
        self, split: _SplitInfo, stored_keys: Container[str], artist_key: str
    ) -> Iterator[RemoteImage | SkippedItem]:
        key_prefix = f"huggingface:{self._id}@{self._revision}/{split.config}/{split.name}"
        for offset in range(0, split.row_count, _ROWS_PER_REQUEST):
            indices = range(offset, min(split.row_count, offset + _ROWS_PER_REQUEST))
            keys = [f"{key_prefix}/{index}" for index in indices]
            if not artist_key and all(key in stored_keys for key in keys):
                yield from map(RemoteImage, keys)
                continue
            # Request each page lazily, because the signed image URLs expire.
            response = self._query_viewer(
                "rows", config=split.config, split=split.name, offset=offset, length=len(indices)
            )
            rows = {get_int(r, "row_idx"): get_value(r, "row") for r in get_list(response, "rows")}
            for index, key in zip(indices, keys, strict=True):
                record = self._parse_record(split, index, rows.get(index))
                if index not in rows:
                    yield SkippedItem(record.file, "Hugging Face did not send this row.")
                elif not artist_key or normalize_artist_name(record.artist) == artist_key:
                    url = get_text(rows[index], split.image_column, "src")
                    yield RemoteImage(key, (url,) if url else (), record)
        if split.is_partial:
            reason = f"Hugging Face serves only its first {split.row_count:,} rows."
            yield IgnoredItem(f"{self._id} ({split.name})", f"{reason} {_DOWNLOAD_HINT}")

    def _fetch_split(self, config: str, name: str) -> _SplitInfo:
        response = self._query_viewer("rows", config=config, split=name, offset=0, length=1)
        types = {
            get_text(column, "name"): get_value(column, "type")
            for column in get_list(response, "features")
        }
        image_columns = [column for column in types if get_value(types[column], "_type") == "Image"]
        if not image_columns:
            raise ArtsimError(f"{self._id} has no image column. {_DOWNLOAD_HINT}")
        class_names = {column: get_list(types[column], "names") for column in types}
        row_count, is_partial = get_int(response, "num_rows_total"), bool(response.get("partial"))
        return _SplitInfo(config, name, row_count, is_partial, image_columns[0], class_names)

    def _parse_record(self, split: _SplitInfo, index: int, row: object) -> Record:
        cells: dict[str, str] = {}
        for column, names in split.class_names.items():
            cell = get_text(row, column)
            if names:
                cell = str(names[int(cell)]) if cell.isdecimal() and int(cell) < len(names) else ""
            cells[column] = cell
        del cells[split.image_column]
        catalog_row = CatalogRow(map_columns(list(cells)), cells)
        file = catalog_row.get_cell("file") or f"{self._id}/{split.name}-{index}.jpg"
        credit = f"{self._id} on Hugging Face"
        defaults = Record(file=file, credit=credit, licence=self._license, page=self._page_url)
        record = catalog_row.update_record(defaults)
        return replace(
            record,
            artist=parse_artist_slug(record.artist),
            title=parse_title_slug(record.title),
            year=record.year.removesuffix(".0"),  # a column with missing values holds floats
            genre=record.genre.replace("_", " "),
        )

    def _query_viewer(self, endpoint: str, **parameters: str | int) -> dict[str, object]:
        viewer_url = get_service_url("ARTSIM_HF_VIEWER", "https://datasets-server.huggingface.co")
        url, parameters = f"{viewer_url}/{endpoint}", {"dataset": self._id, **parameters}
        return self._client.fetch_json(url, params=parameters, headers=self._headers)
