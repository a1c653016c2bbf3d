import subprocess
import sys
from dataclasses import replace

import pytest

import artsim
from artsim.collection import features, starter
from artsim.collection.features import compute_missing_features, list_indexed_ids
from artsim.collection.store import Collection
from artsim.encoders.registry import ENCODERS, SHARED_FIELDS, select_encoders
from artsim.pipeline.registry import list_active_features
from tests.collection.helpers import count_complete_works, create_unindexed_collection


@pytest.fixture
def extracted_names(monkeypatch):
    """The name of each feature that `compute_missing_features` computes, once per work."""
    names, extract_features = [], features.extract_features

    def record_extraction(images, stored_features):
        names.extend(feature.name for feature in stored_features for _ in images)
        return extract_features(images, stored_features)

    monkeypatch.setattr(features, "extract_features", record_extraction)
    return names


@pytest.mark.parametrize("encoder", select_encoders(SHARED_FIELDS))
def test_compute_missing_features_recomputes_only_those_of_a_changed_encoder(
    home, monkeypatch, extracted_names, encoder
):
    collection, active_features = create_unindexed_collection("mine", [{}]), list_active_features()
    compute_missing_features(collection, active_features)
    extracted_names.clear()
    monkeypatch.setitem(ENCODERS, encoder, replace(ENCODERS[encoder], version="changed-2"))
    compute_missing_features(collection, active_features)
    expected_names = [f.name for f in active_features if encoder in select_encoders(f.fields)]
    assert extracted_names == expected_names and 0 < len(expected_names) < len(active_features)
    assert all(list_indexed_ids(collection, feature) == [1] for feature in active_features)


@pytest.mark.parametrize("is_browsed_first", [True, False])
def test_starter_collection_works_whether_browsed_or_examined_first(
    home, monkeypatch, extracted_names, is_browsed_first
):
    entries = starter.list_starter_entries()[:3]
    monkeypatch.setattr(starter, "list_starter_entries", lambda: entries)
    active_features = list_active_features()
    if is_browsed_first:
        assert artsim.browse_collection().total == 3
        assert not any(len(list_indexed_ids(Collection("starter"), f)) for f in active_features)
    assert artsim.examine(entries[1].source).source.file == entries[1].record.file
    assert count_complete_works("starter") == 3 and artsim.browse_collection().total == 3
    assert len(extracted_names) == (3 * len(active_features) if is_browsed_first else 0)


def test_listing_and_word_search_import_no_inference_library(home):
    script = """
import sys, artsim
artsim.list_collections()
print(*sorted({"artsim.encoders", "numpy"} & sys.modules.keys()))
print(artsim.browse_collection(words="great wave").total)
print(*sorted({"faiss", "openvino", "torch"} & sys.modules.keys()))
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.splitlines() == ["", "1", ""]


def test_indexing_does_not_run_siglip():
    fields = {field for feature in list_active_features() for field in feature.fields}
    assert select_encoders(fields) == ["clip", "dino"]
