"""Parse the generation settings that image generators write into their files.

Each parser requires a structure that only its generator writes, so a caption that merely names a
generator is not a declaration.
"""

import re
from collections.abc import Callable

from artsim.ai_detection.provenance.comfyui import parse_comfyui, parse_comfyui_workflow
from artsim.ai_detection.provenance.iptc import find_xmp_property
from artsim.ai_detection.provenance.records import (
    JsonObject,
    Provenance,
    get_json_object,
    sanitize_text,
)
from artsim.ai_detection.provenance.settings import list_settings, parse_json_object
from artsim.images.metadata import TextMetadata

_ModelAndPrompt = tuple[object, object]  # unsanitized

_UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_MIDJOURNEY_JOB_PATTERN = re.compile(f"Job ID: {_UUID}")
_GROK_SIGNATURE_PATTERN = re.compile(r"Signature: ?[A-Za-z0-9+/=]{64}")
# Many programs write these formats, so they do not identify the program.
_SHARED_FORMATS = {"Automatic1111": "Stable Diffusion", "Sampler": "a diffusion model"}


def read_generator_settings(texts: TextMetadata) -> Provenance | None:
    description = find_xmp_property(texts.get("xmp", ""), "description")
    settings = list_settings(texts | {"xmp_description": description})
    for program, parser in _PARSERS:
        if result := next(filter(None, map(parser, settings)), None):
            model, prompt = map(sanitize_text, result)
            generator = _SHARED_FORMATS.get(program, program)
            return Provenance(
                declared_ai=True,
                standards=(f"{program} settings",),
                generator=f"{generator} ({model})" if model else generator,
                prompt=prompt,
            )
    return None


def _parse_automatic1111(fields: JsonObject) -> _ModelAndPrompt | None:
    keys = ("parameters", "UserComment", "comment", "Comment", "ImageDescription", "xmp")
    for text in (value for value in map(fields.get, keys) if isinstance(value, str)):
        line = re.search(r"^Steps: \d+, .*", text, re.MULTILINE)
        if line and re.search(r", (Sampler|CFG scale|Seed): ", line[0]):
            model = re.search(r", Model: ([^,]+)", line[0])
            return model and model[1], text[: line.start()].partition("Negative prompt:")[0]
    return None


def _parse_swarmui(fields: JsonObject) -> _ModelAndPrompt | None:
    settings = get_json_object(fields, "sui_image_params")
    return (settings.get("model"), settings.get("prompt")) if settings else None


def _parse_fooocus(fields: JsonObject) -> _ModelAndPrompt | None:
    """Its other scheme is Automatic1111's format."""
    if "Fooocus" not in sanitize_text(fields.get("version") or fields.get("software")):
        return None
    model = fields.get("base_model") or fields.get("base_model_name")
    return model, fields.get("prompt") or fields.get("Prompt")


def _parse_easy_diffusion(fields: JsonObject) -> _ModelAndPrompt | None:
    model = fields.get("use_stable_diffusion_model") or fields.get("Stable Diffusion model")
    return (model, fields.get("prompt") or fields.get("Prompt")) if model else None


def _parse_draw_things(fields: JsonObject) -> _ModelAndPrompt | None:
    has_settings = {"c", "model", "sampler", "seed"} <= fields.keys()
    return (fields["model"], fields["c"]) if has_settings else None


def _parse_invokeai(fields: JsonObject) -> _ModelAndPrompt | None:
    if settings := get_json_object(fields, "invokeai_metadata"):
        model = get_json_object(settings, "model")
        return model.get("name") or model.get("model_name"), settings.get("positive_prompt")
    if settings := get_json_object(fields, "sd-metadata"):  # before InvokeAI 3
        prompt = get_json_object(settings, "image").get("prompt")
        if isinstance(prompt, list) and prompt and isinstance(prompt[0], dict):
            prompt = prompt[0].get("prompt")
        return settings.get("model_weights"), prompt
    return None


def _parse_novelai(fields: JsonObject) -> _ModelAndPrompt | None:
    fields = get_json_object(fields, "UserComment") | fields
    if not sanitize_text(fields.get("Software")).startswith("NovelAI"):
        return None
    prompt = parse_json_object(fields.get("Comment")).get("prompt")
    return fields.get("Source"), prompt or fields.get("Description")


def _parse_midjourney(fields: JsonObject) -> _ModelAndPrompt | None:
    for caption in map(fields.get, ("Description", "ImageDescription", "xmp_description")):
        if isinstance(caption, str) and (match := _MIDJOURNEY_JOB_PATTERN.search(caption)):
            return "", caption[: match.start()]
    return None


def _parse_grok(fields: JsonObject) -> _ModelAndPrompt | None:
    """Grok writes a signature as the EXIF description, and the image's id as the artist."""
    has_id = re.fullmatch(_UUID, sanitize_text(fields.get("Artist")).lower())
    descriptions = (sanitize_text(fields.get(key)) for key in ("ImageDescription", "UserComment"))
    return ("", "") if has_id and any(map(_GROK_SIGNATURE_PATTERN.match, descriptions)) else None


def _parse_sampler_settings(fields: JsonObject) -> _ModelAndPrompt | None:
    """Any other program that stores a prompt together with a seed and a number of steps."""
    settings = {key.lower(): value for key, value in fields.items()}
    has_steps = bool({"steps", "num_inference_steps"} & settings.keys())
    if has_steps and "seed" in settings and sanitize_text(settings.get("prompt")):
        return settings.get("model") or settings.get("base_model"), settings["prompt"]
    return None


# In order of precedence: SwarmUI, for example, may store a ComfyUI graph too.
_PARSERS: list[tuple[str, Callable[[JsonObject], _ModelAndPrompt | None]]] = [
    ("SwarmUI", _parse_swarmui),
    ("ComfyUI", parse_comfyui),
    ("Fooocus", _parse_fooocus),
    ("Easy Diffusion", _parse_easy_diffusion),
    ("Draw Things", _parse_draw_things),
    ("InvokeAI", _parse_invokeai),
    ("NovelAI", _parse_novelai),
    ("Midjourney", _parse_midjourney),
    ("Grok", _parse_grok),
    ("Automatic1111", _parse_automatic1111),
    ("ComfyUI", parse_comfyui_workflow),
    ("Sampler", _parse_sampler_settings),
]
