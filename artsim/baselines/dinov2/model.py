"""The second paper's embedding: DINOv2's class token, with or without fine-tuned top blocks."""

import hashlib
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from artsim.encoders.cache import Sample, get_cached_arrays
from artsim.encoders.checkpoint import Checkpoint
from artsim.encoders.head import Head, l2_normalize
from artsim.encoders.registry import FeatureField, Features, get_feature_prefix
from artsim.runtime.progress import Progress
from artsim.style_retrieval.recognition import SVM_CLASSIFIER_NAME, ProtocolModelInfo

if TYPE_CHECKING:
    from artsim.baselines.dinov2.network import TopBlocks

BackboneId = Literal["facebook/dinov2-base", "facebook/dinov2-small", "facebook/dinov2-large"]
_INFERENCE_LOCK = threading.Lock()  # torch already uses every core for one batch


def encode_backbone_config(encoder: str, top_block_count: int) -> dict[str, np.ndarray]:
    """Encode the configuration as tensors, so that the checkpoint's digest covers it."""
    return {
        "encoder": np.frombuffer(encoder.encode(), np.uint8),
        "blocks": np.array([top_block_count]),
    }


class Dinov2EmbeddingHead(Head):
    fields: tuple[FeatureField, ...] = ("pixels",)

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self.encoder = self.weights["encoder"].tobytes().decode()
        self.top_block_count = int(self.weights["blocks"][0])
        self.tuned_weights = {
            n[4:]: w for n, w in sorted(self.weights.items()) if n.startswith("top.")
        }

    @cached_property
    def info(self) -> ProtocolModelInfo:
        return ProtocolModelInfo.model_validate(self.checkpoint.info)

    def embed(self, features: Features) -> np.ndarray:
        from artsim.baselines.dinov2.network import compute_hidden_states

        with _INFERENCE_LOCK:
            return self._top_blocks.embed_hidden_states(
                compute_hidden_states(self.encoder, self.top_block_count, features["pixels"])
            )

    def embed_samples(self, samples: Sequence[Sample], progress: Progress) -> np.ndarray:
        """Like `embed`, but cache the hidden states and the embeddings."""

        def embed_batch(indices: list[int]) -> np.ndarray:
            from artsim.baselines.dinov2.network import get_cached_hidden_states

            batch = [samples[i] for i in indices]
            with _INFERENCE_LOCK:
                return self._top_blocks.embed_hidden_states(
                    get_cached_hidden_states(self.encoder, self.top_block_count, batch)
                )

        tuned_bytes = b"".join(weight.tobytes() for weight in self.tuned_weights.values())
        weights_digest = hashlib.sha256(tuned_bytes).hexdigest()
        namespace = f"{get_feature_prefix(self.fields)} {self.encoder} {weights_digest}"
        keys = [sample.compute_key() for sample in samples]
        return l2_normalize(
            get_cached_arrays(namespace, keys, embed_batch, progress, "Running DINOv2")
        )

    @cached_property
    def _top_blocks(self) -> "TopBlocks":
        import torch

        from artsim.baselines.dinov2.network import TopBlocks

        top_blocks = TopBlocks(self.encoder, self.top_block_count)
        if self.tuned_weights:
            top_blocks.load_state_dict(
                {name: torch.from_numpy(w) for name, w in self.tuned_weights.items()}
            )
        return top_blocks.eval()


class Dinov2SvmHead(Dinov2EmbeddingHead):
    classifier_name = SVM_CLASSIFIER_NAME

    def predict_plagiarism(self, features: Features, embeddings: np.ndarray) -> np.ndarray:
        """A positive score means plagiarized."""
        return np.asarray(embeddings @ self.weights["svm.weight"] + self.weights["svm.bias"])
