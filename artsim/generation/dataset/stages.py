"""The three stages of a data set. Each loads one large model, so any of them fits on one GPU."""

import hashlib
import random
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from PIL import Image

from artsim.collection.originals import find_original_file
from artsim.collection.records import Work
from artsim.collection.store import Collection
from artsim.generation import engines
from artsim.generation.dataset.layout import get_file_stem, get_generated_path, get_resized_path
from artsim.generation.dataset.manifest import Manifest
from artsim.generation.engines import GenerationTask
from artsim.generation.prompts import PromptSpec, truncate_prompt
from artsim.generation.settings import IMAGE_SIZES, GenerationSettings
from artsim.generation.strategies import STRATEGIES, list_strategies
from artsim.generation.styles import Style, compute_perceptual_hash, load_style, sample_style
from artsim.generation.xmp_metadata import save_generated_image, save_jpeg
from artsim.images.formats import ImageError
from artsim.images.loader import load_picture
from artsim.images.padding import pad_image
from artsim.runtime.files import Document
from artsim.runtime.progress import Progress

_TEST_FRACTION = 0.2


class Stage(ABC):
    name: str  # of its section in the manifest; existing data sets depend on the value
    progress_message: str

    def __init__(self, collection: Collection, manifest: Manifest, settings: GenerationSettings):
        self.collection, self.manifest, self.settings = collection, manifest, settings

    @abstractmethod
    def load_model(self) -> None:
        """Load the model that `process_batch` uses, if there is one."""

    @abstractmethod
    def process_batch(self, works: list[Work], progress: Progress) -> None:
        """Write each work's files and then its manifest entry, or mark the work as skipped."""

    def derive_seed(self, key: str) -> int:
        """Return a 32-bit integer that depends only on `settings.seed` and `key`."""
        return int.from_bytes(hashlib.sha256(f"{self.settings.seed}:{key}".encode()).digest()[:4])

    def select_strategy(self, work: Work) -> str:
        return self.settings.strategy or self._strategy_cycle[work.id % len(self._strategy_cycle)]

    @cached_property
    def _strategy_cycle(self) -> list[str]:
        """A round-robin order, which balances levels and strategies even in a small collection."""
        rng, strategies_by_level = random.Random(self.settings.seed), []
        for level in self.settings.levels():
            names = list_strategies(level)
            strategies_by_level.append((rng.sample(names, len(names)) * 2)[:10])
        return [name for names in zip(*strategies_by_level, strict=True) for name in names]


class CaptionStage(Stage):
    """Save each work's resized images, assign its split, and caption it."""

    name, progress_message = "described", "Resizing and describing"

    def load_model(self) -> None:
        if self.settings.describes:
            from artsim.generation.language_models import get_captioner

            get_captioner(self.settings.captioner)

    def _load_original(self, work: Work) -> Image.Image | None:
        """Return None if the file that `work` was added from is missing or has changed."""
        if not (path := find_original_file(self.collection, work)):
            return None
        loaded = load_picture(path)
        return loaded.image if loaded.sha256 == work.sha256 else None

    def process_batch(self, works: list[Work], progress: Progress) -> None:
        entries, images = {}, []
        for work in works:
            try:
                original = self._load_original(work)
                image = original or self.collection.load_preview_image(work.id)
                engines.validate_aspect_ratio(image)
            except ImageError as error:
                self.manifest.mark_skipped(work, error)
                continue
            stem, phash = get_file_stem(work), compute_perceptual_hash(image)
            # Split by perceptual hash, so that duplicates of an image are in the same split.
            split = "test" if self.derive_seed(phash) < _TEST_FRACTION * 2**32 else "train"
            entry = {"stem": stem, "phash": phash, "subset": split}
            for image_size in IMAGE_SIZES:
                padded = pad_image(image, image_size, self.settings.padding)
                path = self.manifest.output_directory / get_resized_path(stem, image_size)
                save_jpeg(padded.image, path)
                if image_size == self.settings.side:
                    entries[work] = entry | {"box": padded.box, "from_preview": not original}
            images.append(image)
        captions = [""] * len(images)
        if images and self.settings.describes:
            from artsim.generation.language_models import generate_captions

            captions = generate_captions(images, self.settings.captioner)
        for work, caption in zip(entries, captions, strict=True):
            self.manifest.write_entry(self.name, work, entries[work] | {"description": caption})


class PromptStage(Stage):
    name, progress_message = "prompted", "Writing prompts"

    def load_model(self) -> None:
        if self.settings.prompt_model and not self.settings.prompt:
            from artsim.generation.language_models import get_chat_model

            get_chat_model(self.settings.prompt_model)

    def process_batch(self, works: list[Work], progress: Progress) -> None:
        prompt_specs = [self._build_prompt_spec(work) for work in works]
        if self.settings.prompt:
            prompts = [self.settings.prompt] * len(works)
        else:
            prompts = engines.compose_prompts(prompt_specs, self.settings)
        for work, prompt_spec, prompt in zip(works, prompt_specs, prompts, strict=True):
            entry = {
                "prompt_complete": prompt,
                "prompt_compressed": truncate_prompt(prompt),
                "strategy": "" if self.settings.prompt else prompt_spec.strategy,
            }
            self.manifest.write_entry(self.name, work, entry)

    def _build_prompt_spec(self, work: Work) -> PromptSpec:
        caption = self.manifest.read_entry(CaptionStage.name, work)["description"]
        return PromptSpec(caption, self.select_strategy(work), self.derive_seed(work.sha256))


@dataclass(frozen=True)
class _PreparedTask:
    work: Work
    task: GenerationTask
    output_path: Path
    entry: Document


class GenerationStage(Stage):
    name, progress_message = "generated", "Generating"

    def load_model(self) -> None:
        engines.load_engine(self.settings)

    def process_batch(self, works: list[Work], progress: Progress) -> None:
        items = []
        for work in works:
            try:
                items.append(self._prepare_task(work))
            except ImageError as error:
                self.manifest.mark_skipped(work, error)
        items.sort(key=lambda item: item.task.level)
        images = engines.generate_images([item.task for item in items], self.settings, progress)
        for item, image in zip(items, images, strict=True):
            try:
                engines.validate_generated_image(image, self.settings)
            except ImageError as error:
                self.manifest.mark_skipped(item.work, error)
                continue
            padded_image = pad_image(image, self.settings.side, self.settings.padding).image
            save_generated_image(padded_image, item.output_path, item.task, self.settings)
            self.manifest.write_entry(self.name, item.work, item.entry)

    def _prepare_task(self, work: Work) -> _PreparedTask:
        caption_entry = self.manifest.read_entry(CaptionStage.name, work)
        stem, directory = caption_entry["stem"], self.manifest.output_directory
        padded_image = load_picture(directory / get_resized_path(stem, self.settings.side)).image
        image, seed = padded_image.crop(caption_entry["box"]), self.derive_seed(work.sha256)
        if self.settings.chosen_engine == "restyle":
            style = self._select_style(image, seed)
            entry = dict.fromkeys(("prompt_complete", "prompt_compressed"), style.prompt)
        else:
            style, entry = None, self.manifest.read_entry(PromptStage.name, work)
        level, prompt = STRATEGIES[self.select_strategy(work)].level, entry["prompt_compressed"]
        task = GenerationTask(image=image, level=level, seed=seed, prompt=prompt, style=style)
        output_path = directory / get_generated_path(stem, self.settings.side)
        return _PreparedTask(work, task, output_path, entry | {"level": level, "seed": seed})

    def _select_style(self, image: Image.Image, seed: int) -> Style:
        if self.settings.style is not None:
            return load_style(self.collection, self.settings.style)
        return sample_style(self.collection, self._work_ids, image, seed)

    @cached_property
    def _work_ids(self) -> list[int]:
        return self.collection.list_ids()
