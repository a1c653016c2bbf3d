import os
import random
import subprocess
import sys

import numpy as np
import open_clip
import pytest
import torch
from PIL import Image, ImageOps
from transformers import AutoImageProcessor

from artsim.encoders import cache
from artsim.encoders.cache import Augmentation, Sample, get_cached_features
from artsim.encoders.compiled import CompiledEncoder
from artsim.encoders.eager import EagerEncoder
from artsim.encoders.encode import encode_images, preprocess_images
from artsim.encoders.graphs import get_cached_graph
from artsim.encoders.head import l2_normalize
from artsim.encoders.pretrained import load_clip, load_dino, load_siglip
from artsim.encoders.registry import DINO_MODEL_ID, ENCODERS, IMAGE_SIZE, SIGLIP_MODEL_ID
from artsim.encoders.text import encode_texts
from artsim.runtime.device import Device
from artsim.runtime.openvino import get_core, ov


@pytest.fixture(scope="module")
def images(starter):
    return [Image.open(path).convert("RGB") for path in sorted(starter.glob("*.jpg"))[::4]]


@pytest.fixture(scope="module")
def reference_outputs(images):
    """Float32, through the libraries' own preprocessing and forward passes."""
    squares = [Image.fromarray(view) for view in preprocess_images(images)]
    clip_transform = open_clip.image_transform(IMAGE_SIZE, is_train=False)
    dino_processor = AutoImageProcessor.from_pretrained(
        DINO_MODEL_ID, do_resize=False, do_center_crop=False
    )
    siglip_inputs = AutoImageProcessor.from_pretrained(SIGLIP_MODEL_ID)(
        squares[:2], return_tensors="pt"
    )
    with torch.inference_mode():
        dino = load_dino()(
            **dino_processor(squares, return_tensors="pt"), output_hidden_states=True
        )
        return {
            "clip": load_clip()
            .encode_image(torch.stack([clip_transform(s) for s in squares]))
            .numpy(),
            "dino": dino.pooler_output.numpy(),
            "siglip": load_siglip()(**siglip_inputs).pooler_output.numpy(),
            "sixth": dino.hidden_states[6].numpy(),
        }


def compute_min_cosine(a, b):
    return (l2_normalize(a) * l2_normalize(b)).sum(-1).min()


def test_encode_images_matches_float32_reference(images, reference_outputs):
    features = encode_images(images)
    assert compute_min_cosine(features["clip"], reference_outputs["clip"]) > 0.995
    assert compute_min_cosine(features["dino"], reference_outputs["dino"]) > 0.995
    patches = reference_outputs["sixth"][:, 1:]
    assert compute_min_cosine(features["dino_layers"][:, 2, 2], patches.std(1)) > 0.995
    centered = patches - patches.mean(-1, keepdims=True)
    assert compute_min_cosine(features["tokens"][..., :384], centered) > 0.99


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize(
    "build_runner",
    [lambda e: EagerEncoder(e, Device("cpu", "bfloat16")), lambda e: CompiledEncoder(e, "float32")],
    ids=["torch with autocast, as on a GPU", "a CPU without bfloat16"],
)
def test_other_runtimes_match_float32_reference(images, reference_outputs, encoder, build_runner):
    outputs = build_runner(encoder)(preprocess_images(images[:2]))
    assert len(outputs) == len(ENCODERS[encoder].fields)
    assert compute_min_cosine(outputs[0], reference_outputs[encoder][:2]) > 0.995


def test_encode_texts_matches_open_clip():
    texts = ["", "Boats on a BEACH,  at night!", "Café d'Orsay, 1888: 夜", "a long river " * 60]
    with torch.inference_mode():
        expected = load_clip().encode_text(open_clip.tokenize(texts)).numpy()
    assert compute_min_cosine(encode_texts(texts), expected) > 0.9999
    assert compute_min_cosine(encode_texts(texts[1:2]), expected[1:2]) > 0.9999
    assert np.isfinite(encode_texts(["half a \ud83d character"])).all()


def test_get_cached_graph_works_without_writable_cache(tmp_path, monkeypatch):
    def export_graph():
        return ov.convert_model(torch.nn.ReLU(), example_input=torch.zeros(2))

    monkeypatch.setenv("ARTSIM_HOME", str(tmp_path))
    (tmp_path / "cache").touch()  # so that nothing can be written below it
    relu = get_core().compile_model(get_cached_graph("tiny", "clip", export_graph), "CPU")
    assert relu(np.float32([-1, 2]))[0].tolist() == [0, 2]
    (tmp_path / "cache").unlink()
    get_cached_graph("tiny", "clip", export_graph)
    assert get_cached_graph("tiny", "clip", export=None).inputs


def test_encode_images_preserves_order_across_batches(images):
    unbatched = np.concatenate([encode_images([image], ["dino"])["dino"] for image in images[:3]])
    assert (
        compute_min_cosine(
            encode_images(images[:3] * 6, ["dino"])["dino"], np.tile(unbatched, (6, 1))
        )
        > 0.999
    )


def test_get_cached_features_encodes_each_sample_once(home, starter, monkeypatch):
    path = next(starter.glob("*.jpg"))
    rotation = Augmentation(
        "turned", lambda image, rng: ImageOps.flip(image).rotate(rng.uniform(0, 90))
    )
    samples = [Sample(path), Sample(path, rotation)]
    first = get_cached_features(samples, ["dino"])["dino"]
    random.seed(1)
    assert samples[1].load_image() == samples[1].load_image()
    assert compute_min_cosine(first[0], first[1]) < 0.95
    monkeypatch.setattr(cache, "encode_images", None)
    assert (get_cached_features(samples[::-1], ["dino"])["dino"] == first[::-1]).all()


def test_examine_reports_failed_download_when_offline(tmp_path, starter):
    offline_environment = {
        "HF_HUB_CACHE": str(tmp_path),
        "ARTSIM_HOME": str(tmp_path),
        "HF_HUB_OFFLINE": "1",
    }
    command = [sys.executable, "-m", "artsim", "examine", next(starter.glob("*.jpg"))]
    process = subprocess.run(
        command, env=os.environ | offline_environment, capture_output=True, text=True
    )
    assert process.returncode == 1
    assert "Could not fetch" in process.stderr
    assert "Traceback" not in process.stderr


def test_get_cached_features_recomputes_corrupt_file(home, starter):
    samples = [Sample(next(starter.glob("*.jpg")))]
    expected = get_cached_features(samples, ["pixels"])["pixels"]
    (path,) = (home / "cache" / "arrays").rglob("*.npy")
    content = path.read_bytes()
    for corrupt_content in (b"", content[:1000], content[:1000] + bytes(1000) + content[2000:]):
        path.write_bytes(corrupt_content)
        assert (get_cached_features(samples, ["pixels"])["pixels"] == expected).all()
        assert path.read_bytes() == content
