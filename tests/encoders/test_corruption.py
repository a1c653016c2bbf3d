"""Corrupt encoders are rebuilt, and corrupt checkpoints are named."""

import shutil

import numpy as np
import pytest

from artsim.encoders.graphs import get_cached_graph
from artsim.encoders.model_store import get_bundled_model_directory
from artsim.pipeline.registry import load_model
from artsim.runtime.errors import ArtsimError
from artsim.runtime.openvino import get_core, ov

WEIGHTS = np.arange(1, 1001, dtype=np.float32)


def zero_middle(content):
    middle = len(content) // 2
    return content[:middle] + bytes(16) + content[middle + 16 :]


CORRUPTIONS = [zero_middle, lambda content: content[: len(content) // 2], lambda content: b""]


@pytest.mark.parametrize("corrupt", CORRUPTIONS)
@pytest.mark.parametrize("suffix", ["bin", "xml", "json"])
def test_get_cached_graph_rebuilds_corrupt_file(tmp_path, monkeypatch, caplog, suffix, corrupt):
    def export_graph():
        parameter = ov.opset13.parameter([1], np.float32)
        return ov.Model([ov.opset13.multiply(parameter, WEIGHTS)], [parameter])

    monkeypatch.setenv("ARTSIM_HOME", str(tmp_path))
    get_cached_graph("tiny", "clip", export_graph)
    assert not caplog.text
    (path,) = tmp_path.rglob(f"tiny.{suffix}")
    path.write_bytes(corrupt(path.read_bytes()))

    get_cached_graph("tiny", "clip", export_graph)

    assert "tiny encoder" in caplog.text
    graph = get_cached_graph("tiny", "clip", export=None)
    model = get_core().compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    assert (model(np.float32([1]))[0] == WEIGHTS).all()


@pytest.mark.parametrize("corrupt", CORRUPTIONS)
@pytest.mark.parametrize("pattern", ["weights-*", "training_images-*", "model.json"])
def test_load_model_names_corrupt_file(tmp_path, pattern, corrupt):
    directory = shutil.copytree(get_bundled_model_directory("pairs"), tmp_path / "pairs")
    (path,) = directory.glob(pattern)
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(ArtsimError, match="is damaged") as error:
        load_model(directory)
    assert path.name in str(error.value)
