"""The artist embedding, in which an artist's works and imitations of them are near each other."""

from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt

from artsim.encoders.checkpoint import StoredRecord
from artsim.encoders.head import Head, ModelInfo, l2_normalize
from artsim.encoders.intermediates import INTERMEDIATE_FIELDS, Weights, project_intermediates
from artsim.encoders.registry import FeatureField, Features

_CLOSE_QUANTILE = 0.97  # a close image scores above this quantile of other artists' works
MIN_REFERENCE_COUNT = 34  # with fewer reference works, that quantile is determined by the maximum


class RetrievalMetrics(StoredRecord):
    method: Annotated[str, Field(alias="Method")]
    artist_count: Annotated[int, Field(alias="Painters")]
    precision: Annotated[float, Field(alias="Same painter in the top 6")]


class StyleMetrics(StoredRecord):
    work_count: Annotated[int, Field(alias="Works in the collection")]
    artist_count: Annotated[int, Field(alias="Painters")]
    true_positive_rate: Annotated[float, Field(alias="The painter's other works found close")]
    false_positive_rate: Annotated[float, Field(alias="Other painters' works found close")]


class UnseenArtistMetrics(StoredRecord):
    """Cross-validation on held-out artists. In the rows, aliases are column headings."""

    retrieval: Annotated[tuple[RetrievalMetrics, ...], Field(alias="neighbours")] = ()
    style: Annotated[tuple[StyleMetrics, ...], Field(alias="manner")] = ()


class ArtistModelInfo(ModelInfo):
    """Every key is optional, since the second paper's models store none of them."""

    training_splits: Annotated[tuple[str, ...], Field(alias="splits")] = ()
    unseen_artist_metrics: Annotated[UnseenArtistMetrics, Field(alias="unseen_painters")] = (
        UnseenArtistMetrics()
    )
    # Rows per normalized artist name in the tensor "painters", in row order.
    reference_counts: Annotated[dict[str, NonNegativeInt], Field(alias="painters")] = Field(
        default_factory=dict
    )


class ArtistEmbeddingHead(Head):
    fields: tuple[FeatureField, ...] = INTERMEDIATE_FIELDS

    @cached_property
    def info(self) -> ArtistModelInfo:
        return ArtistModelInfo.model_validate(self.checkpoint.info)

    def embed(self, features: Features) -> np.ndarray:
        intermediates = project_intermediates(features, self.weights)
        return compute_artist_embeddings(intermediates, self.weights)


def compute_artist_embeddings(intermediates: np.ndarray, weights: Weights) -> np.ndarray:
    """Concatenate a style vector, valid for any artist, and the training artists' probabilities."""
    centered = intermediates - weights["mean"]
    logits = centered @ weights["classes"] + weights["priors"]
    probabilities = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
    styles = l2_normalize(centered @ weights["projection"])
    return l2_normalize(np.concatenate([styles, weights["chance_weight"] * probabilities], 1))


def extract_style_vectors(embeddings: np.ndarray, weights: Weights) -> np.ndarray:
    """Drop the class probabilities, which are similar for all artists absent from training."""
    return l2_normalize(embeddings[..., : weights["projection"].shape[1]])


class StyleScorer:
    """Ranks a style vector among `reference_styles` by its mean cosine with `artist_styles`.

    Images from one digitization pipeline are similar regardless of artist. Two corrections apply.
    The mean of `background_styles`, the other artists' works in the same collection, is subtracted
    from the artist's centroid. And the threshold is at least the midpoint between the median
    reference score and the mean leave-one-out score of the artist's works.
    """

    def __init__(
        self, artist_styles: np.ndarray, reference_styles: np.ndarray, background_styles: np.ndarray
    ) -> None:
        self.work_count = work_count = len(artist_styles)
        centroid = artist_styles.mean(0)
        # The pseudocount of 5 shrinks the mean of a small sample toward 0.
        background = background_styles.sum(0) / (len(background_styles) + 5)
        self._direction = centroid - background
        self._reference_scores = np.sort(reference_styles @ self._direction)
        mean_cosine = (work_count * centroid @ centroid - 1) / (work_count - 1)
        artist_score = mean_cosine - centroid @ background
        self._threshold = max(
            np.quantile(self._reference_scores, _CLOSE_QUANTILE),
            (np.median(self._reference_scores) + artist_score) / 2,
        )

    def is_close(self, styles: np.ndarray) -> np.ndarray:
        return np.asarray(styles @ self._direction > self._threshold)

    def compute_quantile_rank(self, styles: np.ndarray) -> np.ndarray:
        """Return the fraction of the reference works that score below each of `styles`."""
        ranks = np.searchsorted(self._reference_scores, styles @ self._direction)
        return np.asarray(ranks / len(self._reference_scores))
