"""A toy data set for trying the recipes: the starter paintings, and simple edits of them."""

from collections import Counter
from pathlib import Path

from artsim.images import transforms
from artsim.images.loader import PREVIEW_SIZE, encode_jpeg, load_picture
from artsim.runtime.files import write_atomically
from artsim.runtime.home import get_bundled_directory, get_home_directory
from artsim.runtime.tables import read_table, write_table

EXAMPLE = "example"

_SPLIT_CYCLE = ("train", "val", "test", "train", "train")  # assigned to each artist's works


def get_example_directory() -> Path:
    """Write the data set on first use. Its imitations are edits, not generated images."""
    directory = get_home_directory() / "datasets" / EXAMPLE
    starter_directory = get_bundled_directory("assets") / "starter"
    if (directory / "pictures.csv").exists():
        return directory
    image_rows, pair_rows, work_counts = [], [], Counter[str]()
    for index, row in enumerate(
        read_table(starter_directory / "catalogue.csv", ["file", "artist"])
    ):
        image = load_picture(starter_directory / row["file"], PREVIEW_SIZE).image
        split = _SPLIT_CYCLE[work_counts[row["artist"]] % len(_SPLIT_CYCLE)]
        work_counts[row["artist"]] += 1
        derived_images = {
            "recoloured": transforms.adjust_hue(transforms.hflip_image(image), 40 + 10 * index),
            "detail": transforms.adjust_hue(
                transforms.crop_image(image, (0.2, 0.2, 0.9, 0.9)), 320 - 10 * index
            ),
        }
        for kind, output_image in {"original": image, **derived_images}.items():
            with write_atomically(directory / kind / row["file"]) as temporary_path:
                temporary_path.write_bytes(encode_jpeg(output_image))
        original = f"original/{row['file']}"
        image_rows.append(row | {"file": original, "split": split})
        for kind in derived_images:
            file = f"{kind}/{row['file']}"
            image_rows.append(
                {"file": file, "imitates": row["artist"], "source": kind, "split": split}
            )
            pair_rows.append({"original": original, "derived": file, "kind": kind})
    write_table(directory / "pairs.csv", ("original", "derived", "kind"), pair_rows)
    columns = ("file", "artist", "title", "year", "imitates", "source", "split")
    write_table(directory / "pictures.csv", columns, image_rows)
    return directory
