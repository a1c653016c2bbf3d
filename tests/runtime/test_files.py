import os
import subprocess
import sys

from artsim.runtime.files import DocumentFormat, read_document, write_atomically, write_document
from artsim.runtime.formatting import escape_surrogates
from artsim.runtime.temporary_files import create_temporary_path

KILLED_WRITER = """
import os, pathlib, sys
from artsim.runtime.files import write_atomically
with write_atomically(pathlib.Path(sys.argv[1])) as path:
    path.touch()
    path.with_name(path.name + "-journal").touch()
    os._exit(9)
"""


def test_write_atomically_deletes_only_abandoned_temporary_files(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path / "killed.artsim"])
    assert len(list(tmp_path.iterdir())) == 2
    kept_paths = {
        create_temporary_path(tmp_path / "running.artsim"),
        tmp_path / ".artsim-00000000-999999999-00000000.artsim",  # another machine's
        tmp_path / ".artsim-notes",
    }
    expired_path = tmp_path / ".artsim-00000000-1-00000000.artsim"
    for path in [*kept_paths, expired_path]:
        path.touch()
    for path in (expired_path, tmp_path / ".artsim-notes"):
        os.utime(path, (0, 0))

    with write_atomically(tmp_path / "next.artsim") as temporary_path:
        temporary_path.touch()

    assert set(tmp_path.iterdir()) == {*kept_paths, tmp_path / "next.artsim"}


def test_write_document_round_trips_file_name_that_is_not_utf8(tmp_path):
    content = {"file": "caf\udce9 夜.jpg"}
    write_document(tmp_path / "outcome.json", DocumentFormat(), content)
    assert read_document(tmp_path / "outcome.json", DocumentFormat()) == content
    assert escape_surrogates(content["file"]) == r"caf\xe9 夜.jpg"
