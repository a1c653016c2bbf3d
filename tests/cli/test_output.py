import os
import subprocess
import sys

import pytest
import typer

from artsim.cli.output import print_results
from artsim.images.formats import IgnoredFile, Unreadable
from artsim.pipeline.comparison import compare, compare_all, read_pairs
from tests.images.helpers import HARVEST, POPPIES


def test_print_results_escapes_control_characters_and_invalid_bytes(capsys):
    result = Unreadable("\x1b[2J\n\x9b\u202ecaf\udce9 麦.jpg", "The file is empty.")
    with pytest.raises(typer.Exit), print_results([result], False, str):
        pass
    assert capsys.readouterr().err == "\\x1b[2J\\n\\x9b\\u202ecaf\\xe9 麦.jpg: The file is empty.\n"


def test_print_results_lists_ignored_file_without_failing(capsys):
    with print_results([IgnoredFile("notes.txt", "Not examined.")], True, str):
        pass
    assert capsys.readouterr().out == '{"file": "notes.txt", "error": "Not examined."}\n'


def test_configure_streams_escapes_any_output_and_progress_bar_can_be_disabled():
    script = r"""
import typer
from artsim.cli.output import show_progress_bar
from artsim.cli.terminal import configure_streams
configure_streams()
with show_progress_bar() as progress:
    progress(1, 2, "Examining")
print("\x1b]0;caf\udce9\x07\n麦")
typer.echo("\x08done")
"""
    environment = os.environ | {"TQDM_DISABLE": "1", "PYTHONIOENCODING": "cp1252"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert output.decode().splitlines() == ["\\x1b]0;caf\\xe9\\x07", "麦", "\\x08done"]


def test_read_pairs_accepts_windows_paths_and_reports_empty_cells(tmp_path):
    (table := tmp_path / "pairs.csv").write_text("a,b\nscans\\1.jpg,\n,scans/2.jpg\n")
    first, second = str(tmp_path / "scans" / "1.jpg"), str(tmp_path / "scans" / "2.jpg")
    assert list(compare_all(read_pairs(table))) == [
        Unreadable(first, "Pair 1 names no picture in column b."),
        Unreadable(second, "Pair 2 names no picture in column a."),
    ]


def test_compare_states_that_later_tiff_pages_are_not_compared(tmp_path):
    HARVEST.copy().save(
        path := tmp_path / "scan.tif", save_all=True, append_images=[POPPIES.copy()]
    )
    assert compare(path, path).meaning.endswith("Only the first page of a TIFF is compared.")
