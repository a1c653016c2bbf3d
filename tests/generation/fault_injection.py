"""Run the `artsim` command, logging each manifest entry and injecting the fault in TEST_FAULT.

"block" delays generation until the file `unblock` exists. "kill" kills the process after 2 images.
"""

import os
import threading
import time
from pathlib import Path

import psutil

from artsim.cli import main
from artsim.generation.dataset.manifest import Manifest

directory, fault = Path(os.environ["TEST_DIRECTORY"]), os.environ["TEST_FAULT"]
log_path, write_entry = directory / f"{fault}.log", Manifest.write_entry
log_path.touch()
log_lock = threading.Lock()


def write_and_log_entry(manifest, section, work, entry):
    while fault == "block" and section == "generated" and not (directory / "unblock").exists():
        time.sleep(0.05)
    with log_lock:  # so that the kill never occurs between an entry and its log line
        if fault == "kill" and log_path.read_text().count("generated") == 2:
            psutil.Process().kill()  # the worst case: the image is saved, but its entry is not
        write_entry(manifest, section, work, entry)
        with log_path.open("a") as file:
            print(section, work.sha256, file=file)


Manifest.write_entry = write_and_log_entry
main()
