"""The current code opens an ARTSIM_HOME that the released code wrote (see `build_home.py`)."""

import csv
import hashlib
import json
import math
import os
import re
import sqlite3
import subprocess
import sys
import tarfile
import threading
import time
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import safetensors.numpy
from gradio_client import Client
from PIL import Image

import artsim
from tests.browser import create_client

pytest_plugins = ["tests.browser"]

FIXTURE_DIRECTORY = Path(__file__).resolve().parent
CHECKOUT_DIRECTORY = FIXTURE_DIRECTORY.parent.parent
EXPECTED = json.loads((FIXTURE_DIRECTORY / "home.json").read_bytes())
COLLECTION = "Released works"
JOB_TIMEOUT = 600  # seconds
TOLERANCE = 0.01  # absolute; both the expected and the actual outputs are computed in float32
LOGIT_TOLERANCE = 0.5  # the source model's logit moves by 5 if the origin score goes from 0.5 to 0


def fill_placeholders(text: str, home: Path) -> str:
    """`text` is JSON, so the paths are escaped."""
    for placeholder, path in {"@HOME@": home, "@CHECKOUT@": CHECKOUT_DIRECTORY}.items():
        text = text.replace(placeholder, json.dumps(str(path))[1:-1])
    return text


@pytest.fixture(scope="module")
def archived_files() -> dict[str, bytes]:
    with tarfile.open(FIXTURE_DIRECTORY / "home.tar.xz") as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


@pytest.fixture
def released_home(home, archived_files) -> Path:
    """A new copy of the released home, as ARTSIM_HOME."""
    # The digest in the unfinished run's run.json covers absolute paths, so it is recomputed.
    hashed_text = fill_placeholders(EXPECTED["fingerprint"]["text"], home)
    digest = hashlib.sha256(hashed_text.encode()).hexdigest()[:16]
    for name, content in archived_files.items():
        (path := home / name).parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".json":
            text = fill_placeholders(content.decode(), home)
            content = text.replace(EXPECTED["fingerprint"]["digest"], digest).encode()
        path.write_bytes(content)
        if path.suffix == ".sqlite":
            with closing(sqlite3.connect(path)) as database, database:
                database.create_function("fill", 1, partial(fill_placeholders, home=home))
                database.execute("UPDATE meta SET value = fill(value) WHERE key = 'folders'")
    return home


@pytest.fixture(scope="module")
def client(server_factory):
    client = create_client(server_factory(tabs=["train"]))
    yield client
    client.close()


def run_json_command(*arguments) -> list:
    """A new process, because the precision is chosen once in each."""
    process = subprocess.run(
        [sys.executable, "-m", "artsim", *map(str, arguments), "--json"],
        cwd=CHECKOUT_DIRECTORY,
        env=os.environ | {"ARTSIM_DEVICE": "cpu", "ARTSIM_PRECISION": "float32"},
        capture_output=True,
        encoding="utf-8",
    )
    assert process.returncode == 0, process.stderr
    return [json.loads(line) for line in process.stdout.splitlines()]


def resume_job(client: Client, target: str):
    """Resume the job that has this target, wait until it has finished, and return its result."""
    job_id, deadline = EXPECTED["jobs"][target], time.monotonic() + JOB_TIMEOUT
    status = client.predict(job=job_id, api_name="/job_resume")
    while status["state"] == "running" and time.monotonic() < deadline:
        time.sleep(0.3)
        status = client.predict(job=job_id, api_name="/job_status")
    assert status["state"] == "finished", f"{status['error']}\n{status['log']}"
    return status["result"]


def read_features(home: Path, directory_prefix: str) -> dict[tuple[str, str], bytes]:
    """A collection's stored arrays, by the work's SHA-256 and the feature's name.

    The release also stored origin scores, a cache that nothing reads and that reindexing deletes.
    """
    (path,) = home.glob(f"collections/{directory_prefix}-*/collection.sqlite")
    query = """
        SELECT sha256, name, data FROM features
        JOIN works ON work = works.id JOIN feature_kinds ON kind = feature_kinds.id
        WHERE name NOT LIKE '%.origin-%'
    """
    with closing(sqlite3.connect(path)) as database:
        return {(sha256, name): data for sha256, name, data in database.execute(query)}


def read_feature_names(home: Path, directory_prefix: str) -> set[str]:
    return {name for _, name in read_features(home, directory_prefix)}


def select_keys(record: dict, keys) -> dict:
    return {key: record[key] for key in keys}


def parse_model_key(description: str) -> str:
    """ARCHITECTURE-DIGEST, which identifies the weights, without any suffix."""
    return re.match(r"\w+-[0-9a-f]{12}", description)[0]


def assert_released_works(collection: str) -> None:
    works = artsim.as_json(artsim.browse_collection(collection))["works"]
    expected_works = EXPECTED["page"]["works"]
    assert [select_keys(work, expected_works[0]) for work in works] == expected_works


def test_collection_is_listed_and_browsed_without_reindexing(released_home):
    features = read_features(released_home, "released-works")
    sizes = {collection.name: collection.works for collection in artsim.list_collections()}
    assert sizes == {"starter": 1, COLLECTION: 5, "thumbnails": 2}
    assert_released_works(COLLECTION)
    assert artsim.browse_collection(COLLECTION, words="harvest").total == 1
    assert artsim.browse_collection(COLLECTION, artist="Frédéric Bazille").total == 1
    assert artsim.work_preview(COLLECTION, 1).startswith(b"\xff\xd8")
    artsim.reindex_collection(COLLECTION)  # computes missing features and drops unknown ones
    assert read_features(released_home, "released-works") == features


def test_migration_keeps_every_released_row(released_home):
    (path,) = released_home.glob("collections/released-works-*/collection.sqlite")

    def read_rows(columns_by_table):
        with closing(sqlite3.connect(path)) as database:
            queries = (f"SELECT {names} FROM {table}" for table, names in columns_by_table)
            return [database.execute(query).fetchall() for query in queries]

    with closing(sqlite3.connect(path)) as database, database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        database.execute(  # as the release stored an artist with life dates
            "UPDATE works SET artist = 'Émile Bernard (French, 1868-1941)', "
            "artist_key = '1868 1941 bernard emile french' WHERE id = 2"
        )
        columns_by_table = database.execute("""
            SELECT m.name, group_concat(c.name) FROM sqlite_master m, pragma_table_info(m.name) c
            WHERE m.type = 'table' AND m.name != 'meta' AND c.name != 'artist_key' GROUP BY m.name
        """).fetchall()
    columns_by_table.append(("meta WHERE key != 'revision'", "key, value"))
    expected_rows = read_rows(columns_by_table)
    (work,) = artsim.browse_collection(COLLECTION, artist="Emile Bernard").works
    assert (work.id, work.inventory_number, work.columns) == (2, "", {})
    assert read_rows(columns_by_table) == expected_rows
    artsim.remove_works(COLLECTION, [2])
    artsim.rename_collection(COLLECTION, "Renamed")
    assert artsim.restore_works("Renamed", [2]) == [work]


def test_import_collection_reads_the_released_export(released_home):
    name, report = artsim.import_collection(released_home / "exported.artsim", "imported")
    assert (name, report.added, report.skipped) == ("imported", 5, [])
    assert_released_works("imported")
    features = read_features(released_home, "imported")
    assert features == read_features(released_home, "released-works")


def test_info_lists_the_activated_models(released_home):
    models = artsim.info()["models"]
    for role, description in EXPECTED["models"].items():
        assert parse_model_key(models[role]) == parse_model_key(description)


def compute_logit(probability: float) -> float:
    return math.log(probability / (1 - probability)) if probability < 1 else math.inf


def extract_findings(examination: dict) -> dict:
    """The decisions and the scores that depend on the activated models, as a flat dictionary."""
    source, origin = examination["source"] or {}, examination["origin"]
    change = source.get("match", {}).get("change", {})
    # In the released output, the `score` of a neighbour that matches is not a similarity.
    matched_ids = {source.get("id"), *(version["id"] for version in source.get("versions", []))}
    neighbours = [work for work in examination["neighbours"] if work["id"] not in matched_ids]
    return {
        **{
            f"models.{role}": parse_model_key(examination["models"][role])
            for role in ("source", "origin", "artist")
        },
        **{f"source.{key}": source.get(key) for key in ("id", "confidence")},
        **{f"change.{key}": change.get(key) for key in ("mirrored", "recoloured", "coverage")},
        **{f"origin.{key}": origin[key] for key in ("finding", "ai_probability")},
        **{f"neighbours.{work['id']}.score": work["score"] for work in neighbours},
    }


def test_examine_with_activated_models_returns_the_released_findings(released_home):
    features = read_features(released_home, "released-works")
    queries = [
        released_home / "images/queries" / Path(e["file"]).name for e in EXPECTED["examinations"]
    ]
    examinations = run_json_command("examine", *queries, "--collection", COLLECTION, "--top-k", 5)
    for actual, expected in zip(examinations, EXPECTED["examinations"], strict=True):
        findings = extract_findings(actual)
        expected_findings = extract_findings(expected)
        if expected["file"].endswith("smoothed.jpg"):  # same probability, but blur now abstains
            assert "too blurred" in actual["origin"]["reason"]
            expected_findings["origin.finding"] = "inconclusive"
        for key, value in expected_findings.items():
            expected_value = (
                pytest.approx(value, abs=TOLERANCE) if isinstance(value, float) else value
            )
            assert findings.get(key) == expected_value, f"{key} of {expected['file']}"
    assert read_features(released_home, "released-works") == features


def test_activated_source_model_keeps_the_origin_detector_it_was_trained_with(released_home):
    """Its confidence has the released origin detector's score as an input, whichever is active."""
    (expected,) = (e for e in EXPECTED["examinations"] if e["file"].endswith("smoothed.jpg"))
    query = released_home / "images/queries/smoothed.jpg"
    (actual,) = run_json_command("examine", query, "--collection", COLLECTION)
    actual_logit, expected_logit = (
        compute_logit(e["source"]["confidence"]) for e in (actual, expected)
    )
    assert actual_logit == pytest.approx(expected_logit, abs=LOGIT_TOLERANCE)


def test_compare_with_activated_model_returns_the_released_similarities(released_home):
    rows = [f"queries/{Path(pair['a']).name},reference.jpg" for pair in EXPECTED["comparisons"]]
    (table := released_home / "images" / "pairs.csv").write_text("\n".join(["a,b", *rows]))
    comparisons = run_json_command("compare", "--pairs", table)
    for actual, expected in zip(comparisons, EXPECTED["comparisons"], strict=True):
        assert parse_model_key(actual["model"]) == expected["model"]
        assert actual["turn"] == expected["turn"]
        assert actual["similarity"] == pytest.approx(expected["similarity"], abs=TOLERANCE)


def test_runs_lists_the_released_runs_and_their_states(released_home):
    states = {run["name"]: (run["recipe"], run["state"]) for run in run_json_command("runs")}
    assert states == {
        "source": ("source", "finished"),
        "pairs": ("pairs", "finished"),
        "unfinished": ("siamese", "stopped"),
    }


@pytest.mark.parametrize("run_name", ["source", "pairs"])
def test_finished_run_shows_its_results_and_is_activated(released_home, archived_files, run_name):
    stored_tables = json.loads(archived_files[f"runs/{run_name}/results.json"])["tables"]
    tables = artsim.as_json(artsim.run_results(run_name))["tables"]
    for table, stored_table in zip(tables, stored_tables, strict=True):
        assert table["title"] == stored_table["title"]
        assert list(map(list, table["rows"])) == list(map(list, stored_table["rows"]))
    model_key = parse_model_key(EXPECTED["models"][run_name])
    artsim.restore_model(run_name)
    assert model_key not in artsim.info()["models"][run_name]
    assert artsim.activate_run(run_name) == run_name
    assert model_key in artsim.info()["models"][run_name]


def test_training_job_resumes_from_its_saved_state(released_home, client):
    # A restart would give the same weights, so a marker in the saved history tells them apart.
    (state_path,) = released_home.glob("runs/unfinished/state/*.safetensors")
    with safetensors.safe_open(state_path, "numpy") as state:
        metadata = state.metadata()
    marker = {"stage": "training", "epoch": 0, "step": 0, "loss": 123.0}
    metadata["position"] = json.dumps(json.loads(metadata["position"]) | {"history": [marker]})
    tensors = safetensors.numpy.load(state_path.read_bytes())
    state_path.write_bytes(safetensors.numpy.save(tensors, metadata))
    assert resume_job(client, "artsim.jobs.training:_train") == "unfinished"
    history = artsim.run_results("unfinished").history
    assert history[0] == marker
    assert [(row["epoch"], row["step"]) for row in history[1:]] == [(1, 6), (2, 12)]


def test_evaluation_job_resumes_and_writes_results(released_home, client):
    resume_job(client, target := "artsim.jobs.training:_evaluate")
    results_path = released_home / "jobs" / EXPECTED["jobs"][target] / "results.json"
    results = json.loads(results_path.read_bytes())
    assert parse_model_key(results["about"]["model"]) == parse_model_key(
        EXPECTED["models"]["pairs"]
    )
    assert results["tables"][0]["rows"]


def test_index_job_resumes_and_adds_the_missing_features(released_home, client):
    active_names = read_feature_names(released_home, "released-works")
    assert not active_names <= read_feature_names(released_home, "starter")
    assert "starter" in resume_job(client, "artsim.jobs.training:_reindex")
    assert active_names <= read_feature_names(released_home, "starter")


def test_collection_reindex_job_resumes_and_replaces_stale_features(released_home, client):
    active_names = read_feature_names(released_home, "released-works")
    assert read_feature_names(released_home, "starter") - active_names
    resume_job(client, "artsim.jobs.collections:reindex")
    assert read_feature_names(released_home, "starter") == active_names


def test_add_job_resumes_and_adds_its_sources(released_home, client):
    assert resume_job(client, "artsim.jobs.collections:add")["added"] == 2
    assert [work.artist for work in artsim.browse_collection("added").works] == ["Anon", "Anon"]


def test_duplicates_job_resumes_and_finds_the_released_pairs(released_home, client):
    pairs = resume_job(client, "artsim.jobs.collections:duplicates")["pairs"]
    assert [pair[:3] for pair in pairs] == EXPECTED["duplicates"]


@pytest.fixture
def manifest_url(released_home):
    """A IIIF manifest with one image, served on the loopback interface."""
    directory = released_home / "images"
    handler = partial(SimpleHTTPRequestHandler, directory=directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        base_url = f"http://127.0.0.1:{server.server_port}"
        annotation = {"body": {"id": f"{base_url}/reference.jpg", "type": "Image"}}
        manifest = {"type": "Manifest", "items": [{"items": [{"items": [annotation]}]}]}
        (directory / "manifest.json").write_text(json.dumps(manifest))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"{base_url}/manifest.json"
        server.shutdown()


def test_fetch_job_resumes_and_downloads_its_manifest(released_home, client, manifest_url):
    target = "artsim.jobs.collections:fetch"
    job_path = released_home / "jobs" / EXPECTED["jobs"][target] / "job.json"
    job_path.write_text(job_path.read_text().replace("@IIIF_URL@", manifest_url))
    assert resume_job(client, target)["added"] == 1
    assert [work.artist for work in artsim.browse_collection("fetched").works] == ["Anon"]


def read_csv_rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def read_xmp_properties(path: Path) -> set[str]:
    with Image.open(path) as image:
        return set(re.findall(r"</(\w+:\w+)>", image.info["xmp"].decode()))


def test_dataset_job_resumes_and_generates_only_the_missing_image(released_home, client):
    directory = released_home / "datasets" / "generated"
    (existing_path,) = directory.glob("generated/images/*/*.jpg")
    modified_time = existing_path.stat().st_mtime_ns
    released_columns = {path: read_csv_rows(path)[0] for path in directory.rglob("*.csv")}
    report = resume_job(client, "artsim.jobs.generation:run")
    expected = {"folder": str(directory), "works": 2, "pairs": 2, "from_previews": 0, "skipped": []}
    assert select_keys(report, expected) == expected
    assert report["sentence"]
    assert existing_path.stat().st_mtime_ns == modified_time
    (new_path,) = set(directory.glob("generated/images/*/*_resize768_generated.jpg")) - {
        existing_path
    }
    assert read_xmp_properties(existing_path) <= read_xmp_properties(new_path)
    for path, columns in released_columns.items():
        assert set(columns) <= set(read_csv_rows(path)[0]), path
    assert len(read_csv_rows(directory / "generated" / "metadata.csv")) == 1 + 2
