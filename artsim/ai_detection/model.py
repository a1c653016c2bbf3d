"""Classify an image as generated or painted from the encoders' intermediates, or abstain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from PIL import Image

from artsim.ai_detection.model_info import MediumMetrics, OriginModelInfo
from artsim.encoders.head import Head
from artsim.encoders.intermediates import (
    INTERMEDIATE_FIELDS,
    Weights,
    compute_quadratic_score,
    concatenate_embeddings,
    project_intermediates,
)
from artsim.encoders.registry import FeatureField, Features
from artsim.images.augmentations import compress_image, resize_to_area
from artsim.images.blank import is_blank
from artsim.images.sharpness import compute_sharpness

Finding = Literal["ai", "no_ai_signs", "inconclusive"]
AbstentionReason = Literal[
    "too_small",
    "blank",
    "blurred",
    "out_of_distribution",
    "wall_scene",
    "between_thresholds",
    "unreliable_medium",
]

# In pixels. A smaller image is upsampled by a larger factor than any training image was.
MIN_IMAGE_SIZE = 128
# Half of the images fall below this at a Gaussian blur of 0.4% of their size, and no sharp one.
_MIN_SHARPNESS = 0.33
# Square roots of a pixel count, and a JPEG quality: the largest and the typical training image.
_MAX_UNREDUCED_SIZE, _REDUCED_SIZE, _REDUCED_QUALITY = 560, 400, 80
_RESIDUAL_WEIGHT = 5  # gives the two terms of the OOD score a similar standard deviation


@dataclass(frozen=True)
class OriginPrediction:
    finding: Finding
    logit: float
    abstention_reason: AbstentionReason | None = None
    medium: MediumMetrics | None = None

    @property
    def probability(self) -> float:
        return (1 + math.tanh(self.logit / 2)) / 2


class OriginDetector(Head):
    """Reads only the encoders that an examination runs anyway."""

    projected_fields: tuple[FeatureField, ...] = INTERMEDIATE_FIELDS
    fields: tuple[FeatureField, ...] = ("clip", "dino", *projected_fields)
    attribution_fields: tuple[FeatureField, ...] = ()  # too large to cache

    @cached_property
    def info(self) -> OriginModelInfo:
        return OriginModelInfo.model_validate(self.checkpoint.info)

    @cached_property
    def identity(self) -> str:
        if not (check := self.info.threshold_check):
            return super().identity
        return f"{super().identity}+{'checked' if check.threshold is None else 'tightened'}"

    def project_features(self, features: Features) -> np.ndarray:
        return project_intermediates(features, self.weights, self.projected_fields)

    def embed(self, features: Features) -> np.ndarray:
        """Return (n, 3): the logit of being generated, the OOD margin and the wall scene logit.

        The last two are positive for an image that is no painting, and for a wall photograph.
        """
        embeddings, weights = concatenate_embeddings(features), self.weights
        logits = compute_quadratic_score(self.project_features(features), weights)
        ood_margins = compute_ood_score(embeddings, weights) - weights["gate_limit"]
        wall_logits = embeddings @ weights["wall_slope"] + weights["wall_bias"]
        return np.stack([logits, ood_margins, wall_logits], 1)

    def predict_origin(
        self, images: Sequence[Image.Image], features: Features
    ) -> list[OriginPrediction]:
        rows = zip(
            images, self.embed(features).tolist(), self._predict_media(features), strict=True
        )
        return [self._predict_image(image, medium, *scores) for image, scores, medium in rows]

    def _predict_media(self, features: Features) -> Sequence[MediumMetrics | None]:
        if not self.info.medium_metrics:
            return [None] * len(features["clip"])
        weights = self.weights
        logits = concatenate_embeddings(features) @ weights["medium_slope"] + weights["medium_bias"]
        return [self.info.medium_metrics[index] for index in logits.argmax(1)]

    def _predict_image(
        self,
        image: Image.Image,
        medium: MediumMetrics | None,
        logit: float,
        ood_margin: float,
        wall_logit: float,
    ) -> OriginPrediction:
        is_negative = logit <= self.info.thresholds[0]
        conditions: dict[AbstentionReason, bool] = {
            "out_of_distribution": ood_margin > 0,
            # The canvas was not found, and the frame and the wall would be scored with it.
            "wall_scene": wall_logit > 0 and not is_negative,
            "between_thresholds": logit < self._get_upper_threshold(medium) and not is_negative,
            "unreliable_medium": bool(medium and medium.should_abstain) and not is_negative,
        }
        reasons = (reason for reason, is_met in conditions.items() if is_met)
        reason = find_quality_problem(image) or next(reasons, None)
        finding: Finding = "inconclusive" if reason else "no_ai_signs" if is_negative else "ai"
        return OriginPrediction(finding, logit, reason, medium)

    def _get_upper_threshold(self, medium: MediumMetrics | None) -> float:
        overrides = (record.threshold for record in (medium, self.info.threshold_check) if record)
        return max([self.info.thresholds[1], *(value for value in overrides if value is not None)])


class SiglipOriginDetector(OriginDetector):
    """Adds SigLIP 2, which only queries pass through."""

    projected_fields = (*INTERMEDIATE_FIELDS, "siglip_layers", "siglip")
    fields = ("clip", "dino", *projected_fields)
    attribution_fields = ("siglip_tokens",)


DETECTOR_ARCHITECTURES: dict[str, type[OriginDetector]] = {
    "origin": OriginDetector,
    "origin_siglip": SiglipOriginDetector,
}


def normalize_quality(image: Image.Image) -> Image.Image:
    """Reduce a large image to the size and compression at which the thresholds were measured.

    Without the compression, its logit would be about 0.5 lower than that of a web copy.
    """
    if image.width * image.height <= _MAX_UNREDUCED_SIZE**2:
        return image
    return compress_image(resize_to_area(image, _REDUCED_SIZE), _REDUCED_QUALITY)


def find_quality_problem(image: Image.Image) -> AbstentionReason | None:
    """Return why `image` has too little texture for either finding, if so."""
    if min(image.size) < MIN_IMAGE_SIZE:
        return "too_small"
    if is_blank(image):
        return "blank"
    return "blurred" if compute_sharpness(image) < _MIN_SHARPNESS else None


def compute_ood_score(embeddings: np.ndarray, weights: Weights) -> np.ndarray:
    """Return CLIP's zero-shot logit against artwork, plus the weighted PCA reconstruction error."""
    clip_embeddings = embeddings[:, : weights["art_captions"].shape[1]]
    non_art_logits, art_logits = (
        np.logaddexp.reduce(100 * clip_embeddings @ weights[name].T, axis=1)  # CLIP's logit scale
        for name in ("other_captions", "art_captions")
    )
    centered = embeddings - weights["gate_mean"]
    residuals = np.square(centered).sum(1) - np.square(centered @ weights["gate_basis"]).sum(1)
    return np.asarray(non_art_logits - art_logits + _RESIDUAL_WEIGHT * residuals)
