"""The on-disk record of a data set's configuration and of each work's completed stages."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from artsim.collection.records import Work
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import Document, DocumentFormat, read_document, write_document

MANIFEST_FORMAT = DocumentFormat()
CONFIG_FILE_NAME = "dataset.json"
SKIPPED_SECTION = "skipped"  # its entries have one key, "reason"


class Manifest:
    """One JSON entry per work and section. Each stage has a section, named after the stage.

    A stage writes its entry after its other files, so an entry implies that they are complete.
    Entries are separate files and not SQLite rows, since several machines may write concurrently
    over a network file system.
    """

    def __init__(self, output_directory: Path) -> None:
        self.output_directory = output_directory
        self._directory = output_directory / ".ledger"
        self.lock_directory = self._directory / "locks"

    def validate_config(self, config: Document) -> None:
        """Raise unless the directory is missing, empty, or holds a data set with this `config`."""
        directory = self.output_directory
        if directory.is_file():
            raise ArtsimError(f"The output path {directory} is a file. Specify a directory.")
        # List first: a concurrent process writes the config before any other visible file.
        has_files = any(directory.glob("[!.]*"))
        if not (directory / CONFIG_FILE_NAME).exists():
            if has_files:
                raise ArtsimError(
                    f"The output directory {directory} contains other files. Specify a new or "
                    "empty directory."
                )
            return
        stored_config = read_document(directory / CONFIG_FILE_NAME, MANIFEST_FORMAT)
        differences = [
            f"{key} {stored_config.get(key)!r} (got {value!r})"
            for key, value in config.items()
            if stored_config.get(key) != value
        ]
        if differences:
            raise ArtsimError(
                f"The data set in {directory} was begun with {', '.join(differences)}. "
                "Resume it with the same settings, or specify another directory."
            )

    def write_config(self, config: Document) -> None:
        self.validate_config(config)  # before locking creates a file in an unrelated directory
        with self.get_lock():
            self.validate_config(config)
            write_document(self.output_directory / CONFIG_FILE_NAME, MANIFEST_FORMAT, config)

    def get_lock(self) -> FileLock:
        """Return the lock that guards the config, the tables and the testing of shard locks."""
        return FileLock(self.lock_directory / "tables")

    def list_pending_works(self, section: str, works: Iterable[Work]) -> list[Work]:
        """Return the `works` that have no entry in `section` and are not skipped."""
        hashes = self._list_hashes(section) | self._list_hashes(SKIPPED_SECTION)
        return [work for work in works if work.sha256 not in hashes]

    def read_entry(self, section: str, work: Work) -> Document:
        return read_document(self._get_entry_path(section, work), MANIFEST_FORMAT)

    def read_entries(self, section: str, works: Iterable[Work]) -> dict[Work, Document]:
        """Return the entries in `section` of those `works` that have one."""
        hashes, entries = self._list_hashes(section), {}
        for work in works:
            if work.sha256 in hashes:
                with suppress(FileNotFoundError):  # a concurrent `clear_skipped`
                    entries[work] = self.read_entry(section, work)
        return entries

    def write_entry(self, section: str, work: Work, entry: Document) -> None:
        write_document(self._get_entry_path(section, work), MANIFEST_FORMAT, entry)

    def mark_skipped(self, work: Work, error: Exception) -> None:
        self.write_entry(SKIPPED_SECTION, work, {"reason": str(error)})

    def clear_skipped(self, works: Iterable[Work]) -> None:
        """Make those of `works` that an earlier run skipped pending again."""
        for work in self.read_entries(SKIPPED_SECTION, works):
            self._get_entry_path(SKIPPED_SECTION, work).unlink()

    def _list_hashes(self, section: str) -> set[str]:
        with suppress(FileNotFoundError):
            return {name.removesuffix(".json") for name in os.listdir(self._directory / section)}
        return set()

    def _get_entry_path(self, section: str, work: Work) -> Path:
        return self._directory / section / f"{work.sha256}.json"
