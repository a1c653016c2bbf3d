"""Activate a trained model, or restore the bundled one."""

from typing import cast

from artsim.ai_detection.model_info import OriginModelInfo
from artsim.collection.management import list_collection_names
from artsim.encoders import model_store
from artsim.encoders.checkpoint import ROLES, Role
from artsim.pipeline.indexing import open_indexed_collection
from artsim.pipeline.registry import activate_model, load_active_model
from artsim.runtime.errors import ArtsimError
from artsim.runtime.progress import Progress, ignore_progress
from artsim.training.runs import load_finished_run


def activate_run(name: str) -> Role:
    """Activate a run's model. Collections are indexed for it on next use, or by `reindex`."""
    return activate_model(load_finished_run(name).folder)


def restore_model(role: str) -> Role:
    if role not in ROLES:
        raise ArtsimError(f"There is no role {role!r}. Choose from {', '.join(ROLES)}.")
    model_store.deactivate_model(cast(Role, role))
    return cast(Role, role)


def list_active_models() -> dict[Role, str | None]:
    """Return the name of each role's active run, or None where the bundled model is active."""
    return {role: _describe_user_model(role) for role in ROLES}


def _describe_user_model(role: Role) -> str | None:
    try:
        info = load_active_model(role).info
    except ArtsimError as error:  # a corrupt model must still be listed, so that it can be restored
        return str(error)
    name = (info.run or "A model trained here") if model_store.has_user_model(role) else None
    if isinstance(info, OriginModelInfo) and (check := info.threshold_check):
        return f"{name or 'The shipped model'}, checked on {check.collection}"
    return name


def reindex(progress: Progress = ignore_progress) -> list[str]:
    """Compute every collection's missing features for the active models. Return the names."""
    names = list_collection_names()
    for name in names:
        open_indexed_collection(name, progress)
    return names
