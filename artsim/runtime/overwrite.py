"""The guard that keeps every operation from overwriting or deleting its own inputs."""

import os
from collections.abc import Iterable
from pathlib import Path

from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import PathLike


def check_output_paths(output_paths: Iterable[PathLike], input_paths: Iterable[PathLike]) -> None:
    """Raise if an output is one of the inputs, or is a directory that contains one.

    Files are compared by device and inode, which covers links, case-insensitive file systems and
    second mounts. `input_paths` is consumed only if an output exists.
    """
    outputs = {file_id: path for path in output_paths if (file_id := _get_file_id(path))}
    has_directory = any(map(os.path.isdir, outputs.values()))
    for input_path in input_paths if outputs else ():
        parents = Path(os.path.realpath(input_path)).parents if has_directory else ()
        for file_id in filter(None, map(_get_file_id, [input_path, *parents])):
            if file_id in outputs:
                raise ArtsimError(
                    f"Writing to {os.fspath(outputs[file_id])} would overwrite the input "
                    f"{os.fspath(input_path)}. Choose another output path."
                )


def _get_file_id(path: PathLike) -> tuple[int, int | str] | None:
    """Return None if `path` does not exist."""
    # Resolve first: a writer creates missing parents, after which "new/../input" names the input.
    try:
        real_path = os.path.realpath(path)
        stat = os.stat(real_path)
    except (OSError, ValueError):
        return None
    return stat.st_dev, stat.st_ino or os.path.normcase(real_path)  # some drives have no inodes
