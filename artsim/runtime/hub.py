"""Load published weights from the local cache, or else from Hugging Face."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from artsim.runtime.errors import ArtsimError, get_first_line

Loaded = TypeVar("Loaded")


def is_on_disk(name: str) -> bool:
    """Return whether `name` is a local directory or a completed download."""
    from huggingface_hub import constants

    if Path(name).is_dir():
        return True
    cache_directory = Path(constants.HF_HUB_CACHE) / f"models--{name.replace('/', '--')}"
    return any(cache_directory.glob("snapshots/**/*.safetensors")) and not any(
        cache_directory.glob("blobs/*.incomplete")
    )


def load_local_first(load: Callable[..., Loaded], name: str, **options: object) -> Loaded:
    """Call `load(name)`, offline if the model is cached, to avoid the hub's latency and outages."""
    if is_on_disk(name) and not Path(name).is_dir():
        with suppress(OSError, ValueError):  # the download was interrupted between two files
            return load(name, local_files_only=True, **options)
    return load(name, **options)


def download_hub_file(repository: str, name: str) -> str:
    from huggingface_hub import hf_hub_download

    return str(load_local_first(hf_hub_download, repository, filename=name))


@contextmanager
def translate_download_errors(name: str, remedy: str = "then try again") -> Iterator[None]:
    """Raise any failure as an `ArtsimError` that names the model and ends with `remedy`."""
    try:
        yield
    except Exception as error:  # the hub's clients share no base class
        raise ArtsimError(
            f"Could not fetch {name} from huggingface.co. It is needed once; check the "
            f"connection and the free disk space, {remedy}. ({get_first_line(error)})"
        ) from error
