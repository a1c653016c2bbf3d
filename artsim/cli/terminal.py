"""Keep file names and metadata from sending control sequences to the terminal."""

import io
import re
import sys

from artsim.runtime.formatting import escape_surrogates

# C0 and C1 controls except tab, line separators, and the marks that reverse the text's direction.
_CONTROL_CHARACTERS = re.compile("[\0-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def escape_line(text: str) -> str:
    r"""Return `text` on one line, with escapes such as `\x1b` for controls and invalid bytes."""
    escaped = _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)
    return escape_surrogates(escaped)


def escape_lines(text: str) -> str:
    """Like `escape_line`, but keep the line breaks."""
    return "\n".join(map(escape_line, text.split("\n")))


def print_error(message: str) -> None:
    print(escape_line(message), file=sys.stderr)


def configure_streams() -> None:
    """Use UTF-8, which a redirected stream on Windows does not, and escape standard output.

    Standard error carries progress bars, so text from a file goes there through `print_error`.
    """
    sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    sys.stdout = _EscapingStream(sys.stdout.buffer, encoding="utf-8", line_buffering=True)


class _EscapingStream(io.TextIOWrapper):
    def write(self, text: str) -> int:
        super().write(
            escape_lines(text) if isinstance(text, str) else text
        )  # Click probes with b""
        return len(text)
