"""Fixtures for tiny, randomly initialized models of the real diffusers and transformers classes."""

import pytest
from huggingface_hub import constants

from artsim.generation import costs, hardware
from artsim.generation.settings import GenerationSettings
from artsim.runtime.device import Device


@pytest.fixture(scope="session")
def clip_tokenizer():
    from benchmarks.random_refiner import build_clip_tokenizer

    return build_clip_tokenizer()


@pytest.fixture(scope="session")
def refiner(tmp_path_factory):
    from benchmarks.random_refiner import TINY_CONFIG, build_random_refiner

    directory = tmp_path_factory.mktemp("models") / "tiny-refiner"
    build_random_refiner(TINY_CONFIG).save_pretrained(directory)
    return str(directory)


@pytest.fixture(scope="session")
def blip(tmp_path_factory, clip_tokenizer):
    import copy

    import torch
    import transformers

    image_processor = transformers.BlipImageProcessor(size={"height": 32, "width": 32})
    tokenizer = copy.deepcopy(clip_tokenizer)
    processor = transformers.Blip2Processor(image_processor, tokenizer, num_query_tokens=4)
    # A large initializer_range makes the caption depend on the image.
    size_config = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    encoder_config = {"intermediate_size": 16, "initializer_range": 1.0}
    text_config = {"model_type": "opt", "ffn_dim": 16, "word_embed_proj_dim": 16, "init_std": 0.5}
    config = transformers.Blip2Config(
        vision_config=size_config | encoder_config | {"image_size": 32, "patch_size": 8},
        qformer_config=size_config | encoder_config,
        text_config=size_config | text_config | {"vocab_size": len(tokenizer)},
        num_query_tokens=4,
        image_token_index=tokenizer.convert_tokens_to_ids("<image>"),
        initializer_range=1.0,
    )
    torch.manual_seed(0)
    directory = tmp_path_factory.mktemp("models") / "tiny-blip2"
    transformers.Blip2ForConditionalGeneration(config).save_pretrained(directory)
    processor.save_pretrained(directory)
    return str(directory)


@pytest.fixture(scope="session")
def tiny_settings(refiner, blip):
    """A factory of settings for the tiny models: `tiny_settings(level="radical")`."""
    return lambda **overrides: GenerationSettings(
        **{"model": refiner, "captioner": blip, "steps": 3} | overrides
    )


@pytest.fixture(scope="session")
def painting(starter):
    return starter / "mary-cassatt_summertime.jpg"


@pytest.fixture
def small_output_area(monkeypatch):
    """Reduce restyle's output area to one ninth."""
    monkeypatch.setattr("artsim.generation.restyle.OUTPUT_AREA", 216 * 160)


@pytest.fixture
def device_setter(monkeypatch, tmp_path):
    """A function that fakes the device kind. The server cache is empty."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))

    def set_device_kind(kind):
        for module in (costs, hardware):
            monkeypatch.setattr(module, "get_device", lambda: Device(kind, "float32"))

    return set_device_kind
