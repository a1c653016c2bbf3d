"""List the files of a directory or a zip archive. An archive is read one member at a time."""

import os
import re
import struct
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from artsim.collection.importers.legacy_names import decode_names
from artsim.images.directories import IGNORED_NAMES, list_files
from artsim.images.loader import ImageSource
from artsim.runtime.errors import ArtsimError

MAX_ZIP_FILE_COUNT = 200_000
MAX_ZIP_GIGABYTES = 100  # uncompressed; WikiArt at full size is about 34
MAX_MEMBER_MEGABYTES = 1000
_CHUNK_BYTES = 16 << 20  # a larger member is streamed to a temporary file
_UNICODE_PATH_FIELD = 0x7075
_ENCRYPTED_FLAG = 0x1
_UTF8_FLAG = 0x800


@dataclass(frozen=True, eq=False)
class SourceFile:
    name: PurePosixPath  # relative to the directory or archive, so records contain no local path
    source: Path | Callable[[], ImageSource]

    def __post_init__(self) -> None:
        """A name on Linux can be any bytes, but a record holds text."""
        if not str(self.name).isprintable():
            (name,) = decode_names([os.fsencode(self.name)])
            object.__setattr__(self, "name", PurePosixPath(name))

    def read_bytes(self) -> bytes:
        content = self.source if isinstance(self.source, Path) else self.source()
        return content if isinstance(content, bytes) else Path(content).read_bytes()


class _TemporaryMember(os.PathLike[str]):
    """The path of a temporary file, which is deleted with the last reference to this object."""

    def __init__(self) -> None:
        descriptor, self._path = tempfile.mkstemp(prefix="artsim-zip-")
        os.close(descriptor)
        weakref.finalize(self, Path(self._path).unlink, missing_ok=True)

    def __fspath__(self) -> str:
        return self._path


def sanitize_relative_path(raw_path: str) -> PurePosixPath:
    """Return a POSIX or Windows path without its drive, its root and any `..` components."""
    parts = re.split(r"[/\\]", re.sub(r"^[A-Za-z]:(?=[/\\])", "", raw_path))
    return PurePosixPath(*(part for part in parts if part not in ("", ".", "..")))


def strip_common_directory(
    paths: list[PurePosixPath], expected_root: str | None = None
) -> list[PurePosixPath]:
    """Strip the root that zipping or uploading a directory adds, which is not an artist's name.

    A common root without subdirectories is stripped only if `expected_root` is None or its name.
    """
    roots = {path.parts[0] for path in paths}
    depths = {len(path.parts) for path in paths}
    if len(roots) == 1 and min(depths) > 1 and (max(depths) > 2 or expected_root in (None, *roots)):
        return [PurePosixPath(*path.parts[1:]) for path in paths]
    return paths


def list_directory_files(directory: Path, on_error: Callable[[OSError], None]) -> list[SourceFile]:
    return [
        SourceFile(PurePosixPath(path.relative_to(directory).as_posix()), path)
        for path in list_files(directory, on_error)
    ]


def list_zip_files(path: Path, exit_stack: ExitStack) -> list[SourceFile]:
    """Return the archive's files, which are readable until `exit_stack` closes."""
    try:
        archive = exit_stack.enter_context(zipfile.ZipFile(path))
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise ArtsimError(f"{path.name} is corrupt or not a zip. Copy it again.") from error
    raw_names = zip(archive.infolist(), _decode_member_names(archive.infolist()), strict=True)
    members = {member: name for member, name in raw_names if not name.endswith(("/", "\\"))}
    if reason := _find_rejection_reason(list(members)):
        raise ArtsimError(f"{path.name} {reason}. Extract it and add the directory.")
    files = [
        SourceFile(name, partial(_read_member, archive, member))
        for member, raw_name in members.items()
        if (name := sanitize_relative_path(raw_name)).parts
        and not any(map(IGNORED_NAMES.fullmatch, name.parts))
    ]
    files.sort(key=lambda file: file.name)
    names = strip_common_directory([file.name for file in files], path.stem)
    return [SourceFile(name, file.source) for name, file in zip(names, files, strict=True)]


def _find_rejection_reason(members: list[zipfile.ZipInfo]) -> str | None:
    if len(members) > MAX_ZIP_FILE_COUNT:
        return f"has {len(members):,} files; the limit is {MAX_ZIP_FILE_COUNT:,}"
    if (gigabytes := sum(member.file_size for member in members) / 10**9) > MAX_ZIP_GIGABYTES:
        return f"is {gigabytes:,.1f} GB uncompressed; the limit is {MAX_ZIP_GIGABYTES} GB"
    if any(member.flag_bits & _ENCRYPTED_FLAG for member in members):
        return "is password-protected"
    # zipfile cannot read Deflate64, and cannot bound the memory that bzip2 and LZMA use.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        return "uses a compression method other than Deflate"
    return None


def _decode_member_names(members: list[zipfile.ZipInfo]) -> list[str]:
    """macOS writes UTF-8 names without setting the flag, and Windows its own code page."""
    raw_names = []
    for member in members:
        # `filename` has each 0x5C byte replaced on Windows, also inside a double-byte character.
        name = member.orig_filename.partition("\0")[0]
        raw_name = name.encode("utf-8" if member.flag_bits & _UTF8_FLAG else "cp437")
        raw_names.append(_find_unicode_path(member.extra, raw_name) or raw_name)
    return decode_names(raw_names)


def _find_unicode_path(extra: bytes, raw_name: bytes) -> bytes | None:
    """Return the UTF-8 name in Info-ZIP's extra field, unless the member was renamed since."""
    prefix = struct.pack("<BI", 1, zlib.crc32(raw_name))
    offset = 0
    while offset + 4 <= len(extra):
        field_id, length = struct.unpack_from("<HH", extra, offset)
        field, offset = extra[offset + 4 : offset + 4 + length], offset + 4 + length
        if field_id == _UNICODE_PATH_FIELD and field.startswith(prefix):
            return field.removeprefix(prefix).partition(b"\0")[0]
    return None


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> ImageSource:
    """Return the content of a small member, and the path of a temporary copy of a large one."""
    if (megabytes := member.file_size / 10**6) > MAX_MEMBER_MEGABYTES:
        raise ArtsimError(
            f"A file in a zip must be at most {MAX_MEMBER_MEGABYTES:,} MB, got {megabytes:,.1f} "
            "MB. Extract it and add the file."
        )
    if member.file_size <= _CHUNK_BYTES:
        return b"".join(_iter_member_chunks(archive, member))
    with open(path := _TemporaryMember(), "wb") as file:
        file.writelines(_iter_member_chunks(archive, member))
    return path


def _iter_member_chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    try:
        with archive.open(member) as file:  # stops at `file_size`, even if that is false
            yield from iter(partial(file.read, _CHUNK_BYTES), b"")
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError) as error:
        raise ArtsimError("This file is corrupt in the zip. Copy the zip again.") from error
