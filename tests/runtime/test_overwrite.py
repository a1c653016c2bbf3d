import os

import pytest

from artsim.runtime.errors import ArtsimError
from artsim.runtime.overwrite import check_output_paths


@pytest.mark.parametrize(
    "alias",
    ["case/in.pdf", "case/new/../in.pdf", "symlink.pdf", "hardlink.pdf", "linked/in.pdf"],
)
def test_check_output_paths_rejects_every_alias_of_input(tmp_path, monkeypatch, alias):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "case").mkdir()
    (path := tmp_path / "case" / "in.pdf").touch()
    os.symlink(path, "symlink.pdf")
    os.link(path, "hardlink.pdf")
    os.symlink(path.parent, "linked", target_is_directory=True)
    for output_path, input_path in [(alias, path), (path, alias), (path.parent, "symlink.pdf")]:
        with pytest.raises(ArtsimError, match="would overwrite the input"):
            check_output_paths(["other.pdf", output_path], ["missing.jpg", input_path])

    (path.parent / "earlier report.pdf").touch()
    check_output_paths([path.parent / "earlier report.pdf"], [alias, path.parent, "nul\0"])
