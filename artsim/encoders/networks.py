"""The encoders as torch modules from uint8 pixels to the fields in `EncoderSpec.fields`."""

import open_clip
import torch
from torch import Tensor, nn
from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from artsim.encoders.pretrained import load_clip, load_dino, load_siglip
from artsim.encoders.registry import IMAGE_SIZE, SUMMARY_LAYERS, TOKEN_LAYERS, EncoderName


class Normalize(nn.Module):
    """(n, height, width, 3) uint8 to an encoder's input. The defaults are DINOv2's."""

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        mean: tuple[float, ...] = tuple(IMAGENET_DEFAULT_MEAN),
        std: tuple[float, ...] = tuple(IMAGENET_DEFAULT_STD),
    ) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean) * 255)
        self.register_buffer("std", torch.tensor(std) * 255)

    def forward(self, pixels: Tensor) -> Tensor:
        return ((pixels.float() - self.mean) / self.std).permute(0, 3, 1, 2)


def _summarize_tokens(hidden: Tensor) -> Tensor:
    patches = hidden[:, 1:].float()
    mean = patches.mean(1, keepdim=True)
    centered = patches - mean
    patch_std = (centered * centered).mean(1, keepdim=True).sqrt()
    return torch.cat([hidden[:, :1].float(), mean, patch_std], 1)


class ClipEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.normalize = Normalize(open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD)
        self.visual = load_clip().visual

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        layers = self.visual.forward_intermediates(
            self.normalize(pixels),
            indices=[layer - 1 for layer in SUMMARY_LAYERS],
            output_fmt="NLC",
            output_extra_tokens=True,
        )
        pairs = zip(
            layers["image_intermediates_prefix"], layers["image_intermediates"], strict=True
        )
        summaries = [_summarize_tokens(torch.cat(pair, 1)) for pair in pairs]
        return layers["image_features"].float(), torch.stack(summaries, 1)


class DinoEncoder(nn.Module):
    positions: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.normalize = Normalize()
        model = load_dino()
        self.patches, self.blocks = model.embeddings.patch_embeddings, model.encoder.layer
        self.norm = model.layernorm
        # transformers' forward interpolates the position embeddings again for every batch.
        self.register_buffer(
            "positions", model.embeddings(torch.zeros(1, 3, IMAGE_SIZE, IMAGE_SIZE))
        )
        self.positions[:, 1:] -= self.patches.projection.bias

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        patches = self.patches(self.normalize(pixels))
        hidden = nn.functional.pad(patches, (0, 0, 1, 0)) + self.positions
        summaries, tokens = [], []
        for layer_number, block in enumerate(self.blocks, 1):
            hidden = block(hidden)
            if layer_number in SUMMARY_LAYERS:
                summaries.append(_summarize_tokens(hidden))
            if layer_number in TOKEN_LAYERS:
                tokens.append(nn.functional.layer_norm(hidden[:, 1:], hidden.shape[-1:]))
        vector = self.norm(hidden[:, 0])
        return vector.float(), torch.stack(summaries, 1), torch.cat(tokens, 2).float()


class SiglipEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.normalize = Normalize((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))
        model = load_siglip()
        self.embeddings, self.blocks = model.embeddings, model.encoder.layers
        self.norm, self.pool = model.post_layernorm, model.head

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        hidden = self.embeddings(self.normalize(pixels))
        summaries, tokens = [], []
        for layer_number, block in enumerate(self.blocks, 1):
            hidden = block(hidden, None)
            if layer_number in SUMMARY_LAYERS:
                # A few patches have norms that would dominate the statistics of the raw states.
                patches = nn.functional.layer_norm(hidden.float(), hidden.shape[-1:])
                with_maximum = torch.cat([patches.amax(1, keepdim=True), patches], 1)
                summaries.append(_summarize_tokens(with_maximum))
                tokens.append(patches)
        vector = self.pool(self.norm(hidden))
        return vector.float(), torch.stack(summaries, 1), torch.stack(tokens, 1)


class ClipTextEncoder(nn.Module):
    """CLIP's text encoder, for sequences of any length. open_clip pads every text to 77 tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.clip = load_clip()
        del self.clip.visual

    def forward(self, tokens: Tensor) -> Tensor:
        clip, length = self.clip, tokens.shape[1]
        hidden = clip.token_embedding(tokens) + clip.positional_embedding[:length]
        hidden = clip.ln_final(clip.transformer(hidden, attn_mask=clip.attn_mask[:length, :length]))
        end_states = hidden[
            torch.arange(tokens.shape[0]), tokens.argmax(1)
        ]  # end-of-text has the highest id
        return nn.functional.normalize(end_states @ clip.text_projection)


_NETWORKS: dict[EncoderName, type[nn.Module]] = {
    "clip": ClipEncoder,
    "dino": DinoEncoder,
    "siglip": SiglipEncoder,
}


def build_network(encoder: EncoderName) -> nn.Module:
    return _NETWORKS[encoder]().eval()
