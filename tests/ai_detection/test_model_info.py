from dataclasses import replace

import pytest

from artsim.encoders.checkpoint import CorruptModelError, save_checkpoint
from artsim.pipeline.registry import load_bundled_model, load_model


def test_origin_info_round_trips_stored_keys():
    detector = load_bundled_model("origin")
    assert detector.info.to_json() == detector.checkpoint.info


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("thresholds", [2, 1]),
        ("medium_metrics", [{"medium": "digital"}]),
        ("rates", {"accused": 0, "caught": 0.5, "missed": 0.1}),
        ("left_out", "artists"),
        ("by_source", [{"Class": "Paintings"}]),
    ],
)
def test_load_model_rejects_invalid_origin_info(tmp_path, key, value):
    checkpoint = load_bundled_model("origin").checkpoint
    save_checkpoint(replace(checkpoint, info=checkpoint.info | {key: value}), tmp_path / "model")
    with pytest.raises(CorruptModelError, match=rf"\(.*{key}"):
        load_model(tmp_path / "model")


def test_bundled_detector_keeps_false_positives_under_one_percent_in_each_medium():
    media = load_bundled_model("origin").info.medium_metrics
    assert {medium.medium for medium in media} == {"", "contemporary", "digital", "non_western"}
    assert all(m.should_abstain or m.false_positive_rate.value <= 0.01 for m in media)
