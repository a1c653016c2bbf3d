"""Generate variants and plain edits of an image, and score each against its original."""

import tempfile
from dataclasses import replace
from pathlib import Path

from artsim.generation.filenames import find_unused_path, slugify_text
from artsim.generation.settings import GenerationSettings, validate_range
from artsim.generation.variants import Variant, load_original_image, write_variants
from artsim.images import transforms
from artsim.pipeline.comparison import compare_all, raise_if_unreadable
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import PathLike, write_atomically
from artsim.runtime.progress import Progress, ignore_progress

MAX_VARIANT_COUNT = 100


def generate(
    picture: PathLike,
    out: PathLike,
    settings: GenerationSettings | None = None,
    *,
    count: int = 1,
    collection: str | None = None,
    progress: Progress = ignore_progress,
) -> list[Variant]:
    """Write `count` variants with consecutive seeds into the directory `out`. Overwrites nothing.

    `restyle` takes its style from `collection`.
    """
    validate_range("count", count, 1, MAX_VARIANT_COUNT, integer=True)
    settings = settings or GenerationSettings()
    image, output_directory = load_original_image(picture), _create_output_directory(out)
    variants = write_variants(
        image, Path(picture), output_directory, settings, count, collection, progress
    )
    return _score_variants(variants)


def edit_picture(
    picture: PathLike,
    out: PathLike,
    *,
    turn: float = 0,
    mirror: bool = False,
    hue: float = 0,
    crop: transforms.Crop | None = None,
) -> Variant:
    """Crop, flip, shift the hue and rotate, in that order. The file gets no generator metadata."""
    validate_range("turn", turn, -360, 360)
    validate_range("change of hue", hue, -360, 360)
    image, descriptions = load_original_image(picture), []
    if crop and tuple(crop) != (0, 0, 1, 1):
        image = transforms.crop_image(image, crop)
        descriptions.append("cropped")
    if mirror:
        image = transforms.hflip_image(image)
        descriptions.append("mirrored")
    if hue:
        image = transforms.adjust_hue(image, hue)
        descriptions.append(f"hue moved by {hue:g}°")
    if turn:
        image = transforms.rotate_image(image, turn)
        descriptions.append(f"turned by {turn:g}°")
    if not descriptions:
        raise ArtsimError("Choose at least one edit: a turn, a mirror, a change of hue or a crop.")
    path = find_unused_path(
        _create_output_directory(out)
        / f"{slugify_text(Path(picture).stem) or 'picture'}_edited.png"
    )
    with write_atomically(path) as temporary_path:
        image.save(temporary_path, compress_level=1)
    edited = Variant(
        file=str(path),
        original=str(picture),
        engine="edit",
        label="Plain edit (no generator)",
        prompt=", ".join(descriptions).capitalize(),
    )
    return _score_variants([edited])[0]


def _create_output_directory(out: PathLike) -> Path:
    """Check that `out` is writable before generation, which can take minutes."""
    output_directory = Path(out).expanduser()
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=output_directory).close()
    except OSError as error:
        reason = "It is a file" if output_directory.is_file() else error.strerror
        raise ArtsimError(f"Cannot write into the folder {output_directory}. {reason}.") from error
    return output_directory


def _score_variants(variants: list[Variant]) -> list[Variant]:
    """Score the saved files, so that `compare` returns the same similarity."""
    results = map(
        raise_if_unreadable, compare_all((variant.file, variant.original) for variant in variants)
    )
    return [
        replace(variant, similarity=result.similarity, meaning=result.meaning)
        for variant, result in zip(variants, results, strict=True)
    ]
