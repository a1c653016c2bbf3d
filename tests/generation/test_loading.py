"""Model caching, offloading, and the errors that precede or accompany loading."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, hf_hub_download
from PIL import Image

from artsim.generation import loading
from artsim.generation.hardware import GB, select_offload_mode
from artsim.generation.settings import GenerationSettings
from artsim.pipeline.variants import generate
from artsim.runtime.errors import ArtsimError


@pytest.mark.parametrize(
    ("free_gigabytes", "expected_mode"), [(24, "none"), (8, "model"), (4, "sequential")]
)
def test_select_offload_mode_offloads_more_on_smaller_gpu(free_gigabytes, expected_mode):
    assert select_offload_mode([4.5 * GB, 1.4 * GB, 0.2 * GB], free_gigabytes * GB) == expected_mode


@pytest.mark.parametrize(("free_gigabytes", "is_cached"), [(40, True), (3, False)])
def test_get_or_load_model_evicts_other_models_when_memory_is_low(
    monkeypatch, free_gigabytes, is_cached
):
    import torch

    monkeypatch.setattr(loading, "_cached_models", {})
    monkeypatch.setattr(loading, "get_free_memory", lambda: free_gigabytes * GB)
    first = loading.get_or_load_model("captions", "a", lambda _: torch.nn.Identity())
    loading.get_or_load_model("diffusion", "b", lambda _: torch.nn.Identity())
    assert (loading.get_or_load_model("captions", "a", lambda _: None) is first) == is_cached


@pytest.mark.parametrize(
    ("status_code", "expected_message"),
    [(401, "hf auth login"), (403, "refused access"), (404, "has that name")],
)
def test_translate_load_errors_maps_hub_status_to_remedy(status_code, expected_message, tmp_path):
    class FakeHubHandler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(status_code)

        do_GET = do_HEAD

    with ThreadingHTTPServer(("127.0.0.1", 0), FakeHubHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        download_options = {
            "endpoint": f"http://127.0.0.1:{server.server_port}",
            "cache_dir": tmp_path,
        }
        with (
            pytest.raises(ArtsimError, match=expected_message),
            loading.translate_load_errors("museum/model"),
        ):
            hf_hub_download("museum/model", "config.json", token=False, **download_options)
        server.shutdown()


def test_generate_reports_cause_and_fallback_when_model_fails_to_load(
    tiny_settings, painting, tmp_path, monkeypatch
):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    for model, expected_message in (
        (tmp_path / "absent", "There is no model directory"),
        (tiny_settings().captioner, "unsupported model type"),
        ("museum/model", "not on this machine"),
    ):
        with pytest.raises(ArtsimError, match=f"{expected_message}.* restyle works without it"):
            generate(painting, tmp_path, tiny_settings(model=str(model)))


def test_generate_validates_image_and_directory_before_loading_model(painting, tmp_path):
    settings = GenerationSettings(model=str(tmp_path / "absent"))
    Image.new("RGB", (1000, 40)).save(wide_path := tmp_path / "wide.png")
    (empty_path := tmp_path / "empty.jpg").touch()
    for image_path, output_directory, expected_message in (
        (wide_path, tmp_path, "Crop it first"),
        (empty_path, tmp_path, "empty.jpg: The file is empty"),
        (painting, empty_path, "It is a file"),
    ):
        with pytest.raises(ArtsimError, match=expected_message):
            generate(image_path, output_directory, settings)
