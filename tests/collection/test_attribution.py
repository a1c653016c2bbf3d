import pytest

from artsim.collection.artists import normalize_artist_name
from artsim.collection.attribution import strip_biography
from artsim.collection.importers.iiif_manifest import parse_manifest

KEY = normalize_artist_name("Vincent van Gogh")


@pytest.mark.parametrize(
    "name",
    [
        "Vincent van Gogh (Dutch, 1853-1890)",
        "Vincent van Gogh (Dutch, Zundert 1853–1890 Auvers-sur-Oise)",
        "Vincent van Gogh (30 March 1853 – 29 July 1890)",
        "Vincent van Gogh [1853?-1890]",
        "Vincent van Gogh (Dutch school, born 1853, died after 1889)",
        "Vincent van Gogh (Dutch painter)",
        "Vincent van Gogh\nDutch, 1853–1890",
        "Gogh, Vincent van, 1853-1890, artist",
        "Gogh, Vincent van 1853-90",
    ],
)
def test_normalize_artist_name_ignores_a_biography(name):
    assert normalize_artist_name(name) == KEY


@pytest.mark.parametrize(
    "name",
    [
        "After Vincent van Gogh (Dutch, 1853-1890)",
        "Vincent van Gogh (after)",
        "Vincent van Gogh (follower of; Dutch, 1853-1890)",
        "Vincent van Gogh (1853-1890), attributed to",
        "Vincent van Gogh (1853-1890, Umkreis)",
        "Vincent van Gogh (forgery, 1925-1928)",
        "Vincent van Gogh (?)",
        "Vincent van Gogh? (1853-1890)",
        "Vincent van Gogh (1853-1890); Paul Gauguin (1848-1903)",
    ],
)
def test_normalize_artist_name_keeps_a_qualifier(name):
    assert set(KEY.split()) < set(normalize_artist_name(name).split())


@pytest.mark.parametrize(
    "name",
    ["Pieter Bruegel (the Elder)", "Master of 1518", "French, Daniel Chester", "(1853-1890)"],
)
def test_strip_biography_keeps_what_identifies_the_artist(name):
    assert strip_biography(name) == name


def test_parse_manifest_keeps_a_qualifier():
    metadata = [{"label": "Artist", "value": "Vincent van Gogh (1853-1890) (after)"}]
    canvas = {"items": [{"items": [{"body": {"id": "https://museum.example/a.jpg"}}]}]}
    (image,) = parse_manifest({"metadata": metadata, "items": [canvas]}, "")
    assert image.record.artist == "Vincent van Gogh (after)"
