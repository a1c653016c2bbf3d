"""The definition of a training recipe, and the validation of its settings."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from artsim.datasets.records import DataSet
from artsim.encoders.checkpoint import Checkpoint
from artsim.encoders.head import Head
from artsim.metrics.results import Results
from artsim.runtime.errors import ArtsimError
from artsim.runtime.progress import Progress
from artsim.training.context import TrainingContext


class RecipeSettings(BaseModel):
    """The Train tab and `--set` are built from a subclass's fields and their descriptions."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, str_strip_whitespace=True)

    @field_validator("*", mode="before")
    @classmethod
    def _parse_exponent_notation(cls, value: object, context: ValidationInfo) -> object:
        """pydantic rejects the string "2e4" for an integer, but accepts the float."""
        if isinstance(value, str) and cls.model_fields[str(context.field_name)].annotation is int:
            with suppress(ValueError):
                return float(value)
        return value


SettingsT = TypeVar("SettingsT", bound=RecipeSettings)


@dataclass(frozen=True)
class Recipe(Generic[SettingsT]):
    title: str
    summary: str  # a sentence or two: what it learns, and what data it needs
    settings: type[SettingsT]
    train: Callable[[TrainingContext, DataSet, SettingsT], Checkpoint]
    # Receives the whole data set, and the name of the split to evaluate on.
    evaluate: Callable[[Head, DataSet, str, Progress], Results]


def parse_settings(recipe: Recipe[SettingsT], overrides: Mapping[str, object]) -> SettingsT:
    """Return the defaults with `overrides`, whose values may be strings from a command line."""
    values = {name.replace("-", "_"): value for name, value in overrides.items()}
    names = recipe.settings.model_fields
    if unknown := sorted(values.keys() - names.keys()):
        raise ArtsimError(f"There is no setting {unknown[0]!r}. Choose from {', '.join(names)}.")
    try:
        return recipe.settings.model_validate(values)
    except ValidationError as error:
        failure = error.errors()[0]
        name = str(failure["loc"][0])
        requirement = failure["msg"].replace("Input should", "must").removeprefix("Value error, ")
        raise ArtsimError(f"{name} {requirement}, got {values[name]!r}.") from error
