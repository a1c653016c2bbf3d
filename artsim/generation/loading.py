"""The in-memory cache of large models, and the translation of their errors for users."""

import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar, cast

from artsim.generation.hardware import GB, get_free_memory
from artsim.runtime.errors import ArtsimError, get_first_line, is_out_of_memory
from artsim.runtime.hub import is_on_disk

Model = TypeVar("Model")

# Pipelines and their schedulers are not thread-safe. Acquire this while using any model.
MODEL_LOCK = threading.RLock()

_MIN_FREE_MEMORY = 12 * GB  # to load BLIP-2 or the refiner, including activations
_cached_models: dict[str, tuple[str, object]] = {}  # purpose: (model name, model)


class ModelError(ArtsimError):
    """A model cannot be loaded or run."""


def get_or_load_model(purpose: str, name: str, load: Callable[[str], Model]) -> Model:
    """Return the model cached for `purpose`, calling `load(name)` on a miss.

    Evict the other models first if free memory is below `_MIN_FREE_MEMORY`.
    """
    with MODEL_LOCK:
        if purpose not in _cached_models or _cached_models[purpose][0] != name:
            if _cached_models.pop(purpose, None):
                gc.collect()
            if get_free_memory() < _MIN_FREE_MEMORY:
                evict_models()
            _cached_models[purpose] = name, load(name)
        return cast(Model, _cached_models[purpose][1])


def evict_models() -> None:
    with MODEL_LOCK:
        if _cached_models:
            _cached_models.clear()
            gc.collect()
            sys.modules["torch"].cuda.empty_cache()


def get_display_name(model_name: str) -> str:
    """Return a hub name unchanged, or a directory's base name, so that no local path is exposed."""
    return Path(model_name).resolve().name if Path(model_name).is_dir() else model_name


@contextmanager
def translate_load_errors(model_name: str, fallback_hint: str = "") -> Iterator[None]:
    """Re-raise a load failure as a `ModelError` with its cause, its remedy and `fallback_hint`."""
    is_path = model_name.startswith((".", "~")) or Path(model_name).is_absolute()
    if is_path and not Path(model_name).is_dir():
        raise ModelError(f"There is no model directory {model_name}. {fallback_hint}".strip())
    try:
        yield
    except ArtsimError:
        raise
    except Exception as error:  # the libraries' exceptions have no common base class
        diagnosis = _diagnose_load_error(model_name, error)
        message = f"{get_display_name(model_name)} could not be loaded. {diagnosis} {fallback_hint}"
        raise ModelError(message.strip()) from error


@contextmanager
def translate_memory_errors() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise ModelError(
            "Out of memory. Close other programs that use the GPU or much memory, set side to "
            "768, select a smaller model, or use the engine restyle."
        ) from error


def _diagnose_load_error(model_name: str, error: BaseException) -> str:
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    responses = (getattr(cause, "response", None) for cause in causes)
    status_codes = {getattr(response, "status_code", None) for response in responses}
    class_names = {base.__name__ for cause in causes for base in type(cause).__mro__}
    if any(map(is_out_of_memory, causes)):
        return "There is not enough memory. Close other programs, or select a smaller model."
    if any("No space left" in str(cause) for cause in causes):
        return "The disk is full. Free some space, or set HF_HOME to a larger disk."
    if status_codes & {401, 403}:
        return (
            "The model hub refused access. Check the name; if the model is gated, accept its "
            "terms on huggingface.co and run `hf auth login`; or specify a local model directory."
        )
    if not is_on_disk(model_name):
        if 404 in status_codes or "HFValidationError" in class_names:
            return "No directory or hub repository has that name and the required files. Check it."
        if class_names & {"TransportError", "OfflineModeIsEnabled", "LocalEntryNotFoundError"}:
            return (
                "It is not on this machine, and the download from the model hub failed. Check the "
                "connection and any proxy, or specify a local model directory."
            )
    return f"Its files are incomplete, or of an unsupported model type ({get_first_line(error)})."
