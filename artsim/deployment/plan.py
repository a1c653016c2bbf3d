"""Decide which files of a Space's earlier uploads a new upload keeps, and which it deletes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from artsim.collection.transfer import EXPORT_SUFFIX
from artsim.deployment.bundle import (
    BUNDLE_DIRECTORY_NAME,
    MANIFEST_FILE_NAME,
    get_bundle_file_name,
    write_manifest,
)
from artsim.encoders.checkpoint import ROLES
from artsim.runtime.errors import ArtsimError

DIRECTORY_NAMES = ("artsim", "assets", "checkpoints")  # other files on the Space are never deleted
_BUNDLE_PATH = PurePosixPath("assets", BUNDLE_DIRECTORY_NAME)


@dataclass(frozen=True)
class UploadPlan:
    """Paths are relative to the Space's root."""

    sizes: dict[str, int]  # of the files to upload, in bytes
    kept_paths: list[str]  # the collections and models of earlier uploads
    deleted_paths: list[str]
    has_user_data: bool  # whether `sizes` includes collections or trained models


def plan_upload(
    directory: Path,
    remote_paths: Collection[str],
    removed_collections: Sequence[str] = (),
    remove_models: bool = False,
) -> UploadPlan:
    """Compare the staged `directory` with the Space's files, and stage the bundle's manifest."""
    staged_items = _list_bundle_items(_list_file_sizes(directory))
    remote_items = _list_bundle_items(remote_paths)
    removed_items = {_find_collection(name, remote_items) for name in removed_collections}
    kept_items = remote_items - staged_items - removed_items - set(ROLES if remove_models else ())
    if items := [*sorted(kept_items), *sorted(staged_items)]:
        write_manifest(directory / _BUNDLE_PATH, items)
    sizes = _list_file_sizes(directory)
    kept_paths = {path for path in remote_paths if _get_bundle_item(path) in kept_items}
    managed_paths = {path for path in remote_paths if path.partition("/")[0] in DIRECTORY_NAMES}
    deleted_paths = managed_paths - kept_paths - sizes.keys()
    return UploadPlan(sizes, sorted(kept_paths), sorted(deleted_paths), bool(staged_items))


def _list_file_sizes(directory: Path) -> dict[str, int]:
    files = sorted(path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.stat().st_size for path in files}


def _list_bundle_items(paths: Collection[str]) -> set[str]:
    return {item for item in map(_get_bundle_item, paths) if item not in ("", MANIFEST_FILE_NAME)}


def _get_bundle_item(path: str) -> str:
    """Return the collection file or the model directory that `path` belongs to, or ""."""
    prefix = f"{_BUNDLE_PATH}/"
    return path.removeprefix(prefix).partition("/")[0] if path.startswith(prefix) else ""


def _find_collection(name: str, remote_items: set[str]) -> str:
    """`name` is a collection's name, or the name of its file on the Space."""
    file_names = sorted(item for item in remote_items if item.endswith(EXPORT_SUFFIX))
    for file_name in (PurePosixPath(name).name, get_bundle_file_name(name)):
        if file_name in file_names:
            return file_name
    raise ArtsimError(
        f"--remove-collection must name a collection on the Space or its file, got {name!r}. "
        f"The Space has {', '.join(file_names) or 'none'}."
    )
