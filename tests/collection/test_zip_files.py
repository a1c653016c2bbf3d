import os
import struct
import sys
import tracemalloc
import zipfile
import zlib
from contextlib import ExitStack
from pathlib import Path

import pytest

from artsim.collection.importers import files


def list_legacy_zip(path, raw_name, extra=b""):
    """zipfile writes only ASCII or UTF-8, so a placeholder name is replaced afterwards."""
    member = zipfile.ZipInfo("#" * len(raw_name))
    member.extra = extra
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, b"content")
    path.write_bytes(path.read_bytes().replace(member.filename.encode(), raw_name))
    with ExitStack() as stack:
        return {str(file.name): file.read_bytes() for file in files.list_zip_files(path, stack)}


@pytest.mark.parametrize(
    ("name", "code_page"),
    [
        ("Dürer/Größe.jpg", "cp437"),
        ("Krøyer/Sommeraften på Skagen.jpg", "cp850"),
        ("Cézanne/Étude.jpg", "cp850"),
        ("Récolte d’été.jpg", "cp1252"),
        ("Chełmoński/Żurawie.jpg", "cp852"),
        ("Репин/Бурлаки на Волге.jpg", "cp866"),
        ("北斎/表紙の絵.jpg", "cp932"),  # the second byte of 表 is a backslash
        ("清明上河图.jpg", "gbk"),
        ("김홍도 씨름.jpg", "cp949"),
    ],
)
def test_list_zip_files_decodes_windows_code_page(tmp_path, name, code_page):
    assert list_legacy_zip(tmp_path / "z.zip", name.encode(code_page)) == {name: b"content"}


@pytest.mark.parametrize(
    ("checked_name", "expected"), [(b"__.jpg", "麦畑.jpg"), (b"old", "__.jpg")]
)
def test_list_zip_files_prefers_current_unicode_path_field(tmp_path, checked_name, expected):
    field = b"\1" + struct.pack("<I", zlib.crc32(checked_name)) + "麦畑.jpg".encode()
    extra = struct.pack("<4H", 0xCAFE, 0, 0x7075, len(field)) + field
    assert list(list_legacy_zip(tmp_path / "z.zip", b"__.jpg", extra)) == [expected]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
def test_list_directory_files_decodes_name_that_is_not_utf8(tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.jpg")).write_bytes(b"content")
    (file,) = files.list_directory_files(tmp_path, print)
    assert (str(file.name), file.read_bytes()) == ("café.jpg", b"content")


def test_list_zip_files_streams_large_member_to_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_CHUNK_BYTES", 100_000)
    with zipfile.ZipFile(path := tmp_path / "z.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("scan.tif", bytes(10_000_000))
    with ExitStack() as stack:
        (file,) = files.list_zip_files(path, stack)
        tracemalloc.start()
        stack.callback(tracemalloc.stop)
        source = file.source()
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    assert (temporary_path := Path(source)).read_bytes() == bytes(10_000_000)
    del source
    assert not temporary_path.exists()
