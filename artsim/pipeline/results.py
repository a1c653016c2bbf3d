"""The result of an examination."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import ClassVar

from PIL import Image
from pydantic import ConfigDict, TypeAdapter, ValidationError

from artsim.ai_detection.inference import OriginFinding
from artsim.collection.labels import get_file_name
from artsim.copy_detection.results import Source
from artsim.images.formats import ImageError
from artsim.images.loader import load_picture
from artsim.images.transforms import Crop, crop_image
from artsim.runtime.errors import ArtsimError, format_validation_error
from artsim.runtime.serialization import NOT_SERIALIZED
from artsim.style_retrieval.inference import Neighbor
from artsim.style_retrieval.style_scoring import StyleFinding


@dataclass(frozen=True, kw_only=True)
class Examination:
    """The findings for one image. The field names are the keys of its JSON."""

    __pydantic_config__: ClassVar = ConfigDict(arbitrary_types_allowed=True)

    file: str
    sha256: str
    crop: Crop | None
    collection: str
    searched: int  # the collection's work count
    artist: str  # the artist of interest
    artist_works: int  # that artist's work count
    summary: str  # the sentence that heads the result
    caveat: str  # what the result does not show; always displayed with `summary`
    source: Source | None
    origin: OriginFinding
    manner: StyleFinding | None
    neighbours: tuple[Neighbor, ...]
    artist_neighbours: tuple[Neighbor, ...]
    other_neighbours: tuple[Neighbor, ...]
    models: dict[str, str]  # each model's identity, by role
    cached_image: Image.Image | None = field(
        default=None, repr=False, compare=False, metadata=NOT_SERIALIZED
    )

    @classmethod
    def from_json(cls, content: Mapping[str, object]) -> "Examination":
        """Rebuild a result from `as_json(result)`, or from a parsed line of `examine --json`."""
        try:
            return _get_type_adapter().validate_python(content)
        except ValidationError as error:
            detail = format_validation_error(error)
            raise ArtsimError(f"The JSON is not an examination ({detail}).") from error

    @property
    def image(self) -> Image.Image:
        """The image as examined, upright and cropped. Without `cached_image`, `file` is read."""
        if self.cached_image is not None:
            return self.cached_image
        loaded = load_picture(self.file)
        if loaded.sha256 != self.sha256:
            raise ImageError(
                f"{get_file_name(self.file)} has changed since it was examined: its SHA-256 is "
                f"{loaded.sha256}, expected {self.sha256}. Examine it again."
            )
        return crop_image(loaded.image, self.crop) if self.crop else loaded.image


def release_image(result: Examination) -> Examination:
    """Drop the cached image, so that thousands of results fit in memory."""
    return replace(result, cached_image=None)


def reload_image(result: Examination) -> Examination:
    """Cache the image, so that repeated access to `image` decodes the file once."""
    return replace(result, cached_image=result.image)


@cache
def _get_type_adapter() -> TypeAdapter[Examination]:
    return TypeAdapter(Examination)
