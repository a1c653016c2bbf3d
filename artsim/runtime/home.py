"""The locations of user data and of bundled data."""

import os
from pathlib import Path
from typing import Literal

import platformdirs

_PACKAGE_DIRECTORY = Path(__file__).resolve().parent.parent


def get_home_directory() -> Path:
    """Return the directory for collections, runs and caches. It may not exist yet."""
    path = os.environ.get("ARTSIM_HOME") or platformdirs.user_data_dir("artsim", appauthor=False)
    return Path(path).expanduser().absolute()


def get_bundled_directory(name: Literal["assets", "checkpoints"]) -> Path:
    """Return the directory, which is inside the package in a wheel and beside it in a checkout."""
    packaged_path = _PACKAGE_DIRECTORY / name
    return packaged_path if packaged_path.is_dir() else _PACKAGE_DIRECTORY.parent / name
