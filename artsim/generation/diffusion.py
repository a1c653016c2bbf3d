"""Image-to-image generation through diffusers."""

import inspect
import logging
from collections.abc import Sequence
from pathlib import Path

import torch
from diffusers import AutoPipelineForImage2Image, DiffusionPipeline
from PIL import Image
from torch import Tensor

from artsim.generation.hardware import get_free_memory, select_offload_mode
from artsim.generation.loading import (
    get_or_load_model,
    translate_load_errors,
    translate_memory_errors,
)
from artsim.runtime.device import get_device, is_zerogpu
from artsim.runtime.hub import load_local_first
from artsim.runtime.progress import Progress, ignore_progress

# diffusers logs a warning with an empty module list whenever its own pipeline upcasts the VAE.
logging.getLogger("diffusers.models.modeling_utils").addFilter(
    lambda record: "kept in float32: []" not in record.getMessage()
)


def get_pipeline(model_name: str) -> DiffusionPipeline:
    return get_or_load_model("diffusion", model_name, _load_pipeline_on_device)


def run_diffusion(
    pipeline: DiffusionPipeline,
    images: Sequence[Image.Image],
    prompts: Sequence[str],
    seeds: Sequence[int],
    *,
    strength: float,
    steps: int,
    guidance: float,
    progress: Progress = ignore_progress,
) -> list[Image.Image]:
    """Denoise one batch. All `images` must have the same size."""

    def report_step(
        pipeline: DiffusionPipeline, step: int, timestep: Tensor, tensors: dict[str, Tensor]
    ) -> dict[str, Tensor]:
        progress(step + 1, getattr(pipeline, "num_timesteps", steps), "Generating")
        return tensors

    # Not every pipeline class accepts all of these.
    optional_arguments = {
        "strength": strength,
        "guidance_scale": guidance,
        "callback_on_step_end": report_step,
        "width": images[0].width,
        "height": images[0].height,
    }
    parameters = inspect.signature(pipeline.__call__).parameters
    progress(0, int(steps * strength), "Generating")
    try:
        with translate_memory_errors():
            return pipeline(
                prompt=list(prompts),
                image=list(images),
                num_inference_steps=steps,
                # One CPU generator per image, so that the noise depends only on the image's seed.
                generator=[torch.Generator().manual_seed(seed) for seed in seeds],
                **{key: value for key, value in optional_arguments.items() if key in parameters},
            ).images
    except BaseException:
        pipeline.maybe_free_model_hooks()  # otherwise an offloaded component stays on the GPU
        raise


def move_to_device(pipeline: DiffusionPipeline) -> DiffusionPipeline:
    """Move `pipeline` to the device, or enable CPU offloading if GPU memory is insufficient."""
    if get_device().kind != "cuda":
        return pipeline.to(get_device().kind, silence_dtype_warnings=True)
    component_sizes = [
        sum(parameter.nbytes for parameter in component.parameters())
        for component in pipeline.components.values()
        if isinstance(component, torch.nn.Module)
    ]
    offload_mode = select_offload_mode(component_sizes, get_free_memory())
    if offload_mode == "none":
        if hasattr(pipeline, "unet"):
            pipeline.unet.to(memory_format=torch.channels_last)  # the tensor cores' native layout
        return pipeline.to("cuda")
    if offload_mode == "model":
        pipeline.enable_model_cpu_offload(gpu_id=torch.cuda.current_device())
    else:
        pipeline.enable_sequential_cpu_offload(gpu_id=torch.cuda.current_device())
    return pipeline


def _load_pipeline_on_device(model_name: str) -> DiffusionPipeline:
    pipeline = _load_pipeline(model_name)
    pipeline.set_progress_bar_config(disable=True)
    if hasattr(getattr(pipeline, "vae", None), "enable_slicing"):
        pipeline.vae.enable_slicing()  # decoding a whole batch needs more memory than the UNet
    return move_to_device(pipeline)


def _load_pipeline(model_name: str) -> DiffusionPipeline:
    options = {
        "dtype": torch.float16 if is_zerogpu() else getattr(torch, get_device().precision),
        "use_safetensors": True,
        "add_watermarker": False,  # the default depends on whether an optional package is installed
    }
    from_pretrained, path = AutoPipelineForImage2Image.from_pretrained, Path(model_name)
    with translate_load_errors(model_name, "The engine restyle works without it."):
        if not path.is_dir() or any(path.glob("*/*.fp16*.safetensors")):
            try:  # the fp16 variant halves the download
                return load_local_first(from_pretrained, model_name, variant="fp16", **options)
            except ValueError:  # the model has no fp16 variant
                pass
        return load_local_first(from_pretrained, model_name, **options)
