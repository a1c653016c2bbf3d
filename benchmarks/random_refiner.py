"""The SDXL refiner's architecture with random weights: at full size, or tiny for tests."""

from dataclasses import dataclass

import torch
from diffusers import (
    AutoencoderKL,
    EulerDiscreteScheduler,
    StableDiffusionXLImg2ImgPipeline,
    UNet2DConditionModel,
)
from open_clip.tokenizer import SimpleTokenizer
from transformers import CLIPTextConfig, CLIPTextModelWithProjection, CLIPTokenizer


@dataclass(frozen=True, kw_only=True)
class RefinerConfig:
    unet_channels: tuple[int, ...]
    vae_channels: tuple[int, ...]
    time_embedding_size: int
    text_hidden_size: int
    unet_options: dict[str, object]
    vae_options: dict[str, object]
    text_options: dict[str, object]


FULL_CONFIG = RefinerConfig(
    unet_channels=(384, 768, 1536, 1536),
    vae_channels=(128, 256, 512, 512),
    time_embedding_size=256,
    text_hidden_size=1280,
    unet_options={"attention_head_dim": (6, 12, 24, 24), "transformer_layers_per_block": 4},
    vae_options={"layers_per_block": 2},
    text_options={"num_hidden_layers": 32, "num_attention_heads": 20},
)
TINY_CONFIG = RefinerConfig(
    unet_channels=(8,) * 4,
    # Two extra downsampling blocks, since attention would take seconds at 768 pixels otherwise.
    vae_channels=(2, 2, 4, 4, 8, 8),
    time_embedding_size=8,
    text_hidden_size=16,
    unet_options={"layers_per_block": 1, "norm_num_groups": 2, "attention_head_dim": 1},
    vae_options={"layers_per_block": 1, "norm_num_groups": 2, "mid_block_add_attention": False},
    text_options={"num_hidden_layers": 2, "num_attention_heads": 2},
)


def build_clip_tokenizer() -> CLIPTokenizer:
    """Build SDXL's tokenizer from the vocabulary that open_clip bundles."""
    source = SimpleTokenizer()
    special_tokens = {"<start_of_text>": "<|startoftext|>", "<end_of_text>": "<|endoftext|>"}
    vocabulary = {special_tokens.get(token, token): id for token, id in source.encoder.items()}
    return CLIPTokenizer(vocab=vocabulary, merges=list(source.bpe_ranks), model_max_length=77)


def build_random_refiner(config: RefinerConfig) -> StableDiffusionXLImg2ImgPipeline:
    torch.manual_seed(0)
    hidden_size, vae_depth = config.text_hidden_size, len(config.vae_channels)
    unet = UNet2DConditionModel(
        sample_size=128,
        down_block_types=("DownBlock2D", *["CrossAttnDownBlock2D"] * 2, "DownBlock2D"),
        up_block_types=("UpBlock2D", *["CrossAttnUpBlock2D"] * 2, "UpBlock2D"),
        use_linear_projection=True,
        cross_attention_dim=hidden_size,
        addition_embed_type="text_time",
        projection_class_embeddings_input_dim=5 * config.time_embedding_size + hidden_size,
        block_out_channels=config.unet_channels,
        addition_time_embed_dim=config.time_embedding_size,
        **config.unet_options,
    )
    vae = AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * vae_depth,
        up_block_types=("UpDecoderBlock2D",) * vae_depth,
        sample_size=1024,
        scaling_factor=0.13025,
        block_out_channels=config.vae_channels,
        **config.vae_options,
    )
    text_config = CLIPTextConfig(
        hidden_size=hidden_size,
        intermediate_size=4 * hidden_size,
        projection_dim=hidden_size,
        hidden_act="gelu",
        **config.text_options,
    )
    scheduler = EulerDiscreteScheduler(
        beta_start=0.00085,
        beta_end=0.012,
        beta_schedule="scaled_linear",
        timestep_spacing="leading",
        steps_offset=1,
    )
    return StableDiffusionXLImg2ImgPipeline(
        vae=vae,
        text_encoder=None,
        text_encoder_2=CLIPTextModelWithProjection(text_config),
        tokenizer=None,
        tokenizer_2=build_clip_tokenizer(),
        unet=unet,
        scheduler=scheduler,
        requires_aesthetics_score=True,
        force_zeros_for_empty_prompt=False,
        add_watermarker=False,
    )
