"""The base class of the learned heads, which map encoder features to embeddings or scores."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import JsonValue

from artsim.encoders.checkpoint import Checkpoint, StoredRecord, Tensors
from artsim.encoders.registry import FeatureField, Features, get_feature_prefix


@dataclass(frozen=True)
class StoredFeature:
    """An array that a collection stores for each work, and can recompute from its preview."""

    label: str
    fields: tuple[FeatureField, ...]
    compute: Callable[[Features], np.ndarray]

    @property
    def name(self) -> str:
        return f"{get_feature_prefix(self.fields)}.{self.label}"


class TrainingRecord(StoredRecord):
    """The data and settings that produced a checkpoint."""

    data: str  # the data set's name
    data_digest: str = ""  # of the training and validation images; format 1 has none
    split: str
    subset: int
    seed: int
    device: str
    settings: dict[str, JsonValue]


class ModelInfo(StoredRecord):
    """The part of `Checkpoint.info` that all architectures share."""

    recipe: str = ""
    title: str = "This model"
    run: str = ""
    trained: TrainingRecord | None = None


class Head(ABC):
    fields: tuple[FeatureField, ...]  # the features that the head reads

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.feature_label = f"{checkpoint.architecture}-{checkpoint.digest}"
        self.weights = convert_to_float32(checkpoint.weights)

    @cached_property
    def info(self) -> ModelInfo:
        """`checkpoint.info`, validated. A subclass overrides this with its own record type.

        `model_store.load_head` reads it, so an invalid file fails on loading. A head that is still
        being trained may lack required keys, as long as nothing reads this.
        """
        return ModelInfo.model_validate(self.checkpoint.info)

    @cached_property
    def identity(self) -> str:
        """Names the model in results. Unlike `feature_label`, it covers the thresholds too."""
        shared_keys = ModelInfo.model_fields
        own_info = {k: v for k, v in self.checkpoint.info.items() if k not in shared_keys}
        digest = hashlib.sha256(json.dumps(own_info, sort_keys=True).encode()).hexdigest()
        return f"{self.feature_label}-{digest[:6]}"

    @abstractmethod
    def embed(self, features: Features) -> np.ndarray:
        """Return one float32 row per image. Heads that score by cosine return unit vectors."""

    def embed_rotations(self, features: Features) -> np.ndarray:
        """Return (n, rotations, d): `embed`, then any clockwise 90-degree rotations to compare."""
        return self.embed(features)[:, None]

    @property
    def feature(self) -> StoredFeature:
        return StoredFeature(self.feature_label, self.fields, self.embed)

    def list_stored_features(self) -> list[StoredFeature]:
        """Return the features that a collection stores while this head is active."""
        return [self.feature]


def convert_to_float32(tensors: Tensors) -> Tensors:
    return {
        name: array.astype(np.float32) if array.dtype.kind == "f" else array
        for name, array in tensors.items()
    }


def l2_normalize(vectors: np.ndarray) -> np.ndarray:
    """Normalize along the last axis, in float32."""
    vectors = vectors.astype(np.float32, copy=False)
    return vectors / np.sqrt(np.einsum("...d,...d->...", vectors, vectors) + 1e-12)[..., None]


CLIP_EMBEDDING = StoredFeature("clip", ("clip",), lambda features: l2_normalize(features["clip"]))
DINO_EMBEDDING = StoredFeature("dino", ("dino",), lambda features: l2_normalize(features["dino"]))
