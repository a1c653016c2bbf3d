"""Install artsim into .venv beside this file, where that is still to do, and run it.

python run.py              serve the workbench
python run.py test         run the tests
python run.py ARGUMENTS    any artsim command, such as: examine picture.jpg
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
INPUTS = ("pyproject.toml", "requirements.txt", "constraints.txt", "tests/requirements.txt")


def install(extra: str) -> None:
    """A stamp records a finished install, so later starts need no network."""
    wanted = b"".join((ROOT / name).read_bytes() for name in INPUTS) + os.fsencode(ROOT)
    stamp = ENVIRONMENT / f"installed{extra}-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if not stamp.exists():
        venv.create(ENVIRONMENT, with_pip=True)
        options = ("--constraint", "constraints.txt", "--editable", f".{extra}")
        run("pip", "install", *options, folder=ROOT)
        stamp.touch()


def run(module: str, *arguments: str, folder: "Path | None" = None) -> None:
    if status := subprocess.call([PYTHON, "-m", module, *arguments], cwd=folder):
        sys.exit(status)


def main(arguments: list[str]) -> None:
    if arguments[:1] != ["test"]:
        install("")
        run("artsim", *arguments)
        return
    install("[test]")
    if not (shutil.which("chromium") or shutil.which("chromium-browser")):
        run("playwright", "install", "chromium")
    run("pytest", *arguments[1:], folder=ROOT)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("artsim needs Python 3.11 or later.")
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
