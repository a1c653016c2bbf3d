import copy
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from artsim.copy_detection.model import LARGE_COLLECTION_SIZE
from artsim.encoders.checkpoint import CorruptModelError, save_checkpoint
from artsim.pipeline.registry import load_bundled_model, load_model


@given(st.data())
def test_predict_confidence_increases_with_features_and_decreases_with_work_count(data):
    model = load_bundled_model("source")
    names, predict = model.info.feature_names["among_many"], model.predict_confidence
    features = {name: data.draw(st.floats(0, 0.5)) for name in names}
    increased_name = data.draw(st.sampled_from([name for name in names if name != "generated"]))
    for work_count in (5, LARGE_COLLECTION_SIZE):
        assert predict(features | {increased_name: 1}, work_count) >= predict(features, work_count)
    assert predict(features, 80_000) <= predict(features, 2_000)


def test_copy_detector_info_round_trips_with_stored_keys():
    model = load_bundled_model("source")
    assert model.info.to_json() == model.checkpoint.info


@pytest.mark.parametrize(
    ("corrupt_info", "expected_message"),
    [
        (lambda info: info.pop("calibration"), "calibration"),
        (lambda info: info["calibration"]["alone"]["bars"].pop(), "bars"),
        (lambda info: info["calibration"]["among_many"].update(works=0), "works"),
        (lambda info: info["signs"].pop("faithful"), "faithful must list features"),
        (lambda info: info["signs"]["alone"].append("unknown"), "alone must list features"),
        (lambda info: info["signs"]["alone"].pop(), "must list 16 features, got 15"),
        (lambda info: info["query_thresholds"].reverse(), "increasing order"),
    ],
)
def test_load_model_rejects_invalid_source_info(tmp_path, corrupt_info, expected_message):
    checkpoint = load_bundled_model("source").checkpoint
    corrupt_info(info := copy.deepcopy(checkpoint.info))
    save_checkpoint(replace(checkpoint, info=info), tmp_path)
    with pytest.raises(CorruptModelError, match=expected_message):
        load_model(tmp_path)
