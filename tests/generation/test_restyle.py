from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from artsim.ai_detection.provenance import read_provenance
from artsim.collection.starter import open_collection
from artsim.generation.restyle import _convert_to_tensor, transfer_style
from artsim.generation.settings import GenerationSettings
from artsim.generation.style_loss import _LayerStatistics
from artsim.generation.style_network import load_style_network
from artsim.generation.styles import load_style, sample_style
from artsim.images.loader import load_picture
from artsim.pipeline.variants import generate
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import DocumentFormat, read_document
from artsim.runtime.home import get_bundled_directory

pytestmark = pytest.mark.usefixtures("small_output_area")


def test_transfer_style_reduces_style_distance_with_strength_and_keeps_layout(starter):
    image = load_picture(starter / "frederic-bazille_the-ramparts-at-aigues-mortes.jpg").image
    style = load_picture(starter / "vincent-van-gogh_village-street-in-auvers.jpg").image
    moderate, radical = (
        transfer_style(image, style, strength=strength, steps=12, seed=0)
        for strength in (0.4, 0.75)
    )
    network = load_style_network()
    targets = [
        _LayerStatistics(layer) for layer in network(_convert_to_tensor(style, 1, network.device))
    ]

    def compute_style_distance(output):
        features = network(_convert_to_tensor(output, 1, network.device))
        return float(
            sum(
                target.compute_distance(layer)
                for target, layer in zip(targets, features, strict=True)
            )
        )

    def compute_layout_correlation(output):
        thumbnails = [np.ravel(item.convert("L").resize((24, 16))) for item in (image, output)]
        return np.corrcoef(thumbnails)[0, 1]

    assert (
        compute_style_distance(radical)
        < compute_style_distance(moderate)
        < 0.9 * compute_style_distance(image)
    )
    assert compute_layout_correlation(moderate) > compute_layout_correlation(radical) > 0.7
    assert radical.width / radical.height == pytest.approx(image.width / image.height, abs=0.02)


def test_transfer_style_is_deterministic_per_seed(painting):
    image = load_picture(painting).image
    first, repeated, other = (
        transfer_style(image, image.rotate(90), strength=0.4, steps=1, seed=seed)
        for seed in (1, 1, 2)
    )
    assert first == repeated
    assert first != other


@pytest.mark.parametrize("size", [(32, 32), (1024, 64)])
def test_transfer_style_preserves_mean_of_uniform_and_gray_images(size):
    uniform, gradient = Image.new("RGB", size, "gray"), Image.linear_gradient("L").convert("RGB")
    for image, style in ((uniform, gradient), (gradient, uniform)):
        result = transfer_style(image, style, strength=0.4, steps=2, seed=0)
        assert np.mean(result) == pytest.approx(128, abs=15)


def test_generate_labels_restyle_variant_and_skips_caption(painting, tmp_path):
    settings = GenerationSettings(style="great wave", steps=2, seed=5)
    (variant,) = generate(painting, tmp_path, settings)
    provenance = read_provenance(Path(variant.file))
    assert (variant.engine, variant.caption, variant.notes) == ("restyle", "", ())
    assert provenance.declared_ai
    assert provenance.generator == variant.label == "artsim restyle (neural style transfer)"
    assert "The Great Wave off Kanagawa by Katsushika Hokusai" in provenance.prompt
    assert b"sdxl" not in Path(variant.file).read_bytes().lower()


def test_sample_style_excludes_duplicates_of_input_image(painting):
    collection = open_collection()
    ids = collection.list_ids("Mary Cassatt") + collection.list_ids("Leonardo da Vinci")
    duplicate = load_picture(painting, 300).image
    names = {sample_style(collection, ids, duplicate, seed).name for seed in range(6)}
    assert names == {"Mona Lisa by Leonardo da Vinci"}
    with pytest.raises(ArtsimError, match="no other work"):
        sample_style(collection, ids[:1], duplicate, 0)


def test_load_style_never_treats_string_as_path(painting, tmp_path):
    (external_path := tmp_path / "private.jpg").write_bytes(painting.read_bytes())
    assert load_style(open_collection(), external_path).name == "private"
    for selector in (str(external_path), 10**30):
        with pytest.raises(ArtsimError, match="No work"):
            load_style(open_collection(), selector)


def test_bundled_case_metadata_matches_its_json(starter):
    case = read_document(
        get_bundled_directory("assets") / "cases" / "case-1.json", DocumentFormat()
    )
    provenance = read_provenance(get_bundled_directory("assets") / "cases" / case["file"])
    assert (provenance.declared_ai, provenance.generator) == (True, case["label"])
    assert provenance.prompt == case["prompt"]
    assert (starter / case["original"]).is_file()
    assert (starter / case["style"]).is_file()
