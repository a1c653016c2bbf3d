"""The source model: descriptors for retrieval, tokens for alignment, and match classifiers."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import Field, field_validator

from artsim.copy_detection.layout import QUADRANT_WINDOWS, LayoutEmbeddingHead, compute_color_grids
from artsim.encoders.checkpoint import Checkpoint, StoredRecord, Tensors
from artsim.encoders.head import ModelInfo, StoredFeature, convert_to_float32, l2_normalize
from artsim.encoders.intermediates import (
    INTERMEDIATE_FIELDS,
    compute_quadratic_score,
    concatenate_embeddings,
    project_intermediates,
)
from artsim.encoders.model_store import get_active_model_directory, load_head
from artsim.encoders.registry import FeatureField, Features

# The classifier and feature names are stored in checkpoints.
ClassifierName = Literal[
    "among_many",  # whether a candidate is the source, using its margins over the other candidates
    "alone",  # the same without the margins, for a pair or a small collection
    "faithful",  # given that it is the source, whether the query preserves its texture
]
MATCH_FEATURE_NAMES = (
    *("layout", "layout_margin", "upright", "upright_margin"),  # from retrieval
    *("generated", "strength", "coarse_blocks", "fine_blocks"),  # of the query and the alignment
    *("fine", "medium", "coarse", "edges", "tone", "colour"),  # correlations of aligned pixels
    *("patches", "subject"),  # cosine similarities of aligned tokens
    *("coverage", "share", "cropped", "surrounded"),  # the extent of the common region
)
MatchFeatures = Mapping[str, float]  # keyed by `MATCH_FEATURE_NAMES`

LARGE_COLLECTION_SIZE = 1000  # among fewer works, the negatives are too easy to measure a margin
WINDOW_DIMENSIONS = 96  # bounds the memory of an index of 80,000 works with nine windows each
QUERY_FIELDS: tuple[FeatureField, ...] = ("clip", "dino", *INTERMEDIATE_FIELDS)
_TOKEN_QUANTIZATION_SCALE = 300  # the components of a unit token stay well within 127 / 300


class Calibration(StoredRecord):
    """The decision thresholds of one match classifier, set on hard negatives."""

    # The logits at the target false positive rate, for human art and for generated images.
    thresholds: Annotated[tuple[float, float], Field(alias="bars")]
    # The scale of an exponential distribution fitted to the top decile of the negatives' logits.
    tail_scale: Annotated[float, Field(alias="tail", ge=0)]
    work_count: Annotated[int, Field(alias="works", ge=1)]  # the number of references searched


class Calibrations(StoredRecord):
    large_collection: Annotated[Calibration, Field(alias="among_many")]
    small_collection: Annotated[Calibration, Field(alias="alone")]


class QueryClassifierInfo(ModelInfo):
    query_thresholds: tuple[float, float]  # the logits at which `generated_score` is 0 and 1

    @field_validator("query_thresholds")
    @classmethod
    def _check_threshold_order(cls, thresholds: tuple[float, float]) -> tuple[float, float]:
        if thresholds[0] > thresholds[1]:
            raise ValueError(f"must be in increasing order, got {thresholds}")
        return thresholds


class CopyDetectorInfo(QueryClassifierInfo):
    # The inputs of each classifier, in the order of its weight rows.
    feature_names: Annotated[dict[ClassifierName, list[str]], Field(alias="signs")]
    calibration: Calibrations

    @field_validator("feature_names")
    @classmethod
    def _check_feature_names(cls, names: dict[str, list[str]]) -> dict[str, list[str]]:
        for classifier in get_args(ClassifierName):
            if not names.get(classifier) or not set(names[classifier]) <= set(MATCH_FEATURE_NAMES):
                raise ValueError(
                    f"{classifier} must list features among {', '.join(MATCH_FEATURE_NAMES)}, "
                    f"got {names.get(classifier)}"
                )
        return names


class BaseCopyDetector(LayoutEmbeddingHead):
    """The source model without match classifiers. Training searches with it to get their data."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self._query_classifier = convert_to_float32(checkpoint.auxiliary["query_classifier"])

    @cached_property
    def info(self) -> QueryClassifierInfo:
        return QueryClassifierInfo.model_validate(self.checkpoint.info)

    def classify_query(self, features: Features) -> tuple[float, bool]:
        """Return `generated_score` (0 to 1) and `is_wall_scene` for one row of `QUERY_FIELDS`.

        The weights are a frozen copy of an origin detector. The match classifiers were fitted on
        its outputs, so refitting or activating another origin detector must not change them.
        """
        weights = self._query_classifier
        (logit,) = compute_quadratic_score(project_intermediates(features, weights), weights)
        embeddings = concatenate_embeddings(features)
        (wall_logit,) = embeddings @ weights["wall_slope"] + weights["wall_bias"]
        generated_score = np.interp(logit, self.info.query_thresholds, [0, 1])
        return float(generated_score), bool(wall_logit > 0)

    def predict_confidence(self, features: MatchFeatures, work_count: int) -> float:
        """Return 0: without a classifier, no candidate is a match and none is uncertain."""
        return 0.0

    def list_stored_features(self) -> list[StoredFeature]:
        return [self.feature, self.windows_feature, self.tokens_feature]

    @property
    def windows_feature(self) -> StoredFeature:
        return StoredFeature(f"{self.feature_label}.windows", self.fields, self._embed_quadrants)

    @property
    def tokens_feature(self) -> StoredFeature:
        return StoredFeature(f"{self.feature_label}.tokens", self.fields, self._quantize_tokens)

    def _embed_quadrants(self, features: Features) -> np.ndarray:
        color_grids = compute_color_grids(features["pixels"])
        descriptors = self.embed_windows(self.embed_tokens(features), color_grids, QUADRANT_WINDOWS)
        return l2_normalize(descriptors[..., :WINDOW_DIMENSIONS])

    def _quantize_tokens(self, features: Features) -> np.ndarray:
        scaled = self.embed_tokens(features) * _TOKEN_QUANTIZATION_SCALE
        return np.clip(np.rint(scaled), -127, 127).astype(np.int8)


class CopyDetector(BaseCopyDetector):
    @cached_property
    def info(self) -> CopyDetectorInfo:
        info = CopyDetectorInfo.model_validate(self.checkpoint.info)
        for classifier, names in info.feature_names.items():
            if len(names) != (input_count := len(self.weights[f"{classifier}.in"])):
                raise ValueError(
                    f"signs.{classifier} must list {input_count} features, got {len(names)}"
                )
        return info

    def predict_confidence(self, features: MatchFeatures, work_count: int) -> float:
        """Return the probability that a candidate from `work_count` references is the source."""
        if work_count >= LARGE_COLLECTION_SIZE:
            logit = self._compute_logit("among_many", features)
            calibration = self.info.calibration.large_collection
        else:
            logit = self._compute_logit("alone", features)
            calibration = self.info.calibration.small_collection
        # Hard negatives score higher for human art than for generated images, so interpolate the
        # threshold by `generated_score` (0 to 1).
        threshold = np.interp(features["generated"], [0, 1], calibration.thresholds)
        # More references contain more hard negatives. Raising the threshold by `tail_scale` for
        # each factor of e in `work_count` keeps the false positive rate constant.
        offset = calibration.tail_scale * max(0.0, np.log(work_count / calibration.work_count))
        return float(1 / (1 + np.exp(-np.clip(logit - threshold - offset, -30, 30))))

    def is_repainted(self, features: MatchFeatures) -> bool:
        return self._compute_logit("faithful", features) < 0

    def _compute_logit(self, classifier: ClassifierName, features: MatchFeatures) -> float:
        names = self.info.feature_names[classifier]
        return compute_match_logit(self.weights, classifier, names, features)


def compute_match_logit(
    tensors: Tensors, classifier: ClassifierName, names: Sequence[str], features: MatchFeatures
) -> float:
    """Apply `classifier`, a sum of softplus units, to the `features` that `names` lists."""
    inputs = np.array([features[name] for name in names])
    weight, bias, shift = (tensors[f"{classifier}.{part}"] for part in ("in", "bias", "shift"))
    return float(np.logaddexp(0, inputs @ weight + bias).sum() + shift[0])


def load_active_copy_detector() -> CopyDetector:
    return load_head(get_active_model_directory("source"), {"source": CopyDetector})
