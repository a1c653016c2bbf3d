"""Choose the collection that an export goes into: a new one, a corrupt one, or a requested one."""

from pathlib import Path

from artsim.collection.database import DATABASE_FILE_NAME, is_database_intact
from artsim.collection.layout import find_unused_name, get_collection_directory, has_collection
from artsim.collection.management import read_collection_info
from artsim.collection.recovery import repair_collection
from artsim.collection.report import AddReport, Note
from artsim.collection.starter import is_starter, open_collection
from artsim.collection.store import stage_collection
from artsim.collection.transfer import import_file
from artsim.runtime.errors import ArtsimError
from artsim.runtime.progress import Progress


def select_import_name(exported_name: str, requested_name: str | None = None) -> str:
    """Return a name under which an import changes no intact work."""
    name = (requested_name or exported_name).strip()
    info = read_collection_info(get_collection_directory(name))
    is_empty = not info or not (info.works or info.problem)
    if not is_starter(name) and (is_empty or is_corrupt(name)):
        return name
    if requested_name:
        raise ArtsimError(
            f"A collection named {name!r} already exists. Choose another name, or merge into it "
            "(--merge)."
        )
    return find_unused_name(f"{name} (imported)" if is_starter(name) else name)


def is_corrupt(name: str) -> bool:
    directory = get_collection_directory(name)
    return has_collection(directory) and not is_database_intact(directory / DATABASE_FILE_NAME)


def merge_export(name: str, path: Path, progress: Progress) -> AddReport:
    """Add the works of the export at `path`. A new collection appears only when it is complete."""
    if not is_starter(name) and not has_collection(get_collection_directory(name)):
        with stage_collection(name.strip()) as database_path:
            return import_file(database_path, path, progress)
    repair = repair_collection(name, progress) if is_corrupt(name) else None
    report = import_file(open_collection(name, progress).path, path, progress)
    if repair:
        message = f"It was corrupt, and is repaired. The file is kept as {repair.corrupt_file}."
        report.notes.insert(0, Note(name, message))
    return report
