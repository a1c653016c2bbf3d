"""`artsim deploy` against a fake Hub, and the Space that it uploads."""

import base64
import importlib.metadata
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import gradio
import pytest
from gradio_client import Client, handle_file
from huggingface_hub import RepoCard, constants
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from typer.testing import CliRunner

from artsim.cli import build_app
from artsim.collection.publishing import is_published
from artsim.collection.transfer import export_collection
from artsim.collection.trash import remove_works
from artsim.deployment.bundle import (
    get_bundle_file_name,
    unpack_bundle,
    write_bundle,
    write_manifest,
)
from artsim.deployment.space import stage_space
from artsim.pipeline.indexing import add_to_collection
from artsim.pipeline.registry import activate_model
from artsim.runtime.errors import ArtsimError
from artsim.runtime.home import get_bundled_directory
from tests.browser import find_free_port
from tests.collection.helpers import create_unindexed_collection, list_works

SPACE = "museum/workbench"


class FakeHubHandler(BaseHTTPRequestHandler):
    """Stores the files of one Space in `server.files`."""

    def do_GET(self):
        hub = self.server
        if "/tree/" in self.path and hub.private is None:
            self.send_json({"error": "Repository not found"}, 404, "RepoNotFound")
        elif "/tree/" in self.path:
            self.send_json(
                [{"type": "file", "path": path, "size": 1, "oid": "0"} for path in hub.files]
            )
        else:
            self.send_json({"id": SPACE, "private": hub.private})

    def do_POST(self):
        hub, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        url = f"{constants.ENDPOINT}/spaces/{SPACE}"
        if self.headers["Authorization"] != "Bearer a-test-token":
            self.send_json({"error": "Invalid credentials"}, 401)
        elif self.path == "/api/repos/create":
            exists = hub.private is not None
            hub.private = hub.private if exists else json.loads(body)["visibility"] == "private"
            self.send_json({"url": url}, 409 if exists else 200)
        elif "/preupload/" in self.path:
            files = json.loads(body)["files"]
            self.send_json(
                {
                    "files": [
                        file | {"uploadMode": "regular", "shouldIgnore": False} for file in files
                    ]
                }
            )
        elif "/commit/" in self.path:
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    hub.files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del hub.files[line["value"]["path"]]
            self.send_json({"commitUrl": f"{url}/commit/{'0' * 40}", "commitOid": "0" * 40})
        else:
            self.send_json({})

    def send_json(self, content, status=200, error_code=""):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("X-Error-Code", error_code)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), FakeHubHandler) as server:
        server.files, server.private = {}, None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_TOKEN", "a-test-token")
        yield server
        server.shutdown()


def run_deploy_command(*options):
    return (
        CliRunner().invoke(build_app(), ["deploy", SPACE, *options], catch_exceptions=False).stdout
    )


def test_deploy_uploads_nothing_on_dry_run_public_space_or_invalid_token(hub, monkeypatch):
    assert "requirements.txt" in run_deploy_command("--dry-run")
    assert hub.private is None

    hub.private = False
    with pytest.raises(ArtsimError, match="public already"):
        run_deploy_command("--collection", "starter")
    monkeypatch.setenv("HF_TOKEN", "a-revoked-token")
    hub.private = None
    with pytest.raises(ArtsimError, match=f"upload to {SPACE} failed.*Invalid credentials"):
        run_deploy_command()
    assert not hub.files


def test_deploy_keeps_earlier_collections_and_lists_deletions_first(hub, home, monkeypatch):
    def stage_bundle_only(directory, collections, **_):
        (directory / "app.py").touch()
        write_bundle(directory / "assets", collections, include_models=False)

    def list_deletions(*options):
        expected = re.findall(r"DELETE  (.*)", run_deploy_command(*options, "--dry-run"))
        paths_before = set(hub.files)
        assert re.findall(r"DELETE  (.*)", run_deploy_command(*options)) == expected
        assert sorted(paths_before - set(hub.files)) == expected
        return expected

    monkeypatch.setattr("artsim.deployment.space.stage_space", stage_bundle_only)
    for name in ("Loans", "Gifts"):
        create_unindexed_collection(name, [{"title": name}])
    numbered, model = "assets/bundle/collection-1.artsim", "assets/bundle/pairs/model.json"
    hub.private = True
    hub.files = dict.fromkeys([numbered, model, "artsim/old[1].py", "notes.txt"], b"")

    assert list_deletions("--collection", "Loans") == ["artsim/old[1].py"]
    assert list_deletions("--collection", "Gifts") == list_deletions() == []
    manifest = json.loads(hub.files["assets/bundle/bundle.json"])
    assert (manifest["models"], len(manifest["collections"])) == (["pairs"], 3)
    with pytest.raises(ArtsimError, match=r"got 'Lons'\. The Space has collection-1"):
        run_deploy_command("--remove-collection", "Lons")
    options = "--remove-collection", "loans", "--remove-collection", numbered, "--remove-models"
    loans = f"assets/bundle/{get_bundle_file_name('Loans')}"
    assert list_deletions(*options) == [numbered, loans, model]


def test_unpack_bundle_publishes_collections_and_prefers_named_file(home, tmp_path, monkeypatch):
    create_unindexed_collection("Loans", [{"title": "Kept"}, {"title": "Withdrawn"}])
    export_collection("Loans", tmp_path / "bundle" / "old.artsim")
    remove_works("Loans", [2])
    write_bundle(tmp_path, ["Loans"], include_models=False)
    write_manifest(tmp_path / "bundle", [get_bundle_file_name("Loans"), "old.artsim"])
    monkeypatch.setenv("ARTSIM_HOME", str(home / "space"))
    monkeypatch.setattr("artsim.deployment.bundle.get_bundled_directory", lambda _: tmp_path)
    monkeypatch.setattr("artsim.pipeline.indexing.list_active_features", list)

    unpack_bundle()

    assert [work.title for work in list_works("Loans")] == ["Kept"]
    assert is_published("Loans")


def test_deploy_uploads_runnable_space_with_bundle(hub, home, new_home, starter, tmp_path):
    image_path = starter / "albrecht-durer_lion.jpg"
    add_to_collection("Prêts", image_path)
    activate_model(get_bundled_directory("checkpoints") / "siamese")

    listing = run_deploy_command("--collection", "Prêts", "--models")

    assert hub.private
    assert {line.split(maxsplit=1)[1] for line in listing.splitlines()[:-2]} == set(hub.files)
    assert {path.split("/")[0] for path in hub.files} == {
        *("README.md", "app.py", "requirements.txt", "artsim", "assets", "checkpoints")
    }
    card = RepoCard(hub.files["README.md"].decode()).data
    assert (card["sdk"], card["app_file"], card["python_version"]) == ("gradio", "app.py", "3.12")
    assert card["sdk_version"].split(".")[0] == gradio.__version__.split(".")[0]

    for path, content in hub.files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content)
    port = find_free_port()
    environment = os.environ | {
        "SYSTEM": "spaces",
        "SPACE_ID": SPACE,
        "HF_ENDPOINT": constants.ENDPOINT,
        "HF_HUB_OFFLINE": "1",
        "ARTSIM_HOME": str(new_home()),
        "GRADIO_SERVER_NAME": "127.0.0.1",
        "GRADIO_SERVER_PORT": str(port),
    }
    command = [sys.executable, "app.py"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE
    ) as process:
        try:
            assert any(f":{port}" in line.decode() for line in process.stdout)
            visitor = Client(f"http://127.0.0.1:{port}", verbose=False, analytics_enabled=False)
            examination = visitor.predict(
                handle_file(image_path), collection="Prêts", api_name="/examine"
            )
            comparison = visitor.predict(
                handle_file(image_path), handle_file(image_path), api_name="/compare"
            )
            endpoints = visitor.view_api(return_format="dict")["named_endpoints"]
            visitor.close()
        finally:
            process.terminate()
    assert (examination["searched"], examination["neighbours"][0]["file"]) == (1, image_path.name)
    assert comparison["model"].startswith("siamese")
    assert "/collection_add" not in endpoints
    assert "this Space&#39;s server at Hugging Face" in json.dumps(visitor.config)


def test_staged_requirements_cover_all_imported_packages(tmp_path):
    stage_space(tmp_path)
    lines = (tmp_path / "requirements.txt").read_text(encoding="utf-8").splitlines()
    pending = [Requirement(text) for line in lines if (text := line.partition("#")[0].strip())]
    installed_names = set()
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        if name not in installed_names and (
            not requirement.marker or requirement.marker.evaluate({"extra": ""})
        ):
            installed_names.add(name)
            pending += map(Requirement, importlib.metadata.requires(name) or [])

    code = "\n".join(path.read_text(encoding="utf-8") for path in tmp_path.rglob("*.py"))
    imported_modules = set(
        re.findall(r"^\s*(?:import|from(?= \S+ import)) (\w+)", code, re.MULTILINE)
    )
    imported_modules -= {*sys.stdlib_module_names, "artsim", "spaces"}  # ZeroGPU provides `spaces`
    providers = importlib.metadata.packages_distributions()
    assert "gradio" in imported_modules
    assert not {
        module
        for module in imported_modules
        if not installed_names & {*map(canonicalize_name, providers.get(module, []))}
    }
