"""Collections and trained models that are uploaded with a Space, whose disk is ephemeral."""

import uuid
from collections.abc import Sequence
from pathlib import Path

from artsim.collection.layout import get_collection_directory
from artsim.collection.publishing import publish_collection
from artsim.collection.transfer import EXPORT_SUFFIX, export_collection, read_exported_name
from artsim.encoders.checkpoint import ROLES, save_checkpoint
from artsim.encoders.model_store import has_user_model
from artsim.pipeline.registry import activate_model, load_active_model
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import DocumentFormat, read_document, write_document
from artsim.runtime.home import get_bundled_directory, get_home_directory
from artsim.runtime.progress import Progress, ignore_progress

BUNDLE_FORMAT = DocumentFormat()
BUNDLE_DIRECTORY_NAME = "bundle"  # inside the assets directory
MANIFEST_FILE_NAME = "bundle.json"


def write_bundle(
    assets_directory: Path,
    collection_names: Sequence[str],
    include_models: bool,
    progress: Progress = ignore_progress,
) -> None:
    directory = assets_directory / BUNDLE_DIRECTORY_NAME
    roles = [role for role in ROLES if include_models and has_user_model(role)]
    if include_models and not roles:
        raise ArtsimError(
            "--models requires an activated run, and none is active. The bundled models are "
            "always uploaded."
        )
    for role in roles:
        save_checkpoint(load_active_model(role).checkpoint, directory / role)
    for name in collection_names:
        export_collection(
            name, directory / get_bundle_file_name(name), progress, include_columns=False
        )


def get_bundle_file_name(collection_name: str) -> str:
    """Derived from the name, so that a later upload of the same collection replaces the file."""
    return get_collection_directory(collection_name).name + EXPORT_SUFFIX


def write_manifest(directory: Path, items: Sequence[str]) -> None:
    """`items` are the names of the bundle's collection files and model directories."""
    manifest = {
        "id": uuid.uuid4().hex,
        "models": [item for item in items if item in ROLES],
        "collections": [item for item in items if item.endswith(EXPORT_SUFFIX)],
    }
    write_document(directory / MANIFEST_FILE_NAME, BUNDLE_FORMAT, manifest)


def unpack_bundle(progress: Progress = ignore_progress) -> None:
    """Unpack once per home directory, so that a persistent disk keeps the owner's later changes."""
    directory = get_bundled_directory("assets") / BUNDLE_DIRECTORY_NAME
    if not (directory / MANIFEST_FILE_NAME).exists():
        return
    manifest = read_document(directory / MANIFEST_FILE_NAME, BUNDLE_FORMAT)
    if (marker_path := get_home_directory() / f"bundle-{manifest['id']}.json").exists():
        return
    from artsim.pipeline.indexing import import_collection

    for role in manifest["models"]:  # first, since they determine the features to index
        activate_model(directory / role)
    # Release 0.1.0 numbered its files. A named file of the same collection supersedes such a one.
    paths = [directory / file_name for file_name in manifest["collections"]]
    paths_by_name = {get_bundle_file_name(read_exported_name(path)): path for path in paths}
    paths_by_name |= {path.name: path for path in paths if path.name in paths_by_name}
    for path in paths_by_name.values():
        name, _ = import_collection(path, progress=progress, merge=True)
        publish_collection(name)
    write_document(marker_path, BUNDLE_FORMAT, manifest)
