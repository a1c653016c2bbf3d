"""Parse the cells of a catalog that refer to images: paths and URLs."""

import re
from contextlib import suppress
from pathlib import PurePosixPath
from urllib.parse import parse_qsl, unquote, urlsplit

from artsim.images.formats import SUFFIXES

_SUFFIX = rf"\.(?:{'|'.join(suffix[1:] for suffix in SUFFIXES)})"
_IMAGE_REFERENCE = re.compile(rf"[^\s]{_SUFFIX}(?:[?#&]\S*)?$", re.I)
# A comma or a space separates only complete names, since a name may contain either.
_SEPARATOR_AFTER_SUFFIX = re.compile(rf"({_SUFFIX})[,\s]+", re.I)
_SEPARATOR = re.compile(r"[|;\r\n]|\^\^|,?\s(?=https?://)")


def is_url(text: str) -> bool:
    return text[:8].lower().startswith(("http://", "https://"))


def has_image_suffix(text: str) -> bool:
    return bool(_IMAGE_REFERENCE.search(text[-2000:]))


def split_references(cell: str) -> list[str]:
    """Return the paths or URLs of a cell that lists several views of one work."""
    parts = _SEPARATOR.split(_SEPARATOR_AFTER_SUFFIX.sub(r"\1|", cell))
    return [part.strip() for part in parts if part.strip()]


def list_url_paths(url: str) -> list[str]:
    """Return the paths under which a download of `url` may have been saved, likeliest first."""
    with suppress(ValueError):
        parts = urlsplit(url)
        segments = [unquote(segment) for segment in parts.path.split("/")]
        if len(segments) > 5 and PurePosixPath(segments[-1]).stem in ("default", "native"):
            segments = segments[:-4]  # IIIF: identifier/region/size/rotation/quality
        values = [value for _, value in parse_qsl(parts.query) if has_image_suffix(value)]
        paths = [*values, "/".join(segments)]
        names = [PurePosixPath(path) for path in paths]
        return [*paths, *(name.name for name in names), *(name.stem for name in names)]
    return []
