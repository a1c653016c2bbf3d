"""Rebuild `home.tar.xz` and `home.json` with the code of the released commit.

    python tests/release/build_home.py CHECKOUT [--home DIRECTORY]

CHECKOUT is a checkout of 34b20ca. The `artsim` imports below resolve there, so they must not follow
renames in the current code. xz stores identical content once (a run and its activated copy, a
collection and its export), which zip cannot.
"""

# ruff: noqa: I001 (the released modules are absent here, so they would be sorted as third-party)

import argparse
import hashlib
import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

from PIL import Image, ImageFilter

RELEASED_COMMIT = "34b20ca"
OUTPUT_DIRECTORY = Path(__file__).resolve().parent
COLLECTION = "Released works"
COLLECTION_FILES = [
    "vincent-van-gogh_the-harvest.jpg",
    "vincent-van-gogh_the-night-cafe.jpg",
    "vincent-van-gogh_the-church-at-auvers.jpg",
    "frederic-bazille_the-ramparts-at-aigues-mortes.jpg",
]
# By recipe: the data set and the settings. Origin and artist read the same images in the same
# order, so their largest tensors are identical and the archive holds them once.
TRAINING_RUNS = {
    "source": ("example", {"dimensions": 96, "synthetic": 13, "trials": 4}),
    "pairs": ("small", {"dimensions": 8, "synthetic": 13, "copies": 1}),
    "origin": ("small", {}),
    "artist": ("small", {"min_pictures": 2}),
}
# After one step with this dropout, most of AdamW's moments are zero and compress well.
SIAMESE_SETTINGS = {"layers": 0, "epochs": 2, "batch_size": 1, "dropout": 0.9, "both_splits": False}


def load_resized(path: Path, max_size: int) -> Image.Image:
    with Image.open(path) as image:
        image.thumbnail((max_size, max_size))
        return image.convert("RGB")


def save_image(image: Image.Image, path: Path, quality: int = 80) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, quality=quality)


def write_training_data(starter: Path, directory: Path) -> None:
    from artsim.pictures import edits
    from artsim.runtime.tables import read_table, write_table

    rows = read_table(starter / "catalogue.csv", ["file", "artist"])
    van_gogh, hokusai = (
        [row for row in rows if name in row["artist"]][:5] for name in ("Gogh", "Hokusai")
    )
    originals, derivatives, pairs = [], [], []
    for index, row in [*enumerate(van_gogh), *enumerate(hokusai)]:
        image, split = load_resized(starter / row["file"], 160), ["train"] * 3 + ["val", "test"]
        original, derived = f"original/{row['file']}", f"derived/{row['file']}"
        save_image(image, directory / original)
        save_image(edits.recolour(image, 90), directory / derived)
        originals.append({"file": original, "artist": row["artist"], "split": split[index]})
        derivatives.append({"file": derived, "imitates": row["artist"], "split": split[index]})
        pairs.append({"original": original, "derived": derived, "kind": "recoloured"})
    columns = ("file", "artist", "imitates", "split")
    write_table(directory / "pictures.csv", columns, originals + derivatives)
    write_table(directory / "pairs.csv", ("original", "derived", "kind"), pairs)


def write_images(starter: Path, directory: Path) -> None:
    from artsim.pictures import edits

    harvest, cafe = (load_resized(starter / name, 320) for name in COLLECTION_FILES[:2])
    smoothed = edits.crop(harvest.filter(ImageFilter.MedianFilter(5)), (0, 0, 0.6, 0.6))
    images = {
        # The shipped origin detector scores this one midway between its thresholds, where the
        # source model's confidence depends on that score.
        "queries/smoothed": edits.recolour(smoothed, 150),
        "queries/recoloured": edits.recolour(edits.mirror(cafe), 60),
        "queries/cropped": edits.crop(harvest, (0.1, 0.15, 0.8, 0.9)),
        "queries/restyled": load_resized(starter.parent / "cases" / "case-1.jpg", 512),
        "queries/unrelated": load_resized(starter / "mary-cassatt_summertime.jpg", 320),
        "reference": cafe,
        "duplicate": load_resized(starter / COLLECTION_FILES[2], 400),
        "thumbnails/lion": load_resized(starter / "albrecht-durer_lion.jpg", 64),
        "thumbnails/harvest": load_resized(starter / COLLECTION_FILES[0], 64),
    }
    for name, image in images.items():
        save_image(image, directory / f"{name}.jpg")


def train_models(home: Path) -> None:
    import artsim

    for recipe, (data, settings) in TRAINING_RUNS.items():
        if not (home / "runs" / recipe / "results.json").exists():
            print(f"Training {recipe}", flush=True)
            path = data if data == "example" else home / "datasets" / data
            artsim.train(recipe, path, name=recipe, settings=settings, fresh=True)


def create_collections(starter: Path, home: Path) -> None:
    import artsim
    from artsim.collection import starter as starter_module

    # The starter collection is indexed before the activation, so the indexing jobs have work.
    entries = starter_module.starter_entries()[:1]
    with mock.patch.object(starter_module, "starter_entries", lambda: entries):
        starter_module.open_collection()
    for recipe in TRAINING_RUNS:
        artsim.activate_run(recipe)
    van_gogh = [*(starter / name for name in COLLECTION_FILES[:3]), home / "images/duplicate.jpg"]
    artsim.add_to_collection(COLLECTION, van_gogh, artist="Vincent van Gogh")
    artsim.add_to_collection(COLLECTION, starter / COLLECTION_FILES[3], artist="Frédéric Bazille")
    artsim.correct_work(COLLECTION, 1, year="1888", genre="landscape", licence="Public domain")
    artsim.export_collection(COLLECTION, home / "exported.artsim")
    artsim.add_to_collection("thumbnails", home / "images" / "thumbnails")


def kill_job(job):
    """Kill a job that has just started, before its process has imported the target."""
    process = job.process()
    process.kill()
    assert job.wait(30).state == "failed"
    return job


def run_job_until(job, should_stop) -> None:
    """Run a job in this process, and request a stop once `should_stop(done, message)` is true."""
    from artsim.jobs import worker

    class StoppingContext(worker.JobContext):
        def progress(self, done, total, message):
            if should_stop(done, message):
                (job.folder / "stop").touch()
            super().progress(done, total, message)

    with (
        mock.patch.object(worker, "JobContext", StoppingContext),
        mock.patch.object(worker, "_enforce_stop", lambda job: None),
    ):
        worker.work(job.id)
    assert job.status().state == "stopped", job.status()


def create_jobs(home: Path) -> dict[str, str]:
    """Leave one unfinished job for each target. Returns their ids by target."""
    import artsim
    from artsim.datasets.reading import DataChoice
    from artsim.generation.dataset import sharing
    from artsim.jobs import collections, training

    data, output_directory = str(home / "datasets" / "small"), home / "datasets" / "generated"
    settings = artsim.GenerationSettings(engine="restyle", steps=1)
    sources, request = [str(home / "images/thumbnails")], {"url": "@IIIF_URL@", "artist": "Anon"}
    starters = [
        lambda: training.start_training(
            "siamese", DataChoice(data), name="unfinished", settings=SIAMESE_SETTINGS
        ),
        lambda: artsim.start_dataset("thumbnails", output_directory, settings, processes=1),
        lambda: training.start_evaluation("pairs", data, run="pairs"),
        lambda: training.switch_model(run="source")[1],
        lambda: collections.start("add", "Add", "added", sources=sources, artist="Anon"),
        lambda: collections.start("fetch", "Fetch", "fetched", service="iiif", limit=1, **request),
        lambda: collections.start("reindex", "Index", "starter"),
        lambda: collections.start("duplicates", "Find duplicates", COLLECTION),
    ]
    jobs = [kill_job(start()) for start in starters]
    run_job_until(jobs[0], lambda done, message: (done, message) == (1, "Training steps"))

    def map_sequentially(function, batches, workers):  # so that exactly one work is generated
        yield from map(function, batches)

    with mock.patch.object(sharing, "map_ahead", map_sequentially):
        run_job_until(jobs[1], lambda *_: any(output_directory.glob(".ledger/generated/*.json")))
    assert len(list(output_directory.glob("generated/images/*/*.jpg"))) == 1
    return {job.target: job.id for job in jobs}


def read_fingerprint(home: Path) -> dict[str, str]:
    """The unfinished run's digest of its data, and the text that was hashed for it."""
    from artsim.api import train
    from artsim.datasets.reading import DataChoice, load_data

    run = json.loads((home / "runs/unfinished/run.json").read_bytes())
    with mock.patch.object(train, "_digest", lambda content: json.dumps(content, default=str)):
        text = train._fingerprint(load_data(DataChoice(**run["choice"])))
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == run["pictures"]
    return {"digest": run["pictures"], "text": text}


def collect_outputs(home: Path) -> dict:
    import artsim

    queries = sorted((home / "images" / "queries").iterdir())
    examinations = artsim.examine_all(queries, collection=COLLECTION, top_k=5)
    comparisons = artsim.compare_all((query, home / "images/reference.jpg") for query in queries)
    duplicates = artsim.find_duplicates(COLLECTION)
    return {
        "models": artsim.info()["models"],
        "page": artsim.as_json(artsim.browse_collection(COLLECTION)),
        "duplicates": [[pair.a.id, pair.b.id, pair.kind] for pair in duplicates],
        "examinations": artsim.as_json(list(examinations)),
        "comparisons": artsim.as_json(list(comparisons)),
    }


def replace_paths(text: str, placeholders: dict[str, str]) -> str:
    for path, placeholder in placeholders.items():
        text = text.replace(path, placeholder)
    return text


def read_sanitized(path: Path, placeholders: dict[str, str]) -> bytes:
    """The content of a file, with placeholders in place of the absolute paths."""
    if path.suffix in (".json", ".jsonl", ".txt", ".csv"):
        content = replace_paths(path.read_bytes().decode(), placeholders).encode()
    elif path.suffix == ".sqlite":
        with tempfile.TemporaryDirectory() as directory:
            copy = Path(shutil.copy(path, directory))
            with closing(sqlite3.connect(copy, isolation_level=None)) as database:
                query = "UPDATE meta SET value = replace(value, ?, ?) WHERE key = 'folders'"
                database.executemany(query, placeholders.items())
                database.execute("VACUUM")  # free pages would keep the paths
            content = copy.read_bytes()
    else:
        content = path.read_bytes()
    for local_path in (*placeholders, sys.prefix):
        assert local_path.encode() not in content, f"{path} contains {local_path}"
    return content


def write_archive(home: Path, placeholders: dict[str, str]) -> None:
    excluded = ("cache/", "datasets/example/", "runs/origin/", "runs/artist/")
    with tarfile.open(OUTPUT_DIRECTORY / "home.tar.xz", "w:xz", preset=9) as archive:
        for path in sorted(filter(Path.is_file, home.rglob("*"))):
            name = path.relative_to(home).as_posix()
            is_transient = path.suffix == ".lock" or {"locks", "indexes"} & set(name.split("/"))
            if not name.startswith(excluded) and not is_transient:
                content, member = read_sanitized(path, placeholders), tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


def build_home(checkout: Path, home: Path) -> None:
    commit = subprocess.check_output(["git", "-C", checkout, "rev-parse", "HEAD"], text=True)
    if not commit.startswith(RELEASED_COMMIT):
        sys.exit(f"checkout must be at {RELEASED_COMMIT}, got {commit[:7]}.")
    sys.path.insert(0, str(checkout))
    os.environ.update(ARTSIM_HOME=str(home), ARTSIM_DEVICE="cpu", ARTSIM_PRECISION="float32")
    for name in ("collections", "models", "jobs", "runs/unfinished", "datasets/generated"):
        shutil.rmtree(home / name, ignore_errors=True)
    starter = checkout / "assets" / "starter"
    write_training_data(starter, home / "datasets" / "small")
    write_images(starter, home / "images")
    train_models(home)
    create_collections(starter, home)
    jobs = create_jobs(home)
    expected = {"jobs": jobs, "fingerprint": read_fingerprint(home), **collect_outputs(home)}
    placeholders = {str(home): "@HOME@", str(checkout): "@CHECKOUT@"}
    text = replace_paths(json.dumps(expected, indent=1), placeholders)
    (OUTPUT_DIRECTORY / "home.json").write_text(text + "\n")
    write_archive(home, placeholders)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument(
        "--home", type=Path, help="an earlier build, whose finished runs are reused"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_home:
        build_home(arguments.checkout.resolve(), Path(arguments.home or temporary_home).resolve())
