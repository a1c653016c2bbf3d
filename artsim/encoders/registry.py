"""The frozen encoders, their versions, and the feature fields that each one outputs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

CLIP_ARCHITECTURE = "ViT-B-32-quickgelu"  # plain ViT-B-32 has the wrong activation for the weights
CLIP_WEIGHTS = "openai"
DINO_MODEL_ID = "facebook/dinov2-small"
SIGLIP_MODEL_ID = "google/siglip2-base-patch16-224"

IMAGE_SIZE = 224
GRID_SIZE = 16  # DINOv2 patches per row and per column
SUMMARY_LAYERS = (2, 4, 6, 8, 10, 12)
TOKEN_LAYERS = (6, 9, 12)
TOKEN_WIDTH = 384  # per token layer

EncoderName = Literal["clip", "dino", "siglip"]
FeatureField = Literal[
    "pixels",  # (224, 224, 3) uint8: the encoders' input
    "clip",  # (512,) CLIP's embedding, not normalized
    "clip_layers",  # (6, 3, 768) class token, patch mean and patch std of each summary layer
    "dino",  # (384,) DINOv2's class token, not normalized
    "dino_layers",  # (6, 3, 384) as clip_layers
    "tokens",  # (256, 1152) DINOv2 patch tokens in row-major order, token layers concatenated
    "siglip",  # (768,) SigLIP 2's embedding, not normalized
    "siglip_layers",  # (6, 3, 768) maximum, mean and std of each summary layer's normalized patches
    "siglip_tokens",  # (6, 196, 768) those patches, in row-major order
]
Features = dict[FeatureField, np.ndarray]  # axis 0 is the batch


@dataclass(frozen=True)
class EncoderSpec:
    model_id: str
    version: str  # change it when the weights or the outputs change
    fields: tuple[FeatureField, ...]  # in the order that the network returns them


ENCODERS: dict[EncoderName, EncoderSpec] = {
    "clip": EncoderSpec(
        f"{CLIP_ARCHITECTURE}/{CLIP_WEIGHTS}", "clip-b32-1", ("clip", "clip_layers")
    ),
    "dino": EncoderSpec(DINO_MODEL_ID, "dinov2-s-1", ("dino", "dino_layers", "tokens")),
    "siglip": EncoderSpec(
        SIGLIP_MODEL_ID, "siglip2-b16-1", ("siglip", "siglip_layers", "siglip_tokens")
    ),
}
# What indexing and every finding read. Only the origin detector runs SigLIP 2, on queries alone.
SHARED_FIELDS: tuple[FeatureField, ...] = (
    "pixels",
    *ENCODERS["clip"].fields,
    *ENCODERS["dino"].fields,
)
PREPROCESSING_VERSION = "squeeze-224-1"  # change it with `preprocess_images`

# Format 1 has one name for these three versions. Collections store features under it.
FORMAT_1_PREFIX = "clip-b32+dinov2-s@224-1"
FORMAT_1_VERSIONS = {"preprocessing": "squeeze-224-1", "clip": "clip-b32-1", "dino": "dinov2-s-1"}


def select_rows(features: Features, indices: Sequence[int]) -> Features:
    return {field: rows[list(indices)] for field, rows in features.items()}


def select_encoders(fields: Collection[FeatureField]) -> list[EncoderName]:
    """Return the encoders that output at least one of `fields`."""
    return [name for name, encoder in ENCODERS.items() if set(encoder.fields) & set(fields)]


def get_encoder_versions(fields: Collection[FeatureField] = SHARED_FIELDS) -> dict[str, str]:
    """Return the version of the preprocessing and of each encoder that `fields` depend on."""
    versions: dict[str, str] = {name: ENCODERS[name].version for name in select_encoders(fields)}
    return {"preprocessing": PREPROCESSING_VERSION, **versions}


def get_feature_prefix(fields: Collection[FeatureField]) -> str:
    """Return the prefix of stored data computed from `fields`. Other encoders do not affect it."""
    versions = get_encoder_versions(fields)
    if versions.items() <= FORMAT_1_VERSIONS.items():
        return FORMAT_1_PREFIX
    return "+".join(versions.values())
