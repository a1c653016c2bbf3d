"""Warnings about large downloads and slow CPU runs, for display before a generation starts."""

from dataclasses import dataclass

from artsim.generation.hardware import has_gpu
from artsim.generation.settings import (
    DEFAULT_CAPTIONER,
    DEFAULT_DIFFUSION_MODEL,
    STYLE_NETWORK,
    GenerationSettings,
)
from artsim.runtime.device import get_device
from artsim.runtime.hub import is_on_disk

# Parameter count x bytes per parameter: the refiner is downloaded in float16, BLIP-2 in float32.
_DOWNLOAD_GIGABYTES = {
    DEFAULT_DIFFUSION_MODEL: 6.1,
    DEFAULT_CAPTIONER: 15,
    "meta-llama/Meta-Llama-3-8B-Instruct": 16,
}
_MAX_CPU_RESTYLE_COUNT = 10  # a run of more images on a CPU needs confirmation


@dataclass(frozen=True)
class CostEstimate:
    messages: tuple[str, ...]
    needs_confirmation: bool  # a large download or a slow run, which the user should confirm


def estimate_costs(settings: GenerationSettings, image_count: int = 1) -> CostEstimate:
    """Loads no model and sends no request."""
    is_diffusion, is_cpu = settings.chosen_engine == "sdxl", get_device().kind == "cpu"
    model_names = [
        settings.model if is_diffusion else None,
        settings.captioner if settings.describes else None,
        settings.prompt_model,
    ]
    downloads = [_format_download(name) for name in model_names if name and not is_on_disk(name)]
    messages = [f"The first use downloads {' and '.join(downloads)}."] if downloads else []
    if is_diffusion and not has_gpu():
        memory_gigabytes = 10 if get_device().precision == "bfloat16" else 16
        messages.append(
            f"There is no GPU, so SDXL is very slow here and needs about {memory_gigabytes} GB of "
            "memory. The engine restyle is much quicker."
        )
    if settings.describes and settings.captioner == DEFAULT_CAPTIONER and is_cpu:
        messages.append("Captions by BLIP-2 are very slow on a CPU.")
    if not is_diffusion and is_cpu and image_count > _MAX_CPU_RESTYLE_COUNT:
        messages.append(f"Repainting {image_count:,} pictures is slow on a CPU.")
    is_heavy = bool(messages)
    if not is_diffusion and not is_on_disk(STYLE_NETWORK):
        messages.append("The first use downloads a network of 100 MB.")
    return CostEstimate(tuple(messages), is_heavy)


def _format_download(model_name: str) -> str:
    if model_name in _DOWNLOAD_GIGABYTES:
        return f"{model_name} (about {_DOWNLOAD_GIGABYTES[model_name]:g} GB)"
    return f"{model_name} (often several GB)"
