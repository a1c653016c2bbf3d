"""The artist embedding plus a plagiarism classifier on the encoders' intermediates."""

from functools import cached_property

import numpy as np

from artsim.encoders.intermediates import compute_quadratic_score, project_intermediates
from artsim.encoders.registry import Features
from artsim.style_retrieval.model import ArtistEmbeddingHead
from artsim.style_retrieval.recognition import ProtocolModelInfo


class ProtocolHead(ArtistEmbeddingHead):
    classifier_name = "Its own classifier"

    @cached_property
    def info(self) -> ProtocolModelInfo:
        return ProtocolModelInfo.model_validate(self.checkpoint.info)

    def predict_plagiarism(self, features: Features, embeddings: np.ndarray) -> np.ndarray:
        """Ignore `embeddings`: they are trained to map imitations close to the artist's works."""
        return compute_quadratic_score(project_intermediates(features, self.weights), self.weights)
