"""Infer the artist, title and year of a work from its path."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from statistics import fmean

from artsim.collection.records import Record

# WikiArt's file names, such as vincent-van-gogh_the-harvest-1888(1)
_WIKIART_PATTERN = re.compile(
    r"(?P<artist>[^\W\d_](?:[^\W\d_]|[.'-])+)_(?P<title>[^\s_]+?)"
    r"(?:-(?P<year>1[0-9]{3}|20[0-9]{2})(?:-\d{1,2})?)?(?:\(\d+\))?"
)
_GENERIC_NAME_PATTERN = re.compile(
    r"(images?|imgs?|pictures?|pics|photos?|scans?|paintings|(art)?works|art|files|data(set)?"
    r"|originals?|resized|jpe?gs?|pngs?|tiffs?|train(ing)?|val(idation)?|test|dcim|dsc|unknown"
    r"( artist)?|misc|others?|exports?|(new|untitled) folder)?[\W\d_]*",
    re.I,
)
_NAME_PARTICLES = {"da", "de", "del", "della", "den", "der", "di", "du", "the", "van", "von", "y"}


def infer_records(paths: Sequence[PurePosixPath]) -> list[Record]:
    """Take the artist from a WikiArt file name, or from the outermost non-generic directory."""
    matches = [_match_wikiart_name(path.stem) for path in paths]
    flags_by_directory = defaultdict(list)
    for path, match in zip(paths, matches, strict=True):
        flags_by_directory[path.parent].append(bool(match and _is_unambiguous(match)))
    wikiart_directories = {key for key, flags in flags_by_directory.items() if fmean(flags) >= 0.5}

    def infer_record(path: PurePosixPath, match: re.Match[str] | None) -> Record:
        parts = (part for part in path.parent.parts if not _GENERIC_NAME_PATTERN.fullmatch(part))
        artist_directory = next(parts, "")
        # rembrandt_danae has the same form as sunflowers_detail, so its sibling files decide.
        if match and (
            _is_unambiguous(match)
            or path.parent in wikiart_directories
            or (not artist_directory and "-" in match["artist"])
        ):
            artist, title = parse_artist_slug(match["artist"]), parse_title_slug(match["title"])
            return Record(file=str(path), artist=artist, title=title, year=match["year"] or "")
        artist = parse_artist_slug(artist_directory)
        return Record(file=str(path), artist=artist, title=_normalize_spaces(path.stem))

    return list(map(infer_record, paths, matches))


def parse_artist_slug(slug: str) -> str:
    """Convert vincent-van-gogh to Vincent van Gogh. A slug with uppercase keeps its case."""
    if _GENERIC_NAME_PATTERN.fullmatch(_normalize_spaces(slug).replace("-", " ")):
        return ""
    if not slug.islower():
        return _normalize_spaces(slug)
    words = _normalize_spaces(slug.replace("-", " ")).split()
    return " ".join(
        word if index and word in _NAME_PARTICLES else word.title()
        for index, word in enumerate(words)
    )


def parse_title_slug(slug: str) -> str:
    if not slug.islower() or " " in slug:
        return slug
    return _normalize_spaces(slug.replace("-", " ")).capitalize()


def _normalize_spaces(text: str) -> str:
    return " ".join(text.replace("_", " ").split())


def _match_wikiart_name(stem: str) -> re.Match[str] | None:
    match = _WIKIART_PATTERN.fullmatch(stem) if stem.islower() and len(stem) < 300 else None
    return match if match and not _GENERIC_NAME_PATTERN.fullmatch(match["artist"]) else None


def _is_unambiguous(match: re.Match[str]) -> bool:
    has_words = not match["title"].replace("-", "").isdigit()
    return has_words and bool(match["year"] or ("-" in match["artist"] and "-" in match["title"]))
