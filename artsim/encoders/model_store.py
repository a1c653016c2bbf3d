"""Locate and load the checkpoint of each role: the bundled one, or one that the user activated."""

import shutil
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import TypeVar, cast

from artsim.encoders.checkpoint import (
    MANIFEST_FILE_NAME,
    Checkpoint,
    CorruptModelError,
    Role,
    load_checkpoint,
)
from artsim.encoders.head import Head
from artsim.encoders.registry import get_encoder_versions
from artsim.runtime.errors import ArtsimError
from artsim.runtime.home import get_bundled_directory, get_home_directory

HeadT = TypeVar("HeadT", bound=Head)


def get_user_model_directory(role: Role) -> Path:
    return get_home_directory() / "models" / role


def get_bundled_model_directory(recipe_name: str) -> Path:
    return get_bundled_directory("checkpoints") / recipe_name


def get_active_model_directory(role: Role) -> Path:
    if has_user_model(role):
        return get_user_model_directory(role)
    return get_bundled_model_directory(role)


def has_user_model(role: Role) -> bool:
    return (get_user_model_directory(role) / MANIFEST_FILE_NAME).exists()


def deactivate_model(role: Role) -> None:
    """Delete the user's model for `role`, so that the bundled one is active."""
    directory = get_user_model_directory(role)
    (directory / MANIFEST_FILE_NAME).unlink(missing_ok=True)
    shutil.rmtree(directory, ignore_errors=True)


def load_head(directory: Path, architectures: Mapping[str, type[HeadT]]) -> HeadT:
    """Load and validate a checkpoint as the class that `architectures` maps it to.

    The head is cached until `model.json` is replaced, which another process may do.
    """
    path = directory / MANIFEST_FILE_NAME
    stat = path.stat() if path.exists() else None
    checkpoint = _load_cached_checkpoint(directory, stat and (stat.st_mtime_ns, stat.st_ino))
    if not (head_class := architectures.get(checkpoint.architecture)):
        raise ArtsimError(
            f"The model in {directory} has the architecture {checkpoint.architecture!r}; expected "
            f"one of {', '.join(architectures)}. Upgrade artsim to use it."
        )
    return cast(HeadT, _build_cached_head(head_class, checkpoint, directory))


@lru_cache(8)
def _load_cached_checkpoint(directory: Path, file_version: tuple[int, int] | None) -> Checkpoint:
    return load_checkpoint(directory)


@lru_cache(8)
def _build_cached_head(head_class: type[Head], checkpoint: Checkpoint, directory: Path) -> Head:
    for name, version in get_encoder_versions(head_class.fields).items():
        if (stored_version := checkpoint.encoders.get(name)) != version:
            raise ArtsimError(
                f"The model in {directory} is for other encoders: its {name} version is "
                f"{stored_version}, expected {version}. Train it again."
            )
    try:
        head = head_class(checkpoint)
        _ = head.info  # validates the record
    except (KeyError, ValueError) as error:
        raise CorruptModelError(directory, error) from error
    return head
