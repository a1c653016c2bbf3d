import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from artsim.encoders import registry
from artsim.encoders.checkpoint import load_checkpoint, save_checkpoint
from artsim.encoders.head import CLIP_EMBEDDING, DINO_EMBEDDING
from artsim.encoders.model_store import get_bundled_model_directory
from artsim.pipeline.registry import ARCHITECTURES, build_model, load_model
from artsim.runtime.errors import ArtsimError


def copy_with_changes(name, directory, modify_manifest):
    shutil.copytree(get_bundled_model_directory(name), directory)
    manifest = json.loads((directory / "model.json").read_bytes())
    modify_manifest(manifest)
    (directory / "model.json").write_text(json.dumps(manifest))
    return directory


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("pairs", "threshold", "high"),
        ("origin", "thresholds", [1.0]),
        ("origin", "rates", {}),
        ("source", "calibration", None),
    ],
)
def test_load_model_rejects_invalid_info_and_names_key(tmp_path, name, key, value):
    directory = copy_with_changes(name, tmp_path / name, lambda m: m["info"].update({key: value}))
    with pytest.raises(ArtsimError, match=f"is damaged .{key}"):
        load_model(directory)


def test_load_model_rejects_unknown_architecture(tmp_path):
    directory = copy_with_changes("pairs", tmp_path / "m", lambda m: m.update(architecture="head"))
    with pytest.raises(ArtsimError, match=f"'head'; expected one of {', '.join(ARCHITECTURES)}"):
        load_model(directory)


def test_encoder_version_invalidates_only_its_dependents(tmp_path, monkeypatch):
    clip_name, dino_name = CLIP_EMBEDDING.name, DINO_EMBEDDING.name
    monkeypatch.setitem(registry.ENCODERS, "clip", replace(registry.ENCODERS["clip"], version="2"))
    assert (CLIP_EMBEDDING.name == clip_name, DINO_EMBEDDING.name == dino_name) == (False, True)
    assert load_model(shutil.copytree(get_bundled_model_directory("pairs"), tmp_path / "pairs"))
    with pytest.raises(ArtsimError, match="clip version is clip-b32-1, expected 2"):
        load_model(shutil.copytree(get_bundled_model_directory("artist"), tmp_path / "artist"))


def test_identity_covers_threshold_and_feature_name_does_not():
    checkpoint = load_checkpoint(get_bundled_model_directory("pairs"))
    original, stricter, renamed = (
        build_model(replace(checkpoint, info=checkpoint.info | change))
        for change in ({}, {"threshold": 0.9}, {"run": "another"})
    )
    assert original.identity == renamed.identity != stricter.identity
    assert original.feature.name == stricter.feature.name


def test_save_checkpoint_round_trips_auxiliary_tensors_and_deletes_stale_files(tmp_path):
    checkpoint = load_checkpoint(get_bundled_model_directory("baseline"))
    for value in (1, 2):
        save_checkpoint(
            replace(checkpoint, auxiliary={"extra": {"x": np.array([value])}}), tmp_path
        )
    loaded = load_checkpoint(tmp_path)
    assert (loaded.digest, loaded.auxiliary["extra"]["x"].tolist()) == (checkpoint.digest, [2])
    assert len(list(tmp_path.glob("*.safetensors"))) == 2
