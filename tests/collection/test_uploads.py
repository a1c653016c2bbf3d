import json
import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from artsim.collection.importers.local import SourceScan
from artsim.jobs import collections as collection_jobs
from artsim.runtime.errors import ArtsimError
from artsim.ui.collections.adding import stage_uploaded_files
from tests.collection.helpers import write_image_files


@pytest.fixture
def upload_stager(home, tmp_path):
    """A function that stages one upload under each of its arguments."""
    upload = write_image_files(tmp_path, ["upload"]) / "upload"
    return lambda *names: collection_jobs.stage_uploads([(name, upload) for name in names])


def list_staged_artists(sources):
    with ExitStack() as stack:
        entries = SourceScan(list(map(Path, sources.paths)), stack).list_entries()
    return {entry.record.file: entry.record.artist for entry in entries}


def test_stage_uploads_preserves_the_directory_structure(upload_stager):
    sources = upload_stager("Loans/a.jpg", "Loans/Monet/a.jpg")
    assert list_staged_artists(sources) == {"a.jpg": "", "Monet/a.jpg": "Monet"}
    sources = upload_stager("Degas/a.jpg", "Monet/a.jpg")
    assert list_staged_artists(sources) == {"Degas/a.jpg": "Degas", "Monet/a.jpg": "Monet"}


def test_stage_uploads_prevents_path_traversal(upload_stager, home):
    sources = upload_stager("../../../a.jpg", "/b.jpg", "C:\\..\\c.jpg")
    assert set(list_staged_artists(sources)) == {"a.jpg", "b.jpg", "c.jpg"}
    assert {path.parent for path in home.rglob("*.jpg")} == {Path(sources.paths[0])}
    with pytest.raises(ArtsimError, match="Choose"):
        upload_stager("..")


def test_stage_uploaded_files_rejects_a_path_outside_the_upload_directory(home, tmp_path):
    private = write_image_files(tmp_path, ["private.jpg"]) / "private.jpg"
    with pytest.raises(ArtsimError, match="Choose the files again"):
        stage_uploaded_files(json.dumps([["a.jpg", str(private)]]))


def test_stage_uploads_deletes_expired_unreferenced_uploads(upload_stager, home):
    old, recent = (home / "uploads" / upload_stager("a.jpg").staged for _ in range(2))
    os.utime(old, (0, 0))
    upload_stager("a.jpg")
    assert not old.exists() and recent.exists()
