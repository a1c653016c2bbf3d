"""The first paper's network and loss."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from artsim.baselines.siamese.settings import SiameseSettings
from artsim.datasets.records import Item
from artsim.datasets.triplets import Triplets
from artsim.encoders.precision import get_torch_device
from artsim.training.context import TrainingContext
from artsim.training.loop import Schedule, fit_model, split_shuffled_batches

# Returns the items' CLIP image embeddings, then their caption embeddings if captions are fused.
InputLoader = Callable[[Sequence[Item]], list[np.ndarray]]
_CLIP_WIDTH = 512


class SiameseNetwork(nn.Module):
    def __init__(self, settings: SiameseSettings, has_caption_fusion: bool) -> None:
        super().__init__()
        self.settings = settings
        self.norm = nn.LayerNorm(_CLIP_WIDTH)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                _CLIP_WIDTH, settings.heads, settings.feed_forward, settings.dropout, "gelu"
            )
            for _ in range(settings.layers)
        )
        self.projection = self._build_mlp(_CLIP_WIDTH)
        self.fusion = self._build_mlp(2 * _CLIP_WIDTH) if has_caption_fusion else None

    def forward(self, embeddings: Tensor) -> Tensor:
        """Images and captions pass through the same layers, each as a sequence of one token."""
        x = self.norm(embeddings.float()).reshape(1, -1, _CLIP_WIDTH)
        for layer in self.layers:
            x = layer(x)
        return functional.normalize(self.projection(x).float(), dim=-1).view_as(embeddings)

    def fuse_embeddings(self, images: Tensor, captions: Tensor) -> Tensor:
        assert self.fusion is not None
        return functional.normalize(self.fusion(torch.cat([images, captions], -1)).float(), dim=-1)

    def compute_losses(self, images: Tensor, captions: Tensor | None = None) -> dict[str, Tensor]:
        """Both inputs have the shape (triplets, 3, 512): anchor, positive and negative."""
        embeddings = self(images)
        auxiliary_loss: Tensor | float = 0.0
        if captions is not None:
            texts = self(captions)
            embeddings = self.fuse_embeddings(embeddings, texts)
            cross_modal_loss = (
                self._compute_info_nce(embeddings, texts)
                + self._compute_info_nce(texts, embeddings)
            ) / 2
            auxiliary_loss = self.settings.text_weight * self._compute_info_nce(texts, texts)
            auxiliary_loss = auxiliary_loss + self.settings.cross_weight * cross_modal_loss
        accuracy = (_compute_margins(embeddings, embeddings) > 0).float().mean()
        return {
            "loss": self._compute_info_nce(embeddings, embeddings) + auxiliary_loss,
            "accuracy": accuracy,
        }

    def export_weights(self) -> dict[str, np.ndarray]:
        """Return the weights that `SiameseHead` reads, without the query and key projections."""
        weights = {}
        for name, tensor in self.state_dict().items():
            exported = tensor[2 * _CLIP_WIDTH :] if "in_proj" in name else tensor
            weights[name.replace("self_attn.in_proj_", "value.")] = exported.cpu().numpy()
        return weights

    def _compute_info_nce(self, anchors: Tensor, others: Tensor) -> Tensor:
        """With one negative, the paper's equation 1 is a softplus of (s-) - (s+)."""
        return functional.softplus(
            -_compute_margins(anchors, others) / self.settings.temperature
        ).mean()

    def _build_mlp(self, input_dimension: int) -> nn.Sequential:
        dropout = nn.Dropout(self.settings.dropout)
        return nn.Sequential(
            nn.Linear(input_dimension, _CLIP_WIDTH),
            nn.GELU(),
            dropout,
            nn.Linear(_CLIP_WIDTH, _CLIP_WIDTH),
        )


def _compute_margins(anchors: Tensor, others: Tensor) -> Tensor:
    return (anchors[:, 0] * (others[:, 1] - others[:, 2])).sum(-1)


def fit_network(
    context: TrainingContext,
    train: Triplets,
    val: Triplets,
    load_inputs: InputLoader,
    settings: SiameseSettings,
    stage: str,
) -> dict[str, np.ndarray]:
    def load_tensors(triplets: Triplets) -> list[Tensor]:
        return [
            torch.from_numpy(array).to(get_torch_device()) for array in load_inputs(triplets.items)
        ]

    train_inputs, val_inputs = load_tensors(train), load_tensors(val)
    val_rows = val.sample_rows(np.random.default_rng(context.seed))
    torch.manual_seed(context.seed)
    network = SiameseNetwork(settings, has_caption_fusion=len(train_inputs) > 1).to(
        get_torch_device()
    )
    schedule = Schedule(
        epochs=settings.epochs,
        learning_rate=settings.learning_rate,
        weight_decay=settings.weight_decay,
        early_stopping_epochs=settings.patience,
        lr_plateau_epochs=settings.halve_after,
    )

    def compute_validation_metrics() -> dict[str, float]:
        losses = network.compute_losses(*(tensor[val_rows] for tensor in val_inputs))
        return {name: float(value) for name, value in losses.items()}

    fit_model(
        context,
        network,
        schedule,
        lambda _, random: split_shuffled_batches(
            train.sample_rows(random), settings.batch_size, random
        ),
        lambda rows: network.compute_losses(*(tensor[rows] for tensor in train_inputs)),
        compute_validation_metrics,
        stage,
    )
    return network.export_weights()
