"""Helpers that create small test images and collections."""

import hashlib
import sqlite3
from contextlib import ExitStack, closing
from functools import cache

from PIL import Image

from artsim.collection.adding import add_entries
from artsim.collection.importers.local import SourceScan
from artsim.collection.originals import record_source_directories
from artsim.collection.records import Record
from artsim.collection.store import Collection, insert_work
from artsim.images.loader import encode_jpeg
from artsim.pipeline.registry import list_active_features
from artsim.runtime.home import get_bundled_directory


@cache
def create_jpeg(index):
    """Return a downscaled starter painting. Each `index` gives a different SHA-256."""
    paintings = sorted((get_bundled_directory("assets") / "starter").glob("*.jpg"))
    with Image.open(paintings[index % len(paintings)]) as image:
        image.thumbnail((160, 160))
        return encode_jpeg(image, 85 - index // len(paintings))


def write_image_files(directory, names, first=0):
    for index, name in enumerate(names, first):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(create_jpeg(index))
    return directory


def create_unindexed_collection(name, records):
    """Create a collection with `records` and previews, but without features."""
    collection = Collection(name, create=True)
    with collection.begin_transaction(write=True) as database:
        for index, record in enumerate(records):
            sha256 = hashlib.sha256(f"{name}{index}".encode()).hexdigest()
            jpeg = create_jpeg(index % 27)
            insert_work(database, Record(file=f"{index}.jpg", **record), sha256, jpeg)
    return collection


def add_without_features(name, *sources, artist=""):
    """Like `add_to_collection`, but it runs no encoder."""
    with ExitStack() as stack:
        entries = SourceScan(sources, stack).list_entries(artist)
        record_source_directories(collection := Collection(name, create=True), entries)
        return add_entries(collection, entries, [])


def list_works(name):
    collection = Collection(name)
    return collection.get_works(collection.list_ids())


def count_complete_works(name):
    """Assert that the database is intact and each work has a preview and all active features."""
    collection = Collection(name)
    with closing(sqlite3.connect(collection.path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not database.execute("PRAGMA foreign_key_check").fetchall()
        work_count, preview_count, feature_count = (
            database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            for table in ("works", "previews", "features")
        )
    assert (preview_count, feature_count) == (work_count, work_count * len(list_active_features()))
    return work_count
