"""The first paper's data sets on Hugging Face, downloaded once into the home directory."""

import tarfile
from pathlib import Path

from filelock import FileLock

from artsim.runtime.errors import ArtsimError
from artsim.runtime.home import get_home_directory
from artsim.runtime.hub import translate_download_errors
from artsim.runtime.progress import Progress

_ORIGINALS_REPOSITORY = "Dant33/WikiArt-81K-BLIP_2-768x768"

# Maps each repository to the repositories that it depends on.
PUBLISHED_DATASETS: dict[str, tuple[str, ...]] = {
    "Dant33/Wikiart_with_StableDiffusion": (_ORIGINALS_REPOSITORY,),
    _ORIGINALS_REPOSITORY: (),
    "Dant33/WikiArt-81K-BLIP_2-1024x1024": (),
    "Dant33/WikiArt-81K-BLIP_2-captions": (),
}


def fetch_published_dataset(name: str, progress: Progress) -> Path:
    """The next call resumes an interrupted download. A completed one needs no network."""
    root = get_home_directory() / "datasets" / Path(name).name
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(root / ".lock"):
        for repository in (name, *PUBLISHED_DATASETS[name]):
            directory = root / Path(repository).name
            if not (directory / ".complete").exists():
                progress(0, 0, f"Downloading {repository}")
                _download_repository(repository, directory)
                archives = sorted(directory.glob("*.tar.gz"))
                for archive in archives:
                    _extract_archive(archive, progress)
                (directory / ".complete").touch()
                for archive in archives:
                    archive.unlink()
    return root


def _download_repository(repository: str, directory: Path) -> None:
    from huggingface_hub import snapshot_download

    with translate_download_errors(repository, "or give the directory of a local copy"):
        snapshot_download(repository, repo_type="dataset", local_dir=directory)


def _extract_archive(archive: Path, progress: Progress) -> None:
    byte_count = archive.stat().st_size
    try:
        with archive.open("rb") as file, tarfile.open(fileobj=file, mode="r|gz") as members:
            for member in members:
                progress(
                    file.tell() >> 20, byte_count >> 20, f"Unpacking {archive.parent.name} (MB)"
                )
                name = Path(member.name.replace("\\", "/"))
                if member.isfile() and not name.anchor and ".." not in name.parts:
                    member.name = name.as_posix()
                    members.extract(member, archive.parent, set_attrs=False)
    except (tarfile.TarError, EOFError) as error:
        archive.unlink()
        raise ArtsimError(
            f"The download of {archive.parent.name} is corrupt. Try again."
        ) from error
