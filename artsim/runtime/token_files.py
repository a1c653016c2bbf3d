"""The files that hold each running workbench's token. Only their owner can read them."""

import html
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

from artsim.runtime.errors import USER_ERRORS
from artsim.runtime.files import DocumentFormat, read_document, write_document
from artsim.runtime.home import get_home_directory

SERVER_FORMAT = DocumentFormat()


@dataclass(frozen=True)
class ServerRecord:
    url: str
    token: str
    pid: int

    @property
    def sign_in_url(self) -> str:
        return f"{self.url}?token={self.token}"


@contextmanager
def write_token_files(record: ServerRecord, port: int) -> Iterator[Path]:
    """Write `PORT.json` for the duration of the block, and yield an HTML file that signs in.

    Open that file in place of the URL, since every account can read a browser's command line.
    """
    directory = _get_servers_directory()
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)  # on Windows, this sets a private ACL
    directory.chmod(0o700)
    json_path, html_path = directory / f"{port}.json", directory / f"{port}.html"
    url = html.escape(record.sign_in_url)
    try:
        write_document(json_path, SERVER_FORMAT, asdict(record))
        markup = f'<meta http-equiv="refresh" content="0;url={url}"><a href="{url}">Open artsim</a>'
        html_path.write_text(f"<!doctype html>{markup}", encoding="utf-8")
        for path in (json_path, html_path):
            os.chmod(path, 0o600)
        yield html_path
    finally:
        for path in (json_path, html_path):
            path.unlink(missing_ok=True)


def list_servers() -> list[ServerRecord]:
    """Return the running workbenches. A killed one leaves a file, whose token opens nothing."""
    records = []
    for path in sorted(_get_servers_directory().glob("[!.]*.json")):
        with suppress(*USER_ERRORS, TypeError):  # corrupt, or deleted concurrently
            record = ServerRecord(**read_document(path, SERVER_FORMAT))
            if psutil.pid_exists(record.pid):
                records.append(record)
    return records


def _get_servers_directory() -> Path:
    return get_home_directory() / "servers"
