"""Prompt composition and image generation, shared by single variants and data sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from PIL import Image

from artsim.generation.loading import MODEL_LOCK, get_display_name
from artsim.generation.prompts import PromptSpec, format_template_prompt
from artsim.generation.settings import DEFAULT_DIFFUSION_MODEL, GenerationSettings
from artsim.generation.strategies import Level
from artsim.generation.styles import Style
from artsim.images.formats import ImageError
from artsim.images.padding import pad_image
from artsim.runtime.device import is_zerogpu
from artsim.runtime.progress import Progress, ignore_progress

MAX_ASPECT_RATIO = 16  # above this, the padded image's short side is only a few dozen pixels


@dataclass(frozen=True, kw_only=True)
class GenerationTask:
    image: Image.Image
    level: Level
    seed: int
    prompt: str  # restyle ignores it, but records it in the metadata
    style: Style | None = None


def format_engine_label(settings: GenerationSettings) -> str:
    """Return the generator's name for the UI, the tables and the XMP metadata."""
    if settings.chosen_engine == "restyle":
        return "artsim restyle (neural style transfer)"
    if settings.model == DEFAULT_DIFFUSION_MODEL:
        return "Stable Diffusion XL Refiner 1.0"
    return f"{get_display_name(settings.model)} (image-to-image diffusion)"


def validate_aspect_ratio(image: Image.Image) -> None:
    if max(image.size) > MAX_ASPECT_RATIO * min(image.size):
        raise ImageError(
            f"The aspect ratio must be at most {MAX_ASPECT_RATIO}:1, got {image.width} x "
            f"{image.height} pixels. Crop it first."
        )


def compose_prompts(prompt_specs: Sequence[PromptSpec], settings: GenerationSettings) -> list[str]:
    """Return complete prompts, which may still need `truncate_prompt`."""
    if not settings.prompt_model:
        return [format_template_prompt(prompt_spec) for prompt_spec in prompt_specs]
    from artsim.generation.language_models import generate_prompts

    return generate_prompts(prompt_specs, settings.prompt_model)


def load_engine(settings: GenerationSettings) -> None:
    """Load the model that `generate_images` needs, so that a load error precedes other work."""
    if settings.chosen_engine == "sdxl":
        from artsim.generation.diffusion import get_pipeline

        get_pipeline(settings.model)
    else:
        from artsim.generation.style_network import load_style_network

        load_style_network()


def generate_images(
    tasks: Sequence[GenerationTask],
    settings: GenerationSettings,
    progress: Progress = ignore_progress,
) -> list[Image.Image]:
    """Return one unpadded image per task. Consecutive tasks of the same level form a batch."""
    is_diffusion = settings.chosen_engine == "sdxl"
    generate_batch = _generate_with_diffusion if is_diffusion else _generate_with_style_transfer
    return [
        image
        for level, batch in groupby(tasks, lambda task: task.level)
        for image in generate_batch(list(batch), settings, settings.strength_at(level), progress)
    ]


def validate_generated_image(image: Image.Image, settings: GenerationSettings) -> None:
    if settings.chosen_engine == "sdxl" and not image.getbbox():
        raise ImageError(
            "The model returned a black image: its content filter blocked the result, or it "
            "overflows in half precision. Try another seed or model."
        )


def _generate_with_diffusion(
    tasks: list[GenerationTask], settings: GenerationSettings, strength: float, progress: Progress
) -> list[Image.Image]:
    from artsim.generation.diffusion import get_pipeline, run_diffusion

    padded_images = [pad_image(task.image, settings.side, settings.padding) for task in tasks]
    prompts, seeds = [task.prompt for task in tasks], [task.seed for task in tasks]
    inputs = [padded.image for padded in padded_images], prompts, seeds
    steps, guidance = settings.chosen_steps, settings.guidance
    with MODEL_LOCK:
        pipeline = get_pipeline(settings.model)
        if is_zerogpu():
            from artsim.generation.zerogpu import run_diffusion_on_zerogpu

            progress(0, 0, "Generating")
            outputs = run_diffusion_on_zerogpu(
                settings.model, *inputs, strength=strength, steps=steps, guidance=guidance
            )
        else:
            outputs = run_diffusion(
                pipeline,
                *inputs,
                strength=strength,
                steps=steps,
                guidance=guidance,
                progress=progress,
            )
    return [
        padded.remove_padding(output) for padded, output in zip(padded_images, outputs, strict=True)
    ]


def _generate_with_style_transfer(
    tasks: list[GenerationTask], settings: GenerationSettings, strength: float, progress: Progress
) -> list[Image.Image]:
    from artsim.generation.restyle import transfer_style

    images = []
    for task in tasks:
        assert task.style, "task.style is required for the engine restyle"
        with MODEL_LOCK:
            image = transfer_style(
                task.image,
                task.style.image,
                strength=strength,
                steps=settings.chosen_steps,
                seed=task.seed,
                progress=progress,
            )
        images.append(image)
    return images
