"""The sdxl engine end to end, on the real classes with tiny random weights."""

import importlib
import sys
import types
from pathlib import Path
from xml.etree import ElementTree

import pytest
import torch
from PIL import Image

from artsim.generation import diffusion, language_models, loading, zerogpu
from artsim.generation.engines import GenerationTask, generate_images
from artsim.generation.variants import caption_picture
from artsim.images.loader import load_picture
from artsim.pipeline.comparison import compare
from artsim.pipeline.examination import examine
from artsim.pipeline.variants import generate
from artsim.runtime.device import Device
from artsim.runtime.errors import ArtsimError, Cancelled


def read_xmp_properties(path):
    with Image.open(path) as image:
        tree = ElementTree.fromstring(image.info["xmp"])
    return {element.tag.partition("}")[2]: element.text for element in tree.iter()}


def test_generate_returns_captioned_and_scored_variants(tiny_settings, painting, tmp_path):
    first, second = generate(painting, tmp_path, tiny_settings(level="radical", seed=8), count=2)
    assert (first.seed, second.seed) == (8, 9)
    assert first.strategy != second.strategy
    assert first.original_caption == caption_picture(painting, tiny_settings())
    assert first.original_caption[:15] in first.prompt
    assert first.caption not in ("", first.original_caption)
    assert first.label == "tiny-refiner (image-to-image diffusion)"
    assert first.similarity == pytest.approx(compare(painting, first.file).similarity, abs=0.02)
    width, height = load_picture(painting).size
    assert load_picture(first.file).size == (768, round(768 * height / width))
    assert str(tmp_path.parent).encode() not in Path(first.file).read_bytes()


def test_generate_writes_xmp_metadata_that_examine_reads(tiny_settings, painting, tmp_path):
    prompt = 'A <b>mill</b> & "星月夜"'
    (variant,) = generate(painting, tmp_path, tiny_settings(prompt=prompt, seed=41, describe=False))
    properties = read_xmp_properties(variant.file)
    assert (properties["Engine"], properties["Seed"], properties["Strength"]) == (
        "sdxl",
        "41",
        "0.4",
    )
    origin = examine(Path(variant.file)).origin
    assert (origin.finding, origin.declared_ai) == ("ai", True)
    assert (origin.metadata.generator, origin.metadata.prompt) == (variant.label, prompt)


def test_generate_images_uses_paper_defaults_and_reports_each_step(
    tiny_settings, painting, monkeypatch
):
    calls, steps = [], []
    pipeline = diffusion.get_pipeline(tiny_settings().model)
    check_inputs = pipeline.check_inputs
    monkeypatch.setattr(
        pipeline, "check_inputs", lambda *args: calls.append(args[2:4]) or check_inputs(*args)
    )
    task = GenerationTask(
        image=load_picture(painting).image, level="moderate", seed=0, prompt="a boat"
    )
    generate_images(
        [task], tiny_settings(steps=None), lambda done, total, _: steps.append((done, total))
    )
    assert (calls, pipeline.guidance_scale) == ([(0.4, 25)], 7.5)
    assert steps == [(done, 10) for done in range(11)]
    assert pipeline.watermark is None
    assert pipeline.vae.config.force_upcast


def test_generate_is_deterministic_per_seed_and_never_overwrites(tiny_settings, painting, tmp_path):
    files = [
        generate(painting, tmp_path, tiny_settings(caption="a boat", describe=False, seed=seed))[
            0
        ].file
        for seed in (1, 1, 2)
    ]
    first, repeated, other = (load_picture(file).image for file in files)
    assert len(set(files)) == 3
    assert first == repeated
    assert first != other


def test_generate_keeps_completed_variants_when_canceled(tiny_settings, painting, tmp_path):
    def cancel_second_variant(done, total, message):
        if message == "Generating 2 of 3" and done > total / 3:
            raise Cancelled

    with pytest.raises(Cancelled):
        generate(
            painting,
            tmp_path,
            tiny_settings(describe=False),
            count=3,
            progress=cancel_second_variant,
        )
    assert [path.name[-6:] for path in tmp_path.iterdir()] == ["_0.jpg"]


def test_generate_truncates_long_prompt_and_tolerates_missing_captioner(
    tiny_settings, painting, tmp_path
):
    settings = tiny_settings(prompt="wheat " * 100, captioner=str(tmp_path / "none"), side=1024)
    (variant,) = generate(painting, tmp_path, settings)
    assert variant.prompt == " ".join(["wheat"] * 75)
    assert "cut to the 77 tokens" in variant.notes[0]
    assert "has no caption" in variant.notes[1]
    assert load_picture(variant.file).size[0] == 1024


def test_generate_loads_other_architecture_from_fp16_directory(
    tiny_settings, painting, tmp_path, clip_tokenizer
):
    from diffusers import StableDiffusionPipeline, UNet2DConditionModel
    from transformers import CLIPTextModel

    refiner = diffusion.get_pipeline(tiny_settings().model)
    unet_overrides = {"addition_embed_type": None, "projection_class_embeddings_input_dim": None}
    StableDiffusionPipeline(
        refiner.vae,
        CLIPTextModel(refiner.text_encoder_2.config),
        clip_tokenizer,
        UNet2DConditionModel.from_config(refiner.unet.config, **unet_overrides),
        refiner.scheduler,
        None,
        None,
        requires_safety_checker=False,
    ).save_pretrained(tmp_path / "other", variant="fp16")
    (variant,) = generate(
        painting, tmp_path, tiny_settings(model=str(tmp_path / "other"), describe=False)
    )
    assert variant.label == "other (image-to-image diffusion)"
    assert type(diffusion.get_pipeline(str(tmp_path / "other"))).__name__.endswith(
        "nImg2ImgPipeline"
    )


def test_generate_rejects_black_output_without_saving_it(
    tiny_settings, painting, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        diffusion, "run_diffusion", lambda *args, **kwargs: [Image.new("RGB", (768, 768))]
    )
    with pytest.raises(ArtsimError, match="black image"):
        generate(painting, tmp_path, tiny_settings(describe=False))
    assert not any(tmp_path.iterdir())


def test_captioner_keeps_q_former_in_float32_at_half_precision(blip, painting, monkeypatch):
    loading.evict_models()
    monkeypatch.setattr(language_models, "get_device", lambda: Device("cpu", "float16"))
    assert language_models.generate_captions([load_picture(painting).image], blip)[0]
    _, model = language_models.get_captioner(blip)
    loading.evict_models()
    assert (model.vision_model.dtype, model.qformer.dtype) == (torch.float16, torch.float32)


def test_zerogpu_moves_pipeline_to_cuda_only_inside_decorated_call(
    tiny_settings, painting, monkeypatch
):
    import pickle

    devices = []
    pipeline = diffusion.get_pipeline(tiny_settings().model)

    def fake_gpu_decorator(function):
        def call_with_fake_gpu(*args, **kwargs):
            pickle.dumps((args, kwargs))  # ZeroGPU pickles the arguments for its forked process
            with monkeypatch.context() as patch:
                patch.setattr(pipeline, "to", lambda kind: devices.append(kind) or pipeline)
                return function(*args, **kwargs)

        return call_with_fake_gpu

    monkeypatch.setitem(sys.modules, "spaces", types.SimpleNamespace(GPU=fake_gpu_decorator))
    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    monkeypatch.setattr(zerogpu, "run_diffusion_on_zerogpu", None)  # restored afterwards
    importlib.reload(zerogpu)
    task = GenerationTask(
        image=load_picture(painting).image, level="moderate", seed=0, prompt="a boat"
    )
    assert generate_images([task], tiny_settings())[0].width == 768
    assert devices == ["cuda"]
