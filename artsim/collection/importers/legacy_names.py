"""Decode file names that were stored in a Windows code page, which nothing records."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

# Tried first, because charset_normalizer mistakes them for each other in texts as short as a name.
_LATIN_CODE_PAGES = ("cp850", "cp1252", "cp852")
_OTHER_CODE_PAGES = ["cp866", "cp1251", "cp932", "gbk", "cp949", "cp950"]
_PUNCTUATION = "’‘“”«»–—°©"
# Matches the output of `_classify_character`: a symbol, a run of accents, or a misplaced capital.
_IMPLAUSIBLE_PATTERN = re.compile(r"\?|[éÉ]{4}|aÉ|[AÉ]É[aé]|é[AÉ]")


def detect_code_page(raw_names: Sequence[bytes]) -> str:
    """Return one encoding that decodes all of `raw_names`, which are not UTF-8."""
    from charset_normalizer import from_bytes

    sample = b"\n".join(raw_names)
    for code_page in _LATIN_CODE_PAGES:
        with suppress(UnicodeError):
            classes = "".join(map(_classify_character, sample.decode(code_page)))
            if not _IMPLAUSIBLE_PATTERN.search(classes):
                return code_page
    match = from_bytes(sample, cp_isolation=_OTHER_CODE_PAGES).best()
    return match.encoding if match else _LATIN_CODE_PAGES[0]


def decode_names(raw_names: Sequence[bytes]) -> list[str]:
    """Decode each name as UTF-8 if it is valid, and the rest with their most plausible encoding."""
    names = {}
    for raw_name in raw_names:
        with suppress(UnicodeError):
            names[raw_name] = raw_name.decode()
    if legacy_names := [raw_name for raw_name in raw_names if raw_name not in names]:
        code_page = detect_code_page(legacy_names)
        names |= {raw_name: raw_name.decode(code_page, "replace") for raw_name in legacy_names}
    return [names[raw_name] for raw_name in raw_names]


def _classify_character(character: str) -> str:
    """Return a or A for an ASCII letter, é or É for another Latin one, and ? for a rare symbol."""
    if character.isascii() or character in _PUNCTUATION:
        return "a" if character.islower() else "A" if character.isupper() else " "
    if not unicodedata.name(character, "").startswith("LATIN") or character in "ƒı":
        return "?"
    return "É" if character.isupper() else "é"
