"""Cache networks as OpenVINO graphs, so that only the first export imports torch."""

import logging
import mmap
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import xxhash

from artsim.encoders.registry import ENCODERS, EncoderName, get_feature_prefix
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import DocumentFormat, read_document, write_atomically, write_document
from artsim.runtime.home import get_home_directory
from artsim.runtime.openvino import get_core, ov

_CHECKSUM_FORMAT = DocumentFormat()
_weight_mappings: list[mmap.mmap] = []  # graphs and compiled models point into these


def get_cached_graph(name: str, encoder: EncoderName, export: Callable[[], ov.Model]) -> ov.Model:
    """Return the cached graph if it matches its checksums, and otherwise export it again."""
    release = ov.get_version().partition("-")[0]
    prefix = get_feature_prefix(ENCODERS[encoder].fields)
    path = get_home_directory() / "cache" / "encoders" / f"{prefix}-{release}" / f"{name}.xml"
    if graph := _read_graph(path):
        return graph
    if (checksum_path := path.with_suffix(".json")).exists():
        message = "The cached %s encoder in %s is corrupt. Exporting it again."
        logging.getLogger(__name__).warning(message, name, path.parent)
    with warnings.catch_warnings(action="ignore"):  # the tracer warns about constant shapes
        graph = export()
    # A full or read-only disk is not an error: the next start exports the graph again.
    with suppress(OSError, RuntimeError):
        with (
            write_atomically(path) as xml_path,
            write_atomically(path.with_suffix(".bin")) as weights_path,
        ):
            ov.serialize(graph, xml_path, weights_path)
            checksums = _compute_checksums(xml_path.read_bytes(), _map_file(weights_path))
        write_document(checksum_path, _CHECKSUM_FORMAT, checksums)
    return _read_graph(path) or graph  # reloading releases torch's copy of the weights


def release_graph_pages() -> None:
    """Drop the mapped weights from resident memory. A compiled model has its own repacked copy.

    A page that is needed again is read from its file.
    """
    if sys.platform != "win32":
        for mapping in _weight_mappings:
            mapping.madvise(mmap.MADV_DONTNEED)


def _read_graph(path: Path) -> "ov.Model | None":
    """Return None if a file is missing or corrupt. OpenVINO itself loads any bytes as weights."""
    with suppress(ArtsimError, OSError, RuntimeError):
        expected = read_document(path.with_suffix(".json"), _CHECKSUM_FORMAT)
        xml, weights = path.read_bytes(), _map_file(path.with_suffix(".bin"))
        if _compute_checksums(xml, weights) == expected:
            _weight_mappings.append(weights)
            tensor = ov.Tensor(np.frombuffer(weights, np.uint8), shared_memory=True)
            return get_core().read_model(xml.decode(), tensor)
    return None


def _map_file(path: Path) -> mmap.mmap:
    """Copy-on-write, since OpenVINO shares only writable memory. Empty files cannot be mapped."""
    if not path.stat().st_size:
        return mmap.mmap(-1, 1)
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


def _compute_checksums(xml: bytes, weights: mmap.mmap) -> dict[str, str]:
    """XXH3, since every start reads hundreds of megabytes, which SHA-256 would make noticeable."""
    return {"xml": xxhash.xxh3_128_hexdigest(xml), "bin": xxhash.xxh3_128_hexdigest(weights)}
