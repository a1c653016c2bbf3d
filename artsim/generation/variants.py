"""Generate and save the variants of one image, including its caption and prompts."""

from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image

from artsim.collection.artists import DEFAULT_ARTIST
from artsim.collection.starter import open_collection
from artsim.generation import engines
from artsim.generation.engines import GenerationTask
from artsim.generation.filenames import find_unused_path, slugify_text
from artsim.generation.loading import ModelError
from artsim.generation.prompts import MAX_TOKEN_COUNT, PromptSpec, truncate_prompt
from artsim.generation.settings import MAX_SEED, GenerationSettings
from artsim.generation.strategies import list_strategies
from artsim.generation.styles import load_style, sample_style
from artsim.generation.xmp_metadata import save_generated_image
from artsim.images.formats import ImageError, prefix_image_errors
from artsim.images.loader import load_picture
from artsim.runtime.files import PathLike
from artsim.runtime.progress import Progress, ignore_progress


@dataclass(frozen=True, kw_only=True)
class Variant:
    file: str
    original: str
    engine: str  # "sdxl", "restyle", or "edit" for a plain edit
    label: str  # the generator's display name
    prompt: str  # after truncation; for restyle and edits, a description of the operation
    level: str = ""
    strategy: str = ""
    seed: int | None = None
    original_caption: str = ""
    caption: str = ""  # of the variant
    similarity: float = 0  # to the original, by the active pair model
    meaning: str = ""  # the interpretation of `similarity`
    notes: tuple[str, ...] = ()


def write_variants(
    image: Image.Image,
    original_path: Path,
    output_directory: Path,
    settings: GenerationSettings,
    variant_count: int,
    collection_name: str | None,
    progress: Progress,
) -> list[Variant]:
    """Each variant is saved as soon as it is generated, so cancellation keeps completed ones."""
    engines.validate_aspect_ratio(image)
    level = settings.levels()[0]
    seeds = [(settings.seed + index) & MAX_SEED for index in range(variant_count)]
    tasks = [GenerationTask(image=image, level=level, seed=seed, prompt="") for seed in seeds]
    if settings.chosen_engine == "restyle":
        tasks = _assign_styles(tasks, settings, collection_name, progress)
    progress(0, 0, "Loading the model")
    engines.load_engine(settings)
    original_caption, strategies, notes = settings.caption, [""] * variant_count, []
    if settings.chosen_engine == "sdxl":
        prompts = [settings.prompt] * variant_count
        if not settings.prompt:
            if settings.describes and not original_caption:
                (original_caption,) = caption_images([image], settings, progress)
            progress(0, 0, "Writing the prompt")
            prompt_specs = [build_prompt_spec(original_caption, settings, seed) for seed in seeds]
            prompts = engines.compose_prompts(prompt_specs, settings)
            strategies = [prompt_spec.strategy for prompt_spec in prompt_specs]
        elif truncate_prompt(settings.prompt) != " ".join(settings.prompt.split()):
            notes.append(
                f"The prompt was cut to the {MAX_TOKEN_COUNT} tokens that the model reads."
            )
        tasks = [
            replace(task, prompt=truncate_prompt(prompt))
            for task, prompt in zip(tasks, prompts, strict=True)
        ]
    stem = f"{slugify_text(original_path.stem) or 'picture'}_{level}_{settings.chosen_engine}"
    variants, outputs = [], []
    for index, (task, strategy) in enumerate(zip(tasks, strategies, strict=True)):
        task_progress = _scale_progress(progress, index, variant_count)
        (output,) = engines.generate_images([task], settings, task_progress)
        engines.validate_generated_image(output, settings)
        path = find_unused_path(output_directory / f"{stem}_{task.seed}.jpg")
        save_generated_image(output, path, task, settings)
        outputs.append(output)
        variants.append(
            Variant(
                file=str(path),
                original=str(original_path),
                engine=settings.chosen_engine,
                label=engines.format_engine_label(settings),
                prompt=task.prompt,
                level=level,
                strategy=strategy,
                seed=task.seed,
                original_caption=original_caption,
            )
        )
    captions = [""] * variant_count
    if settings.describes:
        try:
            captions = caption_images(outputs, settings, progress)
        except ModelError as error:  # not fatal, since the images are already saved
            notes.append(f"The result has no caption. {error}")
    return [
        replace(variant, caption=caption, notes=tuple(notes))
        for variant, caption in zip(variants, captions, strict=True)
    ]


def caption_images(
    images: list[Image.Image], settings: GenerationSettings, progress: Progress
) -> list[str]:
    captions = []
    for index, image in enumerate(images):
        progress(index, len(images), "Writing a caption")
        from artsim.generation.language_models import generate_captions

        captions += generate_captions([image], settings.captioner)
    return captions


def build_prompt_spec(caption: str, settings: GenerationSettings, seed: int) -> PromptSpec:
    """Unless `settings.strategy` is set, consecutive seeds cycle through the level's strategies."""
    strategies = list_strategies(settings.levels()[0])
    return PromptSpec(caption, settings.strategy or strategies[seed % len(strategies)], seed)


def _assign_styles(
    tasks: list[GenerationTask],
    settings: GenerationSettings,
    collection_name: str | None,
    progress: Progress,
) -> list[GenerationTask]:
    collection = open_collection(collection_name, progress)
    if settings.style is not None:
        styles = [load_style(collection, settings.style)] * len(tasks)
    else:
        try:  # prefer DEFAULT_ARTIST, since visible brushwork transfers best
            work_ids = collection.list_ids(DEFAULT_ARTIST)
            styles = [sample_style(collection, work_ids, task.image, task.seed) for task in tasks]
        except ImageError:
            work_ids = collection.list_ids()
            styles = [sample_style(collection, work_ids, task.image, task.seed) for task in tasks]
    return [
        replace(task, style=style, prompt=style.prompt)
        for task, style in zip(tasks, styles, strict=True)
    ]


def _scale_progress(progress: Progress, task_index: int, task_count: int) -> Progress:
    """Return a callback that maps one task's progress to the progress of all tasks."""

    def report_progress(done: int, total: int, message: str) -> None:
        suffix = f" {task_index + 1} of {task_count}" if task_count > 1 else ""
        progress(task_index * total + done, task_count * total, message + suffix)

    return report_progress


def caption_picture(
    picture: PathLike,
    settings: GenerationSettings | None = None,
    progress: Progress = ignore_progress,
) -> str:
    """Return the caption from `settings.captioner`, which defaults to BLIP-2."""
    return caption_images(
        [load_original_image(picture)], settings or GenerationSettings(), progress
    )[0]


def write_prompt(settings: GenerationSettings) -> str:
    """Return the prompt that `generate` would compose from `settings.caption`."""
    prompt_spec = build_prompt_spec(settings.caption, settings, settings.seed)
    return truncate_prompt(engines.compose_prompts([prompt_spec], settings)[0])


def load_original_image(path: PathLike) -> Image.Image:
    with prefix_image_errors(Path(path).name):
        return load_picture(path).image
