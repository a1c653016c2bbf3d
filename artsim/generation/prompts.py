"""Template prompts, and their truncation to the text encoder's token limit."""

import random
import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from artsim.generation.strategies import STRATEGIES

if TYPE_CHECKING:
    from open_clip.tokenizer import SimpleTokenizer

MAX_TOKEN_COUNT = 77  # the text encoder's context length, including the start and end tokens
MAX_TEXT_LENGTH = 2000  # characters in a user-provided caption or prompt

_MEDIUM_PATTERN = r"^(an? |the )?([\w-]+ ){0,3}(painting|drawing|picture|image|print) (of|shows) "


@dataclass(frozen=True)
class PromptSpec:
    """The inputs that determine one prompt."""

    caption: str
    strategy: str
    seed: int

    @property
    def template(self) -> str:
        return random.Random(self.seed).choice(STRATEGIES[self.strategy].templates)

    @property
    def prefix(self) -> str:
        """The transformation. It precedes the subject, so truncation never removes it."""
        return self.template.partition("{}")[0].strip()

    @property
    def subject(self) -> str:
        """The caption without a leading "a painting of", since every template names a medium."""
        subject = re.sub(_MEDIUM_PATTERN, "", " ".join(self.caption.split()), flags=re.IGNORECASE)
        subject = re.sub(r"^(A|An|The)\b", lambda article: article[0].lower(), subject)
        return subject.rstrip(" .") or "this scene"


def format_template_prompt(prompt_spec: PromptSpec) -> str:
    return prompt_spec.template.format(prompt_spec.subject)


def truncate_prompt(prompt: str) -> str:
    """Truncate to `MAX_TOKEN_COUNT` at a word boundary. diffusers only logs its own truncation."""
    prompt = " ".join(prompt.split())
    if count_tokens(prompt) <= MAX_TOKEN_COUNT:
        return prompt
    # A boundary is a space, or any position after 18 characters without one, as in Chinese.
    boundaries = [match.start() for match in re.finditer(r" |(?<=\S{18})\S", prompt)]
    index = bisect_right(boundaries, MAX_TOKEN_COUNT, key=lambda end: count_tokens(prompt[:end]))
    return prompt[: boundaries[index - 1]].rstrip(" ,;:")


def count_tokens(text: str) -> int:
    return len(_get_tokenizer().encode(text)) + 2


@cache
def _get_tokenizer() -> "SimpleTokenizer":
    """SDXL uses CLIP's vocabulary, which open_clip bundles, so no pipeline has to be loaded."""
    from open_clip.tokenizer import SimpleTokenizer

    return SimpleTokenizer()
