import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from artsim.ai_detection.provenance import read_provenance
from artsim.collection.editing import correct_work
from artsim.collection.originals import find_original_file
from artsim.collection.starter import open_collection
from artsim.datasets.reading import read_data
from artsim.generation.dataset.build import generate_dataset
from artsim.generation.dataset.manifest import Manifest
from artsim.generation.dataset.stages import GenerationStage
from artsim.generation.settings import GenerationSettings
from artsim.images.loader import load_picture
from artsim.jobs.generation import start_dataset
from artsim.pipeline.indexing import add_to_collection
from artsim.pipeline.registry import load_model
from artsim.pipeline.training import train
from artsim.runtime.errors import ArtsimError, Cancelled
from artsim.runtime.tables import read_table
from tests.browser import find_free_port

WORK_COUNT = 12


def create_test_collection(name, paintings, directory):
    directory.mkdir()
    for painting in paintings:
        (directory / painting.name).write_bytes(painting.read_bytes())
    add_to_collection(name, [directory])
    return open_collection(name)


@pytest.fixture
def collection(starter, tmp_path):
    return create_test_collection(
        tmp_path.name, sorted(starter.glob("*.jpg"))[:3], tmp_path / "originals"
    )


def read_pair_rows(directory):
    return read_table(directory / "generated" / "metadata.csv", ["generated_image"])


@pytest.fixture(scope="module")
def sharded_directory(starter, refiner, blip, tmp_path_factory):
    """Two processes start, and one is killed. The other exits, and a single process resumes."""
    directory = tmp_path_factory.mktemp("sharded")
    paintings = sorted(starter.glob("*.jpg"))[:WORK_COUNT]
    collection = create_test_collection("sharded", paintings, directory / "originals")
    for id in collection.list_ids():
        correct_work("sharded", id, genre=["Ukiyo-e", "Old / New"][id % 2], title=f"=Work {id}")
    command = [sys.executable, Path(__file__).with_name("fault_injection.py"), "dataset", "sharded"]
    command += ["--out", directory / "output", "--model", refiner, "--captioner", blip]
    command += ["--steps", "3"]
    group = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(find_free_port())}
    processes = []

    def start_process(fault, rank=None):
        environment = os.environ | {"ARTSIM_DEVICE": "cpu", "OMP_NUM_THREADS": "1"}
        environment |= {"TEST_DIRECTORY": str(directory), "TEST_FAULT": fault}
        environment |= group | {"RANK": rank, "LOCAL_RANK": rank} if rank else {}
        with (directory / f"{fault}.stderr").open("wb") as stderr:
            processes.append(
                subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stderr=stderr)
            )
        return processes[-1]

    try:
        survivor, killed = start_process("block", "0"), start_process("kill", "1")
        assert killed.wait(300) != 0
        (directory / "unblock").touch()
        assert survivor.wait(300) == 1
        assert "4 works of 12 pending" in (directory / "block.stderr").read_text("utf-8")
        assert len(read_pair_rows(directory / "output")) == 8
        assert start_process("none").wait(300) == 0
    finally:
        for process in processes:
            process.kill()
    return directory


def test_generate_dataset_processes_each_work_once_despite_killed_process(sharded_directory):
    logs = [path.read_text().splitlines() for path in sharded_directory.glob("*.log")]
    assert [any("generated" in line for line in log) for log in logs] == [True] * 3
    entry_counts = Counter(line for log in logs for line in log)
    assert list(entry_counts.values()) == [1] * 3 * WORK_COUNT
    generated_directory = sharded_directory / "output" / "generated"
    listed_paths = sorted(
        generated_directory / row["generated_image"]
        for row in read_pair_rows(sharded_directory / "output")
    )
    assert listed_paths == sorted(generated_directory.glob("images/*/*"))
    assert len(listed_paths) == WORK_COUNT


def test_generate_dataset_writes_published_layout(sharded_directory):
    output_directory = sharded_directory / "output"
    columns = ["file_name", "genre", "artist", "painting_name", "phash", "description", "subset"]
    captions = read_table(output_directory / "captions" / "metadata.csv", columns)
    assert {row["genre"] for row in captions} == {"Ukiyo-e", "Old / New"}
    assert {row["subset"] for row in captions} == {"train", "test"}
    assert len({row["phash"] for row in captions}) == WORK_COUNT
    assert all(row["description"] for row in captions)
    assert (
        b",'=Work 1," in (output_directory / "captions" / "metadata.csv").read_bytes()
    )  # not a formula
    for image_size in (768, 1024):
        directory = output_directory / f"{image_size}x{image_size}"
        names = [row["file_name"] for row in read_table(directory / "metadata.csv", columns)]
        assert all(name.endswith(f"_resize{image_size}.jpg") for name in names)
        assert [load_picture(directory / name).size for name in names] == [
            (image_size, image_size)
        ] * WORK_COUNT
        assert not read_provenance(directory / names[0]).declared_ai
    rows = read_pair_rows(output_directory)
    assert Counter(row["level"] for row in rows) == {"moderate": 6, "radical": 6}
    assert len({row["strategy"] for row in rows}) == 11
    for row in rows:
        assert row["generated_image"].endswith("_resize768_generated.jpg")
        assert row["prompt_complete"].startswith(row["prompt_compressed"])
        assert read_provenance(output_directory / "generated" / row["generated_image"]).declared_ai


def test_generated_dataset_trains_siamese_network_unmodified(sharded_directory):
    pairs = read_data(sharded_directory / "output").pairs
    assert len(pairs) == WORK_COUNT
    assert all(pair.original.caption and pair.original.genre for pair in pairs)
    history, settings = [], {"epochs": 4, "patience": 0, "both_splits": False}
    run = train("siamese", sharded_directory / "output", settings=settings, record=history.append)
    losses = [point["loss"] for point in history if "loss" in point]
    assert losses[-1] < losses[0]
    assert load_model(run.folder).checkpoint.role == "pairs"


def test_generate_dataset_skips_corrupt_works_and_falls_back_to_previews(
    collection, tiny_settings, tmp_path
):
    intact, changed, corrupt = collection.get_works(collection.list_ids())
    find_original_file(collection, changed).write_bytes(
        find_original_file(collection, intact).read_bytes()
    )
    find_original_file(collection, corrupt).unlink()
    with collection.begin_transaction(write=True) as database:
        database.execute("UPDATE previews SET jpeg = x'ffd8ff' WHERE work = ?", [corrupt.id])
    report = generate_dataset(collection.name, tmp_path / "output", tiny_settings())
    assert (report.works, report.pairs, report.from_previews) == (3, 2, 1)
    (skipped_row,) = read_table(tmp_path / "output" / "skipped.csv", ["skipped", "reason"])
    assert skipped_row["skipped"] == report.skipped[0].file == corrupt.file
    assert "corrupt" in skipped_row["reason"]
    captions = read_table(tmp_path / "output" / "captions" / "metadata.csv", ["phash"])
    assert captions[0]["phash"] != captions[1]["phash"]


def test_generate_dataset_is_readable_after_cancellation_and_resumes(
    collection, tmp_path, small_output_area
):
    output_directory, settings = tmp_path / "output", GenerationSettings(engine="restyle", steps=2)

    def cancel_after_first_image(done, total, message):
        if message.startswith(GenerationStage.progress_message) and done:
            raise Cancelled

    with pytest.raises(Cancelled):
        generate_dataset(collection.name, output_directory, settings, cancel_after_first_image)
    before = {
        pair.derived.path: pair.derived.path.stat() for pair in read_data(output_directory).pairs
    }
    assert 0 < len(before) < 3
    assert generate_dataset(collection.name, output_directory, settings).pairs == 3
    assert all(path.stat().st_mtime_ns == stat.st_mtime_ns for path, stat in before.items())
    assert {row["engine"] for row in read_pair_rows(output_directory)} == {
        "artsim restyle (neural style transfer)"
    }
    with pytest.raises(ArtsimError, match="begun with steps 2"):
        generate_dataset(
            collection.name, output_directory, GenerationSettings(engine="restyle", steps=3)
        )


def test_start_dataset_reports_works_of_all_shards(collection, tiny_settings, tmp_path):
    corrupt = collection.get_works([2])[0]  # in the shard of rank 1, which does not report
    find_original_file(collection, corrupt).unlink()
    with collection.begin_transaction(write=True) as database:
        database.execute("UPDATE previews SET jpeg = x'ffd8ff' WHERE work = ?", [corrupt.id])
    settings = tiny_settings(describe=False)
    job = start_dataset(collection.name, tmp_path / "output", settings, processes=2)
    status = job.wait(300)
    assert status.state == "finished", job.log()
    assert status.result["pairs"] == len(read_pair_rows(tmp_path / "output")) == 2
    assert [row["file"] for row in status.result["skipped"]] == [corrupt.file]


def test_generate_dataset_resumes_released_manifest_and_retries_skipped_works(
    collection, tiny_settings, tmp_path
):
    output_directory = tmp_path / "output"
    completed, skipped, _ = collection.get_works(collection.list_ids())
    entries = {  # as release 0.1.0 wrote them
        "described": {"stem": "a/b", "phash": "0", "subset": "test", "box": [0, 0, 768, 768]}
        | {"from_preview": False, "description": "a boat"},
        "prompted": {"prompt_complete": "old", "prompt_compressed": "old", "strategy": "light"},
        "generated": {"prompt_complete": "old", "prompt_compressed": "old", "strategy": "light"}
        | {"level": "moderate", "seed": 1},
    }
    for section, entry in entries.items():
        (directory := output_directory / ".ledger" / section).mkdir(parents=True)
        (directory / f"{completed.sha256}.json").write_text(json.dumps({"format": 1} | entry))
    (output_directory / ".ledger" / "locks").mkdir()
    (output_directory / ".ledger" / "locks" / completed.sha256).touch()
    Manifest(output_directory).mark_skipped(skipped, ArtsimError("The file was unreadable."))
    report = generate_dataset(collection.name, output_directory, tiny_settings())
    assert (report.pairs, report.skipped) == (3, ())
    assert read_pair_rows(output_directory)[0]["prompt_complete"] == "old"
    assert len(list(output_directory.glob("generated/images/*/*"))) == 2


def test_start_dataset_rejects_directory_with_unrelated_files(collection, tmp_path):
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(ArtsimError, match="contains other files"):
        start_dataset(collection.name, tmp_path)
    assert sorted(tmp_path.rglob("*")) == before
