"""Twenty concurrent visitors, while a training job runs."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import psutil
import pytest

from artsim.collection.starter import open_collection
from artsim.datasets.reading import DataSelection
from artsim.images.loader import compute_sha256
from artsim.jobs.training import start_training
from artsim.ui import limits

pytest_plugins = ["tests.browser"]

VISITOR_COUNT = 20


@pytest.fixture
def training_job(starter, tmp_path):
    for index, path in enumerate(sorted(starter.glob("*.jpg"))[:12]):
        directory = tmp_path / "data" / ("train", "val", "test")[index % 3] / f"painter {index % 2}"
        directory.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, directory)
    settings = {"epochs": 100_000, "patience": 0, "layers": 1, "both_splits": False}
    job = start_training("siamese", DataSelection(str(tmp_path / "data")), settings=settings)
    try:
        while not job.metrics():
            assert job.status().active, job.log()
            time.sleep(0.2)
        yield job
    finally:
        job.stop()
        job.wait()
        job.delete()


def request_examination(url, path):
    """Return the response body of `/examine`, or the error message if the queue is full."""
    with httpx.Client(base_url=f"{url}gradio_api/", timeout=300) as client:
        (upload,) = client.post("upload", files={"files": (path.name, path.read_bytes())}).json()
        file = {"path": upload, "meta": {"_type": "gradio.FileData"}}
        response = client.post("call/examine", json={"data": [file]})
        if response.status_code == 503:
            return response.json()["detail"]
        return client.get(f"call/examine/{response.json()['event_id']}").text


def test_examine_endpoint_returns_own_result_or_queue_full_under_load(
    server_factory, starter, training_job, monkeypatch
):
    # `max_queue_size` is below `VISITOR_COUNT`, so that some requests are rejected.
    monkeypatch.setattr(limits, "VISITOR_LIMITS", replace(limits.VISITOR_LIMITS, max_queue_size=5))
    open_collection()
    url = server_factory(tabs=["examine"], visitors=True)
    paths = sorted(starter.glob("*.jpg"))[:VISITOR_COUNT]
    initial_step_count, rss_megabytes = len(training_job.metrics()), []

    for _ in range(3):
        with ThreadPoolExecutor(VISITOR_COUNT) as executor:
            responses = list(executor.map(lambda path: request_examination(url, path), paths))
        accepted = [
            (path, response)
            for path, response in zip(paths, responses, strict=True)
            if "Queue is full" not in response
        ]
        assert 5 <= len(accepted) < VISITOR_COUNT
        for path, response in accepted:
            assert f'"file": "{path.name}", "sha256": "{compute_sha256(path)}"' in response
        rss_megabytes.append(psutil.Process().memory_info().rss / 1e6)

    assert rss_megabytes[2] - rss_megabytes[1] < 60, rss_megabytes
    assert training_job.status().state == "running"
    assert len(training_job.metrics()) > initial_step_count
