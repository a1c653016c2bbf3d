"""A trained head on disk: a directory with `model.json` and float16 safetensors files."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, get_args

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ConfigDict, JsonValue, StringConstraints, ValidationError

from artsim.encoders.registry import FORMAT_1_PREFIX, FORMAT_1_VERSIONS, get_encoder_versions
from artsim.runtime.errors import ArtsimError, format_validation_error
from artsim.runtime.files import (
    Document,
    DocumentFormat,
    read_document,
    write_atomically,
    write_document,
)
from artsim.runtime.home import get_bundled_directory

MANIFEST_FILE_NAME = "model.json"

Role = Literal["pairs", "artist", "source", "origin", "canvas"]
ROLES: tuple[Role, ...] = get_args(Role)
Tensors = dict[str, np.ndarray]
_FileNamePart = Annotated[str, StringConstraints(pattern=r"^\w+$")]


class StoredRecord(BaseModel):
    """Base of the typed records in `model.json`. A field's alias is its stored key."""

    model_config = ConfigDict(frozen=True, populate_by_name=True, allow_inf_nan=False)

    def to_json(self) -> dict[str, JsonValue]:
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)


class _Manifest(StoredRecord):
    role: Role
    architecture: str
    encoders: dict[str, str]
    digest: _FileNamePart
    auxiliary: dict[_FileNamePart, _FileNamePart]  # the digest of each further tensor file
    info: dict[str, JsonValue]


def _migrate_to_version_2(manifest: Document) -> None:
    """Version each encoder separately, and name the origin detector that a source model uses."""
    manifest["encoders"] = FORMAT_1_VERSIONS if manifest["encoders"] == FORMAT_1_PREFIX else {}
    manifest["auxiliary"] = {}
    if manifest["architecture"] == "source":
        # Every version 1 source model was fitted with the detector bundled in release 0.1.0.
        manifest["auxiliary"]["query_classifier"] = "334f2f4401c2"
        manifest["info"]["query_thresholds"] = [-0.6663131754480494, 2.0823862567811147]


CHECKPOINT_FORMAT = DocumentFormat(_migrate_to_version_2)


@dataclass(frozen=True, eq=False)
class Checkpoint:
    role: Role
    architecture: str  # a key of `pipeline.registry.ARCHITECTURES`
    weights: Tensors
    info: dict[str, JsonValue] = field(default_factory=dict)  # `Head.info` is its typed form
    # Tensor files outside `digest`: no stored feature depends on them.
    auxiliary: dict[str, Tensors] = field(default_factory=dict)
    encoders: dict[str, str] = field(default_factory=get_encoder_versions)

    def __post_init__(self) -> None:
        # Round now, so that a recipe evaluates the same weights that a user loads.
        rounded = {name: _convert_to_float16(array) for name, array in self.weights.items()}
        object.__setattr__(self, "weights", rounded)

    @cached_property
    def digest(self) -> str:
        return compute_tensor_digest(self.weights)


def compute_tensor_digest(tensors: Tensors) -> str:
    return _compute_digest(safetensors.numpy.save(tensors))


def save_checkpoint(checkpoint: Checkpoint, directory: Path) -> None:
    """Tensor files are named by digest, so replacing `model.json` switches to them atomically."""
    digests, written_paths = {}, set()
    for name, tensors in {"weights": checkpoint.weights, **checkpoint.auxiliary}.items():
        data = safetensors.numpy.save(tensors)
        digests[name] = _compute_digest(data)
        written_paths.add(path := directory / f"{name}-{digests[name]}.safetensors")
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(data)
    manifest = _Manifest(
        role=checkpoint.role,
        architecture=checkpoint.architecture,
        encoders=checkpoint.encoders,
        digest=digests.pop("weights"),
        auxiliary=digests,
        info=checkpoint.info,
    )
    write_document(directory / MANIFEST_FILE_NAME, CHECKPOINT_FORMAT, manifest.to_json())
    for name in ("weights", *digests):
        for stale_path in set(directory.glob(f"{name}-*.safetensors")) - written_paths:
            stale_path.unlink()


def load_checkpoint(directory: Path) -> Checkpoint:
    if not (path := directory / MANIFEST_FILE_NAME).is_file():
        raise ArtsimError(f"There is no model in {directory}: {MANIFEST_FILE_NAME} is missing.")
    try:
        manifest = _Manifest.model_validate(read_document(path, CHECKPOINT_FORMAT))
        weights = _load_tensors(directory, "weights", manifest.digest)
        auxiliary = {
            name: _load_tensors(directory, name, digest)
            for name, digest in manifest.auxiliary.items()
        }
    except (ValueError, FileNotFoundError) as error:
        raise CorruptModelError(directory, error) from error
    return Checkpoint(
        manifest.role, manifest.architecture, weights, manifest.info, auxiliary, manifest.encoders
    )


class CorruptModelError(ArtsimError):
    def __init__(self, directory: Path, cause: Exception) -> None:
        detail = format_validation_error(cause) if isinstance(cause, ValidationError) else cause
        super().__init__(
            f"The model in {directory} is damaged ({detail}). Restore the shipped model, or "
            "train it again."
        )


def _load_tensors(directory: Path, name: str, digest: str) -> Tensors:
    path = directory / f"{name}-{digest}.safetensors"
    if name == "query_classifier" and not path.exists():  # version 1 did not store its own copy
        path = get_bundled_directory("checkpoints") / "source" / path.name
    if _compute_digest(data := path.read_bytes()) != digest:
        raise ValueError(f"{path.name} does not match its digest")
    return safetensors.numpy.load(data)


def _compute_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _convert_to_float16(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind != "f":
        return np.ascontiguousarray(array)
    with np.errstate(over="ignore"):
        converted = np.ascontiguousarray(array, np.float16)
    if not np.isfinite(converted).all():
        raise ArtsimError("Training diverged: the weights are not finite. Lower learning_rate.")
    return converted
