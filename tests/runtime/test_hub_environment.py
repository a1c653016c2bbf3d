import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from artsim.runtime.hub_environment import configure_hub_environment

FILE_CONTENT = b"weights"
TIMEOUT_VARIABLES = ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT")


class HubHandler(BaseHTTPRequestHandler):
    """Serves one file. HTTP/1.0 makes each request open a connection with its own timeout."""

    def do_HEAD(self) -> None:
        self.send_response(200)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", '"1"')
        self.send_header("Content-Length", str(len(FILE_CONTENT)))
        self.end_headers()

    def do_GET(self) -> None:
        self.do_HEAD()
        self.wfile.write(FILE_CONTENT)


@pytest.fixture
def hub_environment(tmp_path: Path) -> Iterator[dict[str, str]]:
    """Variables for a subprocess with an empty cache and a hub on the loopback interface."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "NO_PROXY": "127.0.0.1",
        }
        server.shutdown()


@pytest.mark.parametrize("variable", TIMEOUT_VARIABLES)
@pytest.mark.parametrize("first_module", ["artsim", "huggingface_hub.file_download"])
def test_download_hub_file_works_with_oversized_timeout_and_without_telemetry(
    hub_environment: dict[str, str], variable: str, first_module: str
) -> None:
    script = (
        f"import {first_module}\n"
        "from artsim.runtime.hub import download_hub_file\n"
        "from huggingface_hub import constants\n"
        "print(open(download_hub_file('owner/model', 'model.bin')).read())\n"
        "print(constants.HF_HUB_DISABLE_TELEMETRY)"
    )
    environment = hub_environment | {variable: "1500000000"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert output.split() == [FILE_CONTENT, b"True"]


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("HF_HUB_ETAG_TIMEOUT", "300"),
        ("HF_HUB_DOWNLOAD_TIMEOUT", "invalid"),
        ("HF_HUB_DISABLE_TELEMETRY", "0"),
    ],
)
def test_configure_hub_environment_preserves_other_values(
    monkeypatch: pytest.MonkeyPatch, variable: str, value: str
) -> None:
    monkeypatch.setenv(variable, value)
    configure_hub_environment()
    assert os.environ[variable] == value


def test_import_artsim_does_not_import_huggingface_hub() -> None:
    script = "import sys, artsim; sys.exit('huggingface_hub' in sys.modules)"
    subprocess.check_call([sys.executable, "-c", script])
