"""Normalize artist names and search text."""

import re
import unicodedata

from artsim.collection.attribution import strip_biography

DEFAULT_ARTIST = "Vincent van Gogh"

# NFKD does not decompose these letters, but "Kroyer" must match "Krøyer".
_TRANSLITERATIONS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)


def tokenize_text(text: str) -> list[str]:
    """Return the words of `text`, case-folded and without diacritics."""
    decomposed = unicodedata.normalize("NFKD", text).casefold().translate(_TRANSLITERATIONS)
    unaccented = "".join(char for char in decomposed if not unicodedata.combining(char))
    return re.findall(r"[^\W_]+", unaccented)


def normalize_artist_name(name: str) -> str:
    """Return a key for `name` that ignores case, diacritics, word order and any biography."""
    name = strip_biography(name)
    tokens = tokenize_text(name)
    return " ".join(sorted([*tokens, "possibly"] if tokens and "?" in name else tokens))
