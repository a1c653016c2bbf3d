"""Stage the workbench and upload it to a Hugging Face Space."""

import glob
import importlib.metadata
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import RepositoryNotFoundError

from artsim.deployment.bundle import BUNDLE_DIRECTORY_NAME, write_bundle
from artsim.deployment.plan import DIRECTORY_NAMES, UploadPlan
from artsim.runtime.errors import ArtsimError, get_first_line
from artsim.runtime.home import get_bundled_directory
from artsim.runtime.progress import Progress, ignore_progress

_PACKAGE_DIRECTORY = Path(__file__).resolve().parent.parent
_APP_SOURCE = "from artsim.cli import main\n\nif __name__ == '__main__':\n    main()\n"


def stage_space(
    directory: Path,
    *,
    collections: Sequence[str] = (),
    models: bool = False,
    progress: Progress = ignore_progress,
) -> None:
    """Copy only the files that a Space needs into `directory`."""
    ignore = shutil.ignore_patterns(".*", "__pycache__", BUNDLE_DIRECTORY_NAME, *DIRECTORY_NAMES)
    assets_directory = get_bundled_directory("assets")
    sources = _PACKAGE_DIRECTORY, assets_directory, get_bundled_directory("checkpoints")
    for name, source in zip(DIRECTORY_NAMES, sources, strict=True):
        shutil.copytree(source, directory / name, ignore=ignore)
    if assets_directory.parent == _PACKAGE_DIRECTORY:  # installed from a wheel
        distribution = importlib.metadata.distribution("artsim")
        requirements = [line for line in distribution.requires or [] if "extra ==" not in line]
        readme = str(distribution.metadata.json["description"])
        contents = {
            "app.py": _APP_SOURCE,
            "requirements.txt": "\n".join(requirements),
            "README.md": readme,
        }
        for name, text in contents.items():
            (directory / name).write_text(text, encoding="utf-8")
    else:
        for name in ("app.py", "requirements.txt", "README.md"):
            shutil.copy(_PACKAGE_DIRECTORY.parent / name, directory)
    if collections or models:
        write_bundle(directory / "assets", collections, models, progress)


def list_space_files(space: str) -> list[str]:
    """Return the paths on the Space, or none if it does not exist yet."""
    with _open_hub(space) as api, suppress(RepositoryNotFoundError):
        return list(api.list_repo_files(space, repo_type="space"))
    return []


def upload_space(
    space: str,
    directory: Path,
    plan: UploadPlan,
    *,
    public: bool = False,
    hardware: str | None = None,
) -> str:
    """Upload a staged directory and return the Space's URL. A new Space is private by default."""
    repository = {"repo_id": space, "repo_type": "space"}
    with _open_hub(space) as api:
        url = api.create_repo(
            **repository,
            private=not public,
            exist_ok=True,
            space_sdk="gradio",
            space_hardware=hardware,
        )
        if plan.has_user_data and not (public or api.space_info(space).private):
            raise ArtsimError(
                f"{space} is public already, so anyone could download your collections and models. "
                "Nothing was uploaded. Pass --public to upload them anyway."
            )
        api.upload_folder(
            **repository,
            folder_path=directory,
            delete_patterns=[glob.escape(path) for path in plan.deleted_paths] or None,
            commit_message="Deploy artsim",
        )
    return str(url)


@contextmanager
def _open_hub(space: str) -> Iterator[HfApi]:
    validate_space_name(space)
    if not get_token():
        raise ArtsimError(
            "No Hugging Face token found. Run `hf auth login`, or set HF_TOKEN to a write token."
        )
    try:
        yield HfApi()
    except ArtsimError:
        raise
    except Exception as error:  # the hub's exceptions have no common base class
        reason = getattr(error, "server_message", None) or get_first_line(error)
        raise ArtsimError(f"The upload to {space} failed: {reason}") from error


def validate_space_name(space: str) -> None:
    name_pattern = r"[A-Za-z0-9_]+([.-][A-Za-z0-9_]+)*"
    if len(space) > 96 or not re.fullmatch(f"{name_pattern}/{name_pattern}", space):
        raise ArtsimError(f"The Space must be OWNER/NAME in letters and digits, got {space!r}.")
