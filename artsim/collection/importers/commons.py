"""Fetch thumbnail URLs, credits and licenses from Wikimedia Commons."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace

from artsim.collection.importers.downloads import RemoteImage
from artsim.collection.importers.json_access import get_list, get_text, get_value, strip_html
from artsim.collection.importers.web import HttpClient, RequestFailedError, get_service_url
from artsim.collection.records import Record
from artsim.collection.report import SkippedItem
from artsim.runtime.concurrency import iter_batches

_TITLES_PER_REQUEST = 50
_QUERY_PARAMETERS: dict[str, str | int] = {
    "action": "query",
    "prop": "imageinfo",
    "iiprop": "url|size|mime|extmetadata",
    "iiurlwidth": 1280,  # one of the few thumbnail widths that Commons serves
    "iiextmetadatafilter": "Attribution|Credit|Artist|LicenseShortName",
    "redirects": 1,
    "maxlag": 5,
    "format": "json",
    "formatversion": 2,
}


def iter_commons_images(
    client: HttpClient, records: Iterable[Record], stored_keys: Container[str]
) -> Iterator[RemoteImage | SkippedItem]:
    """Yield an item per record. Each `record.file` is the name of a file on Commons."""
    for batch in iter_batches(records, _TITLES_PER_REQUEST):
        titles = {f"File:{r.file}" for r in batch if f"commons:{r.file}" not in stored_keys}
        infos = _fetch_image_infos(client, sorted(titles)) if titles else {}
        for record in batch:
            key, info = f"commons:{record.file}", infos.get(f"File:{record.file}")
            if key in stored_keys:
                yield RemoteImage(key)
            elif url := get_text(info, "thumburl") or get_text(info, "url"):
                yield RemoteImage(key, (url,), _add_attribution(record, info))
            else:
                yield SkippedItem(record.file, "Commons no longer has this file.")


def _fetch_image_infos(client: HttpClient, titles: list[str]) -> dict[str, object]:
    api_url = get_service_url("ARTSIM_COMMONS_API", "https://commons.wikimedia.org/w/api.php")
    infos: dict[str, object] = {}
    redirects: dict[str, str] = {}
    continuation: dict[str, str] = {}
    for _ in range(len(titles) + 1):
        # Use POST, because 50 titles can exceed the maximum length of a URL.
        form = {**_QUERY_PARAMETERS, "titles": "|".join(titles), **continuation}
        response = client.fetch_json(api_url, data=form)
        if "error" in response:
            error_message = get_text(response, "error", "info")
            raise RequestFailedError(f"Commons returned an error: {error_message}")
        result = get_value(response, "query")
        for redirect in get_list(result, "normalized") + get_list(result, "redirects"):
            redirects[get_text(redirect, "from")] = get_text(redirect, "to")
        for page in get_list(result, "pages"):
            for info in get_list(page, "imageinfo")[:1]:
                infos.setdefault(get_text(page, "title"), info)
        # With one title, the continuation only lists older revisions of the file.
        is_complete = "batchcomplete" in response or len(titles) == 1
        next_page = response.get("continue")
        if is_complete or not next_page or not isinstance(next_page, dict):
            break
        continuation = next_page

    def resolve_title(title: str) -> str:
        normalized_title = redirects.get(title, title)
        return redirects.get(normalized_title, normalized_title)

    return {title: infos.get(resolve_title(title)) for title in titles}


def _add_attribution(record: Record, info: object) -> Record:
    def get_metadata(name: str) -> str:
        return strip_html(get_text(info, "extmetadata", name, "value"))

    # Attribution is set when the license prescribes the wording of the credit.
    attribution = get_metadata("Attribution")
    names = [attribution] if attribution else [get_metadata("Artist"), get_metadata("Credit")]
    credit = ", ".join(filter(None, [*names, "via Wikimedia Commons"]))
    page = get_text(info, "descriptionurl") or record.page
    return replace(record, credit=credit, licence=get_metadata("LicenseShortName"), page=page)
