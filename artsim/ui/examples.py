"""Example images, all derived from the starter paintings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random

from PIL import Image

from artsim.images import transforms
from artsim.images.augmentations import render_wall_scene
from artsim.images.loader import encode_jpeg, load_picture
from artsim.runtime.home import get_bundled_directory
from artsim.ui.uploads import create_scratch_directory


@dataclass(frozen=True)
class Example:
    name: str
    asset_path: str  # relative to assets/
    transform: Callable[[Image.Image], Image.Image] | None = None

    @cached_property
    def jpeg(self) -> bytes:
        path = get_bundled_directory("assets") / self.asset_path
        if not self.transform:
            return path.read_bytes()
        return encode_jpeg(self.transform(load_picture(path).image), 92)

    def write_file(self) -> Path:
        path = create_scratch_directory() / f"{self.name}.jpg"
        path.write_bytes(self.jpeg)
        return path


def _get_van_gogh_path(title: str) -> str:
    return f"starter/vincent-van-gogh_{title}.jpg"


def _paste_figure(image: Image.Image) -> Image.Image:
    """Composite a person from another painting into `image`, through a feathered mask."""
    path = get_bundled_directory("assets") / _get_van_gogh_path("painter-on-his-way-to-work")
    figure = transforms.crop_image(load_picture(path).image, (0.36, 0.36, 0.66, 0.8))
    mask = Image.radial_gradient("L").point(lambda distance: 6 * (170 - distance))
    image.paste(figure, (60, 250), mask.resize(figure.size))
    return image


EXAMINE_EXAMPLES = (
    Example(
        "A mirrored detail",
        _get_van_gogh_path("the-night-cafe"),
        lambda image: transforms.adjust_hue(
            transforms.hflip_image(transforms.crop_image(image, (0, 0.15, 0.75, 0.9))), 40
        ),
    ),
    Example("A figure added", _get_van_gogh_path("the-harvest"), _paste_figure),
    Example("Restyled", "cases/case-1.jpg"),
    Example(
        "On a wall",
        _get_van_gogh_path("cafe-terrace-at-night"),
        lambda image: render_wall_scene(image, Random(3)),
    ),
)

# No model was trained on this painting, or on the others in `PAPER_CASES`.
_CASE_REFERENCE = Example(
    "The Ramparts at Aigues-Mortes", "starter/frederic-bazille_the-ramparts-at-aigues-mortes.jpg"
)


@dataclass(frozen=True)
class PaperCase:
    """One of the three pairs in figure 7 of the Siamese paper, reproduced with bundled images."""

    title: str
    published_score: str
    reference: Example
    query: Example
    note: str = ""


PAPER_CASES = {
    "1": PaperCase(
        "Case 1: a generated counterpart",
        "close to 1",
        _CASE_REFERENCE,
        Example("Generated counterpart", "cases/case-1.jpg"),
        "The paper's counterpart came from Stable Diffusion, and this one from style transfer.",
    ),
    "2": PaperCase(
        "Case 2: unrelated",
        "0.2841",
        _CASE_REFERENCE,
        Example("Composition VIII", "starter/wassily-kandinsky_composition-viii.jpg"),
    ),
    "3": PaperCase(
        "Case 3: rotated and recoloured",
        "0.7489",
        _CASE_REFERENCE,
        Example(
            "Rotated and recoloured",
            _CASE_REFERENCE.asset_path,
            lambda image: transforms.adjust_hue(transforms.rotate_image(image, 90), 120),
        ),
    ),
}
