"""Versioned storage formats, and the migrations between their versions."""

from collections.abc import Callable
from typing import Generic, TypeVar

from artsim.runtime.errors import ArtsimError

Content = TypeVar("Content")


class StoredFormat(Generic[Content]):
    """A format starts at version 1, and each migration raises its version by one.

    A migration modifies `Content` in place: a parsed JSON document, or a database connection
    inside a transaction. To change a format, append a migration. Never edit a released one.
    """

    def __init__(self, *migrations: Callable[[Content], None]) -> None:
        self._migrations = migrations
        self.version = len(migrations) + 1

    def check_version(self, stored_version: int, subject: str) -> None:
        """Raise if `stored_version` is newer than this release. `subject` starts the message."""
        if stored_version > self.version:
            raise ArtsimError(
                f"{subject} was written by a newer artsim (format {stored_version}; this one reads "
                f"up to {self.version}). Upgrade artsim to open it."
            )

    def migrate(self, content: Content, stored_version: int, subject: str) -> None:
        """Apply the migrations from `stored_version` to the current version, in order."""
        self.check_version(stored_version, subject)
        for migration in self._migrations[stored_version - 1 :]:
            migration(content)
