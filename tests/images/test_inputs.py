import os
from pathlib import Path

from artsim.images.formats import IgnoredFile, Unreadable
from artsim.images.inputs import expand_path
from artsim.images.loader import load_picture
from tests.images.helpers import HARVEST, POPPIES, compute_mean_difference, encode_image


def test_expand_path_examines_or_lists_every_file_in_directory(tmp_path):
    (directory := tmp_path / "lots").mkdir()
    contents = {
        "a.pdf": encode_image(HARVEST, "PDF"),
        "b.psd": b"8BPS",
        "c without suffix": encode_image(HARVEST, "PNG"),
        "d.tif": encode_image(HARVEST, "TIFF", save_all=True, append_images=[POPPIES.copy()]),
        "e.txt": b"BMW, lent by the owner",
        "f.zip": b"PK\3\4",
        "g.jpg": b"",
    }
    for name, content in contents.items():
        (directory / name).write_bytes(content)

    *paths, text, archive, empty = expand_path(directory, tmp_path)

    assert [os.path.basename(path) for path in paths] == [
        *("a.pdf, page 1, picture 1.jpg", "b.psd", "c without suffix"),
        *("d.tif", "d.tif, page 2.png"),
    ]
    assert compute_mean_difference(load_picture(paths[-1]).image, POPPIES) < 1
    assert [(type(item), Path(item.file).name) for item in (text, archive)] == [
        (IgnoredFile, "e.txt"),
        (IgnoredFile, "f.zip"),
    ]
    assert "Extract" in archive.error
    assert empty == Unreadable(str(directory / "g.jpg"), "The file is empty.")


def test_expand_path_fails_for_directory_without_images(tmp_path):
    (tmp_path / "notes.txt").write_text("Lot 7")
    notes, error = expand_path(tmp_path, tmp_path)
    assert isinstance(notes, IgnoredFile)
    assert error == Unreadable(str(tmp_path), "The folder holds no pictures.")
