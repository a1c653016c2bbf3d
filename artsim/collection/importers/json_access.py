"""Read values from untrusted JSON. A missing key or an unexpected type yields an empty value."""

import html
import re
from contextlib import suppress


def get_value(node: object, *path: str) -> object:
    for key in path:
        node = node.get(key) if isinstance(node, dict) else None
    return node


def get_text(node: object, *path: str) -> str:
    value = get_value(node, *path)
    text = str(value) if isinstance(value, str | int | float) else ""
    return text.encode(errors="replace").decode()  # JSON can contain lone surrogates


def get_int(node: object, *path: str) -> int:
    """Return a non-negative integer, or 0."""
    with suppress(ValueError):
        return max(0, int(get_text(node, *path)[:12]))
    return 0


def get_list(node: object, *path: str) -> list[object]:
    """Wrap a single value in a list, since JSON-LD treats the two as equivalent."""
    value = get_value(node, *path)
    return value if isinstance(value, list) else [] if value is None else [value]


def strip_html(markup: str) -> str:
    """Return the visible text of a credit or label, without its `display: none` elements."""
    markup = re.sub(r"<(\w+) [^<>]*display: ?none[^<>]*>[^<>]*</\1>", "", markup[:5000])
    markup = re.sub(r"</?(br|p|div|li|dd|td)\b[^<>]*>", "\n", markup)
    return html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", "", markup)).strip()
