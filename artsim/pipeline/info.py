"""Describe this installation: its device, encoders and active models."""

from typing import TypedDict

from artsim import __version__
from artsim.encoders.checkpoint import ROLES, Role
from artsim.encoders.model_store import has_user_model
from artsim.encoders.registry import ENCODERS
from artsim.pipeline.registry import load_active_model
from artsim.runtime.device import get_device
from artsim.runtime.home import get_home_directory


class InstallationInfo(TypedDict):
    version: str
    device: str
    precision: str
    encoders: list[str]
    home: str
    models: dict[Role, str]


def info() -> InstallationInfo:
    return {
        "version": __version__,
        "device": get_device().kind,
        "precision": get_device().precision,
        "encoders": [encoder.model_id for encoder in ENCODERS.values()],
        "home": str(get_home_directory()),
        "models": {role: _describe_active_model(role) for role in ROLES},
    }


def _describe_active_model(role: Role) -> str:
    origin = "trained here" if has_user_model(role) else "shipped"
    return f"{load_active_model(role).identity} ({origin})"
