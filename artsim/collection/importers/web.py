"""An HTTP client with a descriptive User-Agent, a rate limit, and retries that obey the server."""

import json
import os
import re
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TypedDict, Unpack

import httpx
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from artsim import __version__
from artsim.runtime.errors import ArtsimError

MAX_DOWNLOAD_MEGABYTES = 100
MAX_DOWNLOAD_SECONDS = 300
MAX_WAIT_SECONDS = 900
MAX_ATTEMPT_COUNT = 5
INITIAL_BACKOFF_SECONDS = 2.0  # doubles with each retry
_SOCKET_TIMEOUT_SECONDS = 75  # Wikidata lets a query run for 60 s


class RequestFailedError(ArtsimError):
    """This URL returned no usable response. Other URLs of the service may succeed."""


class ServiceUnavailableError(ArtsimError):
    """The service is unreachable or overloaded, so its other URLs will fail too."""


class _ServerError(RequestFailedError):
    """A retryable 5xx status. The cause is often one image that the server cannot render."""


class RequestOptions(TypedDict, total=False):
    params: Mapping[str, str | int]
    data: Mapping[str, str | int]  # a form body, which makes the request a POST
    headers: Mapping[str, str]


def get_service_url(environment_variable: str, default: str) -> str:
    return (os.environ.get(environment_variable) or default).rstrip("/")


class HttpClient:
    """Thread-safe: `request_interval` (seconds), backoff and Retry-After delay all threads.

    `on_wait` receives a message once per second of a delay, and may raise `Cancelled`.
    """

    def __init__(self, on_wait: Callable[[str], None], request_interval: float) -> None:
        # Wikimedia grants a higher rate limit to a User-Agent that includes contact information.
        contact = os.environ.get("ARTSIM_CONTACT", "").encode("ascii", "ignore").decode().strip()
        comment = "; ".join(filter(None, ["builds a reference collection of paintings", contact]))
        headers = {"User-Agent": f"artsim-bot/{__version__} ({comment}) httpx/{httpx.__version__}"}
        self._client = httpx.Client(
            headers=headers, timeout=_SOCKET_TIMEOUT_SECONDS, follow_redirects=True
        )
        self._on_wait, self._request_interval = on_wait, request_interval
        self._next_request_time, self._lock = 0.0, threading.Lock()

    def close(self) -> None:
        self._client.close()

    def fetch_json(self, url: str, **options: Unpack[RequestOptions]) -> dict[str, object]:
        with suppress(ValueError, RecursionError):
            if isinstance(content := json.loads(self.fetch_bytes(url, **options)), dict):
                return content
        raise RequestFailedError(f"{url} did not return a JSON object.")

    def fetch_bytes(self, url: str, **options: Unpack[RequestOptions]) -> bytes:
        """Return the response body, making up to `MAX_ATTEMPT_COUNT` attempts."""
        retrying = Retrying(
            retry=retry_if_exception(_is_retryable),
            stop=stop_after_attempt(MAX_ATTEMPT_COUNT),
            wait=wait_exponential(INITIAL_BACKOFF_SECONDS),
            # The backoff delays all threads. `before` sleeps, and its errors are not retried.
            sleep=self._delay_requests,
            before=lambda _: self._acquire_request_slot(url),
            reraise=True,
        )
        try:
            return retrying(self._send_request, url, options)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, ValueError) as error:
            raise RequestFailedError(f"{url[:200]} is not a valid HTTP URL.") from error
        except (httpx.TooManyRedirects, httpx.DecodingError) as error:
            raise RequestFailedError(f"{url[:200]} returned no readable response.") from error
        except httpx.TransportError as error:
            reason = str(error) or "timeout"
            raise ServiceUnavailableError(f"{_get_host(url)} is unreachable ({reason}).") from error

    def _delay_requests(self, seconds: float) -> None:
        with self._lock:
            self._next_request_time = max(self._next_request_time, time.monotonic() + seconds)

    def _acquire_request_slot(self, url: str) -> None:
        """Block until `_next_request_time`, then advance it by the request interval."""
        while True:
            with self._lock:
                now = time.monotonic()
                if (delay := self._next_request_time - now) <= 0:
                    self._next_request_time = now + self._request_interval
                    return
            if delay > MAX_WAIT_SECONDS:
                raise ServiceUnavailableError(
                    f"{_get_host(url)} requests a delay of {delay / 60:.0f} minutes; the limit is "
                    f"{MAX_WAIT_SECONDS // 60}."
                )
            if delay > 1:
                self._on_wait(f"Waiting {delay:.0f} s for {_get_host(url)}")
            time.sleep(min(delay, 1))

    def _send_request(self, url: str, options: RequestOptions) -> bytes:
        deadline, body = time.monotonic() + MAX_DOWNLOAD_SECONDS, bytearray()
        method = "POST" if "data" in options else "GET"
        with self._client.stream(method, url, **options) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_DOWNLOAD_MEGABYTES * 10**6:
                    raise RequestFailedError(f"The download exceeds {MAX_DOWNLOAD_MEGABYTES} MB.")
                if time.monotonic() > deadline:
                    raise RequestFailedError(f"The download exceeds {MAX_DOWNLOAD_SECONDS} s.")
        status, retry_after = response.status_code, _parse_retry_after(response)
        if response.is_success and retry_after is None:
            return bytes(body)
        host, detail = _get_host(url), _format_error_detail(body)
        message = f"{host} returned {status} {response.reason_phrase}{detail}."
        if status in (429, 503) or retry_after is not None:
            self._delay_requests(retry_after or 0)
            raise ServiceUnavailableError(message if status >= 400 else f"{host} is overloaded.")
        raise _ServerError(message) if status >= 500 else RequestFailedError(message)


def _is_retryable(error: BaseException) -> bool:
    retryable_types = (httpx.TransportError, ServiceUnavailableError, _ServerError)
    return isinstance(error, retryable_types) and not isinstance(error, httpx.UnsupportedProtocol)


def _parse_retry_after(response: httpx.Response) -> float | None:
    """Return the delay in seconds that the server requests, or None.

    MediaWiki reports replication lag with status 200. Hugging Face uses the `RateLimit` header.
    """
    headers = response.headers
    reset_match = re.search(r"\bt=(\d+)", headers.get("ratelimit", ""))
    if response.status_code == 429 and reset_match:
        return float(reset_match[1])
    if response.is_success and headers.get("mediawiki-api-error") not in ("maxlag", "ratelimited"):
        return None
    with suppress(KeyError, ValueError, OverflowError):
        if (retry_after := headers["retry-after"]).isdigit():
            return float(retry_after)
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0 if response.is_success else None


def _format_error_detail(body: bytearray) -> str:
    """Return ": MESSAGE" if `body` is a JSON object with an `error` key, else an empty string."""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        return ": " + str(json.loads(body[:10_000])["error"])[:200].rstrip(".")
    return ""


def _get_host(url: str) -> str:
    return httpx.URL(url).host
