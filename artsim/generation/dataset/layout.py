"""The directories, file names and columns of the first paper's published data sets."""

from pathlib import Path, PurePosixPath, PureWindowsPath

from artsim.collection.records import Work
from artsim.generation.engines import format_engine_label
from artsim.generation.filenames import slugify_text
from artsim.generation.settings import IMAGE_SIZES, GenerationSettings
from artsim.runtime.files import Document
from artsim.runtime.tables import write_table

_IMAGE_COLUMNS = (
    *("file_name", "genre", "artist", "painting_name", "phash", "description", "subset"),
    *("work", "credit", "licence"),  # not in the published tables
)
_PAIR_COLUMNS = (
    *("original_image", "prompt_complete", "prompt_compressed", "generated_image"),
    *("engine", "level", "strategy", "seed"),  # not in the published table
)


def get_file_stem(work: Work) -> str:
    """Return `GENRE/NAME-HASH`. The SHA-256 prefix distinguishes works with the same name."""
    name = slugify_text(PureWindowsPath(work.file).stem) or "work"
    return f"{slugify_text(work.genre).casefold() or 'unclassified'}/{name}-{work.sha256[:10]}"


def get_resized_path(stem: str, image_size: int) -> PurePosixPath:
    return PurePosixPath(f"{image_size}x{image_size}/images/{stem}_resize{image_size}.jpg")


def get_generated_path(stem: str, image_size: int) -> PurePosixPath:
    return PurePosixPath(f"generated/images/{stem}_resize{image_size}_generated.jpg")


def write_tables(
    output_directory: Path,
    settings: GenerationSettings,
    caption_entries: dict[Work, Document],
    generation_entries: dict[Work, Document],
    skipped_entries: dict[Work, Document],
) -> None:
    image_rows = [
        vars(work) | entry | {"painting_name": work.title, "work": work.sha256[:16]}
        for work, entry in caption_entries.items()
    ]
    rows = [row | {"file_name": f"{row['stem']}.jpg"} for row in image_rows]
    write_table(output_directory / "captions/metadata.csv", _IMAGE_COLUMNS, rows)
    for image_size in IMAGE_SIZES:
        subdirectory = f"{image_size}x{image_size}"
        rows = []
        for row in image_rows:
            path = get_resized_path(row["stem"], image_size).relative_to(subdirectory)
            rows.append(row | {"file_name": str(path)})
        write_table(output_directory / subdirectory / "metadata.csv", _IMAGE_COLUMNS, rows)
    pair_rows, engine_label = [], format_engine_label(settings)
    for work, entry in generation_entries.items():
        stem = caption_entries[work]["stem"]
        generated_path = get_generated_path(stem, settings.side).relative_to("generated")
        paths = {
            "original_image": f"../{get_resized_path(stem, settings.side)}",
            "generated_image": str(generated_path),
        }
        pair_rows.append(entry | paths | {"engine": engine_label})
    write_table(output_directory / "generated/metadata.csv", _PAIR_COLUMNS, pair_rows)
    rows = [entry | {"skipped": work.file} for work, entry in skipped_entries.items()]
    write_table(output_directory / "skipped.csv", ("skipped", "reason"), rows)
