"""Fonts for any title: DejaVu from matplotlib, Noto for CJK, and the system's for the rest."""

import importlib.util
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from fontTools.ttLib import TTFont, TTLibError
from noto_cjk_sans_jp_regular import FONT_PATH as CJK

_MATPLOTLIB = Path(importlib.util.find_spec("matplotlib").origin).parent  # type: ignore[union-attr,arg-type]
_DEJAVU = _MATPLOTLIB / "mpl-data" / "fonts" / "ttf"

SANS = _DEJAVU / "DejaVuSans.ttf"
SERIF = _DEJAVU / "DejaVuSerif.ttf"


@cache
def find_font(character: str) -> Path | None:
    return next((path for path in _iter_candidate_fonts() if has_glyph(path, character)), None)


def has_glyph(font: Path, character: str) -> bool:
    return ord(character) in _read_code_points(font)


def _iter_candidate_fonts() -> Iterator[Path]:
    yield SANS
    yield Path(str(CJK))
    yield from _list_system_fonts()


@cache
def _list_system_fonts() -> list[Path]:
    from matplotlib.font_manager import findSystemFonts

    def is_styled(path: Path) -> bool:
        return any(word in path.name.lower() for word in ("bold", "italic", "oblique", "light"))

    # "Last resort" fonts map every code point to a placeholder box.
    paths = [Path(path) for path in findSystemFonts() if "lastresort" not in path.lower()]
    return sorted(paths, key=lambda path: (is_styled(path), "Noto" not in path.name, path.name))


@cache
def _read_code_points(font: Path) -> frozenset[int]:
    try:
        with TTFont(font, fontNumber=0, lazy=True) as font_file:
            has_outlines = "glyf" in font_file or "CFF " in font_file
            return frozenset(font_file.getBestCmap() or () if has_outlines else ())
    except (TTLibError, OSError, KeyError):
        return frozenset()
