"""Generation settings, which are validated before any model is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from artsim.generation.hardware import has_gpu
from artsim.generation.prompts import MAX_TEXT_LENGTH
from artsim.generation.strategies import STRATEGIES, Level, list_strategies
from artsim.images.padding import Padding
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import PathLike

DEFAULT_DIFFUSION_MODEL = "stabilityai/stable-diffusion-xl-refiner-1.0"
DEFAULT_CAPTIONER = "Salesforce/blip2-opt-2.7b"
STYLE_NETWORK = "timm/resnet50.a1_in1k"

Engine = Literal["sdxl", "restyle"]
StyleSelector = int | PathLike  # a work id, a search query (str), or an image path (os.PathLike)

IMAGE_SIZES = (768, 1024)
DEFAULT_STRENGTHS: dict[Level, float] = {"moderate": 0.4, "radical": 0.75}  # 0.4 is the paper's
DEFAULT_STEPS: dict[Engine, int] = {"sdxl": 25, "restyle": 40}  # 25 is the paper's
MAX_STEPS = 200
MAX_GUIDANCE = 30
MAX_SEED = 2**32 - 1


@dataclass(frozen=True, kw_only=True)
class GenerationSettings:
    """A field that is None gets a default that depends on the other fields."""

    level: Level | None = None  # default: the strategy's; else moderate, or both in a data set
    engine: Engine | None = None  # default: implied by the options; else sdxl only on a GPU
    strength: float | None = None
    steps: int | None = None
    seed: int = 0
    describe: bool | None = None  # generate captions; default: True for sdxl, False for restyle
    captioner: str = DEFAULT_CAPTIONER
    side: int = 768
    padding: Padding = "zeros"
    style: StyleSelector | None = None  # for restyle; default: sampled by the seed
    # Only sdxl uses the remaining fields.
    caption: str = ""  # of the original; overrides the captioner
    prompt: str = ""  # overrides the composed prompt
    strategy: str | None = None  # default: selected by the seed
    guidance: float = 7.5
    model: str = (
        DEFAULT_DIFFUSION_MODEL  # the hub name or directory of a diffusers image-to-image model
    )
    prompt_model: str | None = None  # a transformers chat model; default: use the templates

    def __post_init__(self) -> None:
        _validate_choice("level", self.level or "moderate", get_args(Level))
        _validate_choice("engine", self.engine or "sdxl", get_args(Engine))
        _validate_choice("side", self.side, IMAGE_SIZES)
        _validate_choice("padding", self.padding, get_args(Padding))
        validate_range("seed", self.seed, 0, MAX_SEED, integer=True)
        validate_range("guidance", self.guidance, 0, MAX_GUIDANCE)
        if self.strength is not None:
            validate_range("strength", self.strength, 0.01, 1)
        if self.steps is not None:
            validate_range("number of steps", self.steps, 1, MAX_STEPS, integer=True)
        if self.strategy:
            allowed = list_strategies(self.level) if self.level else list(STRATEGIES)
            _validate_choice(f"{self.level or ''} strategy".strip(), self.strategy, allowed)
        model_names = {"image model": self.model, "caption model": self.captioner}
        for name, model_name in model_names.items():
            if not model_name.strip():
                raise ArtsimError(
                    f"The {name} must be a hub name or a directory, got {model_name!r}."
                )
        for name, text in {"caption": self.caption, "prompt": self.prompt}.items():
            if len(text) > MAX_TEXT_LENGTH:
                raise ArtsimError(
                    f"The {name} must have at most {MAX_TEXT_LENGTH:,} characters, "
                    f"got {len(text):,}."
                )
        if self.chosen_engine == "restyle" and self._has_sdxl_option():
            raise ArtsimError(
                "The engine restyle takes no caption, prompt, strategy or model. Omit them, or "
                "select the engine sdxl."
            )
        if self.chosen_engine == "sdxl" and self.style is not None:
            raise ArtsimError("Only the engine restyle takes a style, got the engine sdxl.")
        min_strength = self.strength_at(self.levels()[0])
        if self.chosen_engine == "sdxl" and int(self.chosen_steps * min_strength) < 1:
            raise ArtsimError(
                f"Strength x steps must be at least 1, got {min_strength:g} x {self.chosen_steps}, "
                "which leaves no step to run. Increase either."
            )

    @property
    def chosen_engine(self) -> Engine:
        if self.engine or self.style is not None:
            return self.engine or "restyle"
        return "sdxl" if self._has_sdxl_option() or has_gpu() else "restyle"

    @property
    def chosen_steps(self) -> int:
        return self.steps or DEFAULT_STEPS[self.chosen_engine]

    @property
    def describes(self) -> bool:
        return self.chosen_engine == "sdxl" if self.describe is None else self.describe

    def levels(self) -> tuple[Level, ...]:
        """Return the levels that these settings allow, in order of increasing strength."""
        level = STRATEGIES[self.strategy].level if self.strategy else self.level
        return (level,) if level else get_args(Level)

    def strength_at(self, level: Level) -> float:
        return self.strength or DEFAULT_STRENGTHS[level]

    def _has_sdxl_option(self) -> bool:
        has_text_option = self.caption or self.prompt or self.strategy
        return bool(has_text_option or self.prompt_model or self.model != DEFAULT_DIFFUSION_MODEL)


def validate_range(
    name: str, value: object, low: float, high: float, *, integer: bool = False
) -> None:
    is_in_range = isinstance(value, int | float) and low <= value <= high
    if not is_in_range or (integer and not isinstance(value, int)):
        kind = "an integer" if integer else "a number"
        raise ArtsimError(f"The {name} must be {kind} from {low:,} to {high:,}, got {value!r}.")


def _validate_choice(name: str, value: object, allowed: Sequence[object]) -> None:
    if value not in allowed:
        raise ArtsimError(
            f"The {name} must be one of {', '.join(map(str, allowed))}, got {value!r}."
        )
