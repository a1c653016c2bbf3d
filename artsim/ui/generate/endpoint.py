"""The `/generate` endpoint. It accepts no model name, even from the owner."""

from pathlib import Path

from artsim.generation.settings import Engine, GenerationSettings
from artsim.generation.strategies import Level
from artsim.pipeline.variants import generate
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import Document
from artsim.runtime.serialization import as_json
from artsim.ui.context import TabContext, create_progress_callback
from artsim.ui.endpoints import UploadPath, add_endpoint
from artsim.ui.generate.limits import enforce_limits, limit_resources
from artsim.ui.listeners import GENERATOR_QUEUE
from artsim.ui.uploads import create_scratch_directory


def add_generate_endpoint(context: TabContext) -> None:
    def generate_variants(
        file: UploadPath,
        level: Level | None = "moderate",
        engine: Engine | None = None,
        strategy: str | None = None,
        caption: str = "",
        prompt: str = "",
        style: str | None = None,
        collection: str | None = None,
        strength: float | None = None,
        steps: int | None = None,
        guidance: float = 7.5,
        seed: int = 0,
        count: int = 1,
    ) -> tuple[list[Document], list[str]]:
        """Variants of one picture: a record of each with its similarity, and their files."""
        if not file:
            raise ArtsimError("`file` must be an uploaded image, got none.")
        settings = GenerationSettings(
            level=level or None,
            engine=engine or None,
            strategy=strategy or None,
            caption=caption or "",
            prompt=prompt or "",
            style=style or None,
            strength=strength,
            steps=steps,
            guidance=guidance,
            seed=seed,
        )
        enforce_limits(context, settings, count)
        output_directory, progress = create_scratch_directory(), create_progress_callback()
        with limit_resources(context):
            variants = generate(
                file,
                output_directory,
                settings,
                count=count,
                collection=collection,
                progress=progress,
            )
        records = [
            as_json(variant) | {"file": Path(variant.file).name, "original": Path(file).name}
            for variant in variants
        ]
        return records, [variant.file for variant in variants]

    add_endpoint(context, "generate", generate_variants, **GENERATOR_QUEUE)
