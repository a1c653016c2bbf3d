from dataclasses import replace

import numpy as np
import pytest

from artsim.collection.adding import add_entries
from artsim.collection.records import Entry, Record
from artsim.collection.store import Collection
from artsim.encoders.checkpoint import save_checkpoint
from artsim.encoders.encode import encode_images
from artsim.images.loader import load_picture
from artsim.pipeline.registry import (
    activate_model,
    list_active_features,
    load_active_model,
    load_bundled_model,
)
from artsim.style_retrieval.style_scoring import score_style


def embed_images(images):
    return load_bundled_model("artist").embed(encode_images(images))


@pytest.fixture(scope="module")
def images(starter):
    return {path: load_picture(path).image for path in sorted(starter.glob("*.jpg"))}


@pytest.fixture(scope="module")
def embeddings(images):
    return dict(zip(images, embed_images(list(images.values())), strict=True))


def filter_paths(substring, paths):
    return [path for path in paths if substring in path.name]


def add_works(collection_name, artist, paths):
    collection = Collection(collection_name, create=True)
    entries = [Entry(Record(file=path.name, artist=artist), path) for path in paths]
    add_entries(collection, entries, list_active_features())
    return collection


def score_embedding(collection, artist, embedding):
    return score_style(collection, load_active_model("artist"), artist, embedding)


def test_artist_embedding_ranks_original_first_for_grayscale_copy(images, embeddings):
    copies = embed_images([image.convert("L").convert("RGB") for image in images.values()])
    assert copies.shape[1] <= 384
    assert np.linalg.norm(copies, axis=1) == pytest.approx(1, abs=1e-4)
    top_indices = (copies @ np.stack(list(embeddings.values())).T).argmax(1)
    assert top_indices.tolist() == list(range(len(images)))


def test_score_style_rejects_other_artists_in_single_artist_collection(embeddings):
    works = filter_paths("gogh", embeddings)
    collection = add_works("one artist", "Van Gogh", works[:5])
    findings = {path: score_embedding(collection, "van gogh", e) for path, e in embeddings.items()}
    assert sum(findings[path].close for path in works[5:]) >= 3
    assert sum(findings[path].close for path in embeddings if path not in works) <= 1
    assert "not distinctly close" in findings[filter_paths("mona-lisa", embeddings)[0]].sentence


def test_score_style_accepts_only_van_gogh_in_starter_collection(embeddings):
    artist, works = "Vincent van Gogh", filter_paths("gogh", embeddings)
    add_works("mixed", artist, works)
    collection = add_works("mixed", "Another", [path for path in embeddings if path not in works])
    close_paths = [p for p, e in embeddings.items() if score_embedding(collection, artist, e).close]
    assert close_paths == works


def test_score_style_excludes_own_reference_works_under_full_and_short_name(embeddings):
    works = filter_paths("hokusai", embeddings)
    rank_sums = []
    for name in ("Katsushika Hokusai", "Hokusai", "Somebody Else"):
        collection = add_works(f"as {name}", name, works[:3])
        findings = [score_embedding(collection, name, embeddings[path]) for path in works[3:]]
        rank_sums.append(sum(finding.closer_than for finding in findings))
    assert rank_sums[0] == rank_sums[1] > rank_sums[2]


def test_score_style_requires_three_works_and_tracks_collection_revision(embeddings):
    works = filter_paths("hokusai", embeddings)
    collection, embedding = add_works("growing", "Hokusai", works[:2]), embeddings[works[5]]
    assert score_embedding(collection, "Hokusai", embedding) is None
    assert score_embedding(collection, "Nobody", embedding) is None
    collection = add_works("growing", "Hokusai", works[2:3])
    assert score_embedding(collection, "Hokusai", embedding).works == 3


def test_score_style_returns_none_for_heads_without_reference_works(home, embeddings):
    save_checkpoint(replace(load_bundled_model("artist").checkpoint, info={}), home / "empty info")
    activate_model(home / "empty info")
    works = filter_paths("hokusai", embeddings)
    collection, embedding = add_works("own", "Hokusai", works[:3]), embeddings[works[3]]
    assert score_embedding(collection, "Hokusai", embedding) is None
    assert score_style(collection, load_bundled_model("baseline"), "Hokusai", embedding) is None
