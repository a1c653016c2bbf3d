"""A small two-class data set for the origin, artist and protocol recipes."""

import shutil
from pathlib import Path

from PIL import Image, ImageOps

from artsim.runtime.tables import read_table, write_table


def write_solarized_dataset(starter: Path, directory: Path) -> Path:
    """Write the starter paintings, with a solarized copy of each as a fake generated image.

    Per class: train has 21 images in domains of 6, 6 and 9, and val and test have 3 images each.
    """
    rows = []
    for index, row in enumerate(read_table(starter / "catalogue.csv", ["file", "artist"])):
        shutil.copy(starter / row["file"], directory)
        ImageOps.solarize(Image.open(starter / row["file"]), 90).save(directory / f"{index}.jpg")
        split = {0: "test", 4: "val"}.get(index % 9, "train")
        shared = {"family": f"f{index}", "split": split, "source": f"source {index % 3}"}
        rows.append(shared | {"file": row["file"], "role": "painting", "artist": row["artist"]})
        imitation = {"role": "generated", "imitates": row["artist"], "generator": "Solarizer"}
        rows.append(shared | imitation | {"file": f"{index}.jpg"})
    columns = ("file", "role", "artist", "imitates", "generator", "source", "family", "split")
    write_table(directory / "pictures.csv", columns, rows)
    return directory
