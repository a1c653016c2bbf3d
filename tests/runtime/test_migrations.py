import pytest

from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import DocumentFormat, read_document, write_document

MIGRATIONS = [lambda content, step=step: content["steps"].append(step) for step in (2, 3)]


@pytest.mark.parametrize(("version", "expected_steps"), [(1, [2, 3]), (2, [3]), (3, [])])
def test_read_document_applies_pending_migrations_in_order(tmp_path, version, expected_steps):
    path = tmp_path / "document.json"
    write_document(path, DocumentFormat(*MIGRATIONS[: version - 1]), {"steps": []})
    stored = path.read_bytes()
    assert read_document(path, DocumentFormat(*MIGRATIONS)) == {"steps": expected_steps}
    assert path.read_bytes() == stored


def test_read_document_rejects_newer_version(tmp_path):
    write_document(path := tmp_path / "document.json", DocumentFormat(*MIGRATIONS), {})
    with pytest.raises(ArtsimError, match=r"newer artsim .format 3; this one reads up to 1"):
        read_document(path, DocumentFormat())
