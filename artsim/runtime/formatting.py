"""Text formatting that several packages' messages share."""

import re


def format_count(count: int, noun: str) -> str:
    """Return, for example, "1 work" or "1,200 works"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def escape_surrogates(text: str) -> str:
    r"""Make `text` encodable as UTF-8. An undecodable byte of a file name becomes, say, `\xe9`."""

    def escape_character(match: re.Match[str]) -> str:
        code = ord(match[0])
        return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else f"\\u{code:04x}"

    return text if text.isascii() else re.sub("[\ud800-\udfff]", escape_character, text)
