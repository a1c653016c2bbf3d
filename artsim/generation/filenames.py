"""File names that are valid on every file system."""

import re
from itertools import count
from pathlib import Path

_MAX_SLUG_LENGTH = 48  # keeps paths below Windows' length limit


def slugify_text(text: str) -> str:
    """Join the runs of Unicode letters and digits with hyphens, avoiding Windows' device names."""
    slug = "-".join(re.findall(r"[^\W_]+", text))[:_MAX_SLUG_LENGTH].rstrip("-")
    is_reserved = re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", slug, re.IGNORECASE)
    return f"{slug}-" if is_reserved else slug


def find_unused_path(path: Path) -> Path:
    """Return the first of `path`, `STEM-2`, `STEM-3` and so on that does not exist."""
    candidates = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(candidate for candidate in candidates if not candidate.exists())
