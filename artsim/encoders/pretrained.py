"""Load CLIP through open_clip and DINOv2 and SigLIP 2 through transformers."""

import open_clip
import transformers

from artsim.encoders.registry import CLIP_ARCHITECTURE, CLIP_WEIGHTS, DINO_MODEL_ID, SIGLIP_MODEL_ID
from artsim.runtime.hub import download_hub_file, load_local_first, translate_download_errors


def load_clip() -> "open_clip.CLIP":
    """Load both the image and the text encoder, in float32."""
    repository = open_clip.get_pretrained_cfg(CLIP_ARCHITECTURE, CLIP_WEIGHTS)["hf_hub"].strip("/")
    with translate_download_errors(repository):
        weights = download_hub_file(repository, "open_clip_model.safetensors")
    return open_clip.create_model(CLIP_ARCHITECTURE, weights).eval().requires_grad_(False)


def load_dino(name: str = DINO_MODEL_ID) -> "transformers.Dinov2Model":
    """Load a DINOv2 of any size, in float32."""
    with translate_download_errors(name):
        model = load_local_first(transformers.Dinov2Model.from_pretrained, name)
    return model.eval().requires_grad_(False)


class _SiglipImageEncoder(transformers.SiglipVisionModel):
    """Loads from the full model's file without a warning for each of its other tensors."""

    _keys_to_ignore_on_load_unexpected = ("text_model", "logit_")


def load_siglip() -> "transformers.SiglipVisionModel":
    """Load the image encoder alone, in float32."""
    with translate_download_errors(SIGLIP_MODEL_ID):
        model = load_local_first(_SiglipImageEncoder.from_pretrained, SIGLIP_MODEL_ID)
    return model.eval().requires_grad_(False)
