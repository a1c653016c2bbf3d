"""The result of adding works to a collection."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from artsim.collection.records import Work
from artsim.runtime.formatting import format_count

_MAX_REPEATED_NOTE_COUNT = 20  # a resumed add would otherwise name every file that it had stored


@dataclass(frozen=True)
class SkippedItem:
    file: str
    error: str


@dataclass(frozen=True)
class IgnoredItem(SkippedItem):
    """A skipped item that does not count as a failure, such as a file that is not an image."""


@dataclass(frozen=True)
class Note:
    """Information about a file that is in the collection, such as the work it is identical to."""

    file: str
    message: str


@dataclass
class AddReport:
    added: int = 0
    present: int = 0  # files whose SHA-256 was already in the collection
    skipped: list[SkippedItem] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    @property
    def seen(self) -> int:
        return self.added + self.present + len(self.skipped)

    def include(self, other: "AddReport") -> None:
        self.added += other.added
        self.present += other.present
        self.skipped += other.skipped
        self.notes += other.notes

    def record_present(self, file: str, work: Work, changed_names: Sequence[str] = ()) -> None:
        """Count `file`, which is identical to `work`. Its catalog differs in `changed_names`."""
        self.present += 1
        message = f"Identical to work {work.id}, {work.file}."
        if file == work.file:
            if not changed_names and self.present > _MAX_REPEATED_NOTE_COUNT:
                return
            message = f"There already as work {work.id}."
        if changed_names:
            message += (
                f" Its record differs from the catalogue in {', '.join(changed_names)}, and stays "
                "until you apply the catalogue."
            )
        self.notes.append(Note(file, message))

    def sentence(self, collection: str) -> str:
        parts = [f"Added {format_count(self.added, 'work')} to {collection}."]
        if self.present:
            verb = "was" if self.present == 1 else "were"
            parts.append(f"{self.present:,} {verb} there already.")
        if self.skipped:
            parts.append(f"Skipped {len(self.skipped):,}.")
        return " ".join(parts)


def format_stop_message(done: int, total: int, message: str) -> str:
    """Describe an unfinished add from its last progress report."""
    counts = f"{done:,} of {total:,}" if total else f"{done:,}"
    return f"Stopped after {counts} ({message[:1].lower()}{message[1:]})."
