"""`artsim generate`, `artsim edit` and `artsim dataset`."""

import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from artsim.cli.output import JsonFlag, print_json, print_results, show_progress_bar
from artsim.cli.terminal import print_error
from artsim.generation.strategies import list_strategies
from artsim.runtime.distributed import get_world_size

if TYPE_CHECKING:
    from artsim.generation.settings import GenerationSettings
    from artsim.generation.variants import Variant

_STRATEGIES = (
    f"sdxl, moderate: {', '.join(list_strategies('moderate'))}. "
    f"Radical: {', '.join(list_strategies('radical'))}. By default the seed chooses."
)

OutputOption = Annotated[Path, Option(help="The folder to write into.")]
LevelOption = Annotated[str | None, Option(help="moderate or radical.")]
EngineOption = Annotated[str | None, Option(help="sdxl (the default on a GPU) or restyle.")]
StrategyOption = Annotated[str | None, Option(help=_STRATEGIES)]
PromptOption = Annotated[str | None, Option(help="sdxl: your own prompt.")]
StyleOption = Annotated[
    str | None, Option(help="restyle: a work's number or title words, or a file.")
]
StrengthOption = Annotated[float | None, Option(help="Up to 1. Moderate is 0.4, radical 0.75.")]
StepsOption = Annotated[int | None, Option(help="25 for sdxl, 40 for restyle.")]
GuidanceOption = Annotated[
    float | None, Option(help="sdxl: how closely to follow the prompt; 7.5.")
]
SeedOption = Annotated[int, Option(help="The same seed gives the same result.")]
ImageSizeOption = Annotated[int | None, Option(help="768 (the default) or 1024.")]
PaddingOption = Annotated[
    str | None, Option(help="zeros (default), reflection, clamping, repetition.")
]
ModelOption = Annotated[str | None, Option(help="sdxl: any image-to-image model, or its folder.")]
CaptionerOption = Annotated[str | None, Option(help="A captioning model in place of BLIP-2.")]
PromptModelOption = Annotated[str | None, Option(help="sdxl: a chat model to write the prompts.")]
DescribeOption = Annotated[
    bool | None, Option(help="Write captions. On for sdxl, off for restyle.")
]
YesFlag = Annotated[
    bool, Option("--yes", "-y", help="Do not ask before a large download or slow run.")
]


def register_commands(app: typer.Typer) -> None:
    @app.command("generate")
    def generate_variants(
        context: typer.Context,
        picture: Annotated[Path, Argument(help="The original.")],
        out: OutputOption,
        level: LevelOption = None,
        engine: EngineOption = None,
        count: Annotated[int, Option(help="How many variants, with consecutive seeds.")] = 1,
        collection: Annotated[str | None, Option(help="restyle: where the style is from.")] = None,
        style: StyleOption = None,
        caption: Annotated[str | None, Option(help="sdxl: what the original shows.")] = None,
        strategy: StrategyOption = None,
        prompt: PromptOption = None,
        strength: StrengthOption = None,
        steps: StepsOption = None,
        guidance: GuidanceOption = None,
        seed: SeedOption = 0,
        side: ImageSizeOption = None,
        padding: PaddingOption = None,
        model: ModelOption = None,
        captioner: CaptionerOption = None,
        prompt_model: PromptModelOption = None,
        describe: DescribeOption = None,
        yes: YesFlag = False,
        as_json: JsonFlag = False,
    ) -> None:
        """Make moderate or radical variants of a picture, and score them against it."""
        from artsim.images.formats import ImageError, Unreadable
        from artsim.pipeline.variants import generate

        settings = _build_settings(context.params)
        _confirm_costs(settings, count, yes)
        results: Sequence[Variant | Unreadable]
        try:
            with show_progress_bar() as progress:
                results = generate(
                    picture, out, settings, count=count, collection=collection, progress=progress
                )
        except ImageError as error:
            if not as_json:
                raise
            results = [Unreadable(str(picture), str(error))]
        with print_results(results, as_json, _format_variant):
            pass

    @app.command("edit")
    def edit_image(
        picture: Annotated[Path, Argument(help="The original.")],
        out: OutputOption,
        turn: Annotated[float, Option(help="Degrees clockwise.")] = 0,
        mirror: Annotated[bool, Option("--mirror", help="Swap left and right.")] = False,
        hue: Annotated[float, Option(help="Degrees round the colour circle.")] = 0,
        crop: Annotated[
            tuple[float, float, float, float] | None,
            Option(help="Left, top, right and bottom, from 0 to 1."),
        ] = None,
        as_json: JsonFlag = False,
    ) -> None:
        """Turn, mirror, recolour or crop a picture, and score the result against it."""
        from artsim.pipeline.variants import edit_picture

        edited = edit_picture(picture, out, turn=turn, mirror=mirror, hue=hue, crop=crop)
        with print_results([edited], as_json, _format_variant):
            pass

    @app.command("dataset")
    def create_dataset(
        context: typer.Context,
        collection: Annotated[str, Argument(help="The collection of originals.")],
        out: OutputOption,
        level: LevelOption = None,
        engine: EngineOption = None,
        style: StyleOption = None,
        strategy: StrategyOption = None,
        prompt: PromptOption = None,
        strength: StrengthOption = None,
        steps: StepsOption = None,
        guidance: GuidanceOption = None,
        seed: SeedOption = 0,
        side: ImageSizeOption = None,
        padding: PaddingOption = None,
        model: ModelOption = None,
        captioner: CaptionerOption = None,
        prompt_model: PromptModelOption = None,
        describe: DescribeOption = None,
        background: Annotated[
            bool, Option("--background", help="Start a job, with one process for each GPU.")
        ] = False,
        yes: YesFlag = False,
        as_json: JsonFlag = False,
    ) -> None:
        """Turn a collection into captioned, resized and generated data sets for training.

        Both levels are used unless one is named. Repeat the command to continue a stopped run.
        """
        from artsim.collection.starter import open_collection
        from artsim.generation.dataset.build import generate_dataset
        from artsim.jobs.generation import start_dataset
        from artsim.runtime import serialization

        settings = _build_settings(context.params)
        _confirm_costs(settings, len(open_collection(collection)), yes)
        if background:
            job = start_dataset(collection, out, settings)
            message = f"Started the job {job.id}. Watch, stop and resume it in the Generate tab."
            print_json({"job": job.id}) if as_json else print(message)
            return
        with show_progress_bar() as progress:
            report = generate_dataset(collection, out, settings, progress)
        for skipped in report.skipped:
            print_error(f"{skipped.file}: {skipped.error}")
        print_json(serialization.as_json(report)) if as_json else print(report.sentence)
        raise typer.Exit(1 if report.skipped else 0)


def _build_settings(options: dict[str, Any]) -> "GenerationSettings":
    """Build the settings from the command's options that have the same names."""
    from artsim.generation.settings import GenerationSettings

    names = [field.name for field in fields(GenerationSettings)]
    provided = {name: options[name] for name in names if options.get(name) is not None}
    if style := provided.get("style"):
        is_file = Path(style).is_file()
        provided["style"] = Path(style) if is_file else int(style) if style.isdecimal() else style
    return GenerationSettings(**provided)


def _confirm_costs(settings: "GenerationSettings", image_count: int, yes: bool) -> None:
    from artsim.generation.costs import estimate_costs
    from artsim.generation.engines import format_engine_label

    cost = estimate_costs(settings, image_count)
    print(f"Engine: {format_engine_label(settings)}.", *cost.messages, sep="\n", file=sys.stderr)
    if cost.needs_confirmation and not yes and sys.stdin.isatty() and get_world_size() == 1:
        typer.confirm("Go on?", default=True, abort=True, err=True)


def _format_variant(variant: "Variant") -> str:
    description = ", ".join(filter(None, [variant.label, variant.level, variant.strategy]))
    lines = [
        variant.file,
        description if variant.seed is None else f"{description}, seed {variant.seed}",
        variant.prompt,
        variant.caption and f"Caption: {variant.caption}",
        f"Similarity {variant.similarity:.4f}. {variant.meaning}",
        *variant.notes,
    ]
    return "\n  ".join(filter(None, lines))
