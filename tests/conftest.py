import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from artsim.encoders.registry import ENCODERS
from artsim.runtime.home import get_bundled_directory

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def starter() -> Path:
    """The directory of the 27 starter paintings and their catalogue."""
    return get_bundled_directory("assets") / "starter"


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """Exported encoders for all tests. ARTSIM_TEST_CACHE keeps them between runs."""
    base_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has a subdirectory of the run's
        base_directory = base_directory.parent
    return Path(os.environ.get("ARTSIM_TEST_CACHE") or base_directory / "encoders")


@pytest.fixture(scope="session")
def new_home(tmp_path_factory, shared_cache):
    """A function that creates an empty ARTSIM_HOME with the encoders already exported."""
    from artsim.encoders.encode import get_encoder_runner
    from artsim.encoders.text import encode_texts

    names = [*ENCODERS, "text"]
    if os.environ.get("PYTEST_XDIST_WORKER") == "gw1":  # so that two workers share the exporting
        names.reverse()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARTSIM_HOME", str(shared_cache))
        for name in names:
            with FileLock(shared_cache / f"{name}.lock"):
                encode_texts([""]) if name == "text" else get_encoder_runner(name)

    def create_home() -> Path:
        directory = tmp_path_factory.mktemp("home")
        if (encoders := shared_cache / "cache" / "encoders").exists():
            shutil.copytree(encoders, directory / "cache" / "encoders", copy_function=os.link)
        return directory

    return create_home


@pytest.fixture(scope="session", autouse=True)
def session_home(new_home):
    """Keeps module and session fixtures out of the user's real home directory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARTSIM_HOME", str(directory := new_home()))
        yield directory


@pytest.fixture
def home(new_home, monkeypatch) -> Path:
    """An empty ARTSIM_HOME for one test. Tests without it share `session_home`."""
    monkeypatch.setenv("ARTSIM_HOME", str(directory := new_home()))
    return directory
