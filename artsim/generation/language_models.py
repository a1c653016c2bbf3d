"""Text generation: BLIP-2 for captions, and a chat model for prompts."""

import re
from collections.abc import Callable, Sequence

import psutil
import torch
import transformers
from PIL import Image
from transformers import PreTrainedModel, PreTrainedTokenizerBase, ProcessorMixin

from artsim.generation.hardware import GB, get_free_memory
from artsim.generation.loading import (
    MODEL_LOCK,
    ModelError,
    get_display_name,
    get_or_load_model,
    translate_load_errors,
    translate_memory_errors,
)
from artsim.generation.prompts import PromptSpec
from artsim.generation.strategies import STRATEGIES
from artsim.runtime.device import get_device
from artsim.runtime.hub import load_local_first

_REQUEST_TEMPLATE = (
    "Write a prompt for an image generator that transforms a painting.\n"
    "The painting shows: {subject}.\nTransformation: {instruction}.\n"
    "Answer with one vivid sentence of at most 40 words that describes the new picture."
)
# Small models follow a one-shot example more reliably than an instruction.
_FEW_SHOT_MESSAGES = [
    {
        "role": "user",
        "content": _REQUEST_TEMPLATE.format(
            subject="a mill by a river", instruction="Change the season"
        ),
    },
    {
        "role": "assistant",
        "content": "A frosty winter painting of a mill by a river, its wheel hung with icicles, "
        "blue shadows on the snow and one window glowing amber.",
    },
]


def generate_captions(images: Sequence[Image.Image], model_name: str) -> list[str]:
    with MODEL_LOCK, translate_memory_errors():
        processor, model = get_captioner(model_name)
        # Without input_ids, the model inserts the image query tokens itself.
        pixel_values = processor(images=list(images), return_tensors="pt").pixel_values
        tokens = model.generate(
            pixel_values=pixel_values.to(model.device, model.dtype),
            max_new_tokens=30,
            do_sample=False,
        )
    texts = processor.batch_decode(tokens, skip_special_tokens=True)
    return [" ".join(text.split()) for text in texts]


def generate_prompts(prompt_specs: Sequence[PromptSpec], model_name: str) -> list[str]:
    """Prefill each response, so that it starts with the transformation and has no preamble."""
    prefills = [f"{spec.prefix} {spec.subject}," for spec in prompt_specs]
    with MODEL_LOCK, translate_memory_errors():
        tokenizer, model = get_chat_model(model_name)
        texts = [
            tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
            + prefill
            for messages, prefill in zip(map(_build_messages, prompt_specs), prefills, strict=True)
        ]
        inputs = tokenizer(texts, return_tensors="pt", padding=True, add_special_tokens=False)
        tokens = model.generate(
            input_ids=inputs.input_ids.to(model.device),
            attention_mask=inputs.attention_mask.to(model.device),
            pad_token_id=tokenizer.pad_token_id,
            max_new_tokens=45,
            do_sample=False,  # reproducible; the seed has already selected the prefix
            repetition_penalty=1.2,
        )
    new_tokens = tokens[:, inputs.input_ids.shape[1] :]
    completions = tokenizer.batch_decode(new_tokens, skip_special_tokens=True)
    return [
        f"{prefill} {_extract_first_sentence(completion)}".rstrip(" ,")
        for prefill, completion in zip(prefills, completions, strict=True)
    ]


def get_captioner(model_name: str) -> tuple[ProcessorMixin, PreTrainedModel]:
    return get_or_load_model("captions", model_name, _load_captioner)


def get_chat_model(model_name: str) -> tuple[PreTrainedTokenizerBase, PreTrainedModel]:
    return get_or_load_model("prompts", model_name, _load_chat_model)


def _load_captioner(model_name: str) -> tuple[ProcessorMixin, PreTrainedModel]:
    fallback_hint = "To do without it, type the caption or turn captions off."
    with translate_load_errors(model_name, fallback_hint):
        processor = load_local_first(transformers.AutoProcessor.from_pretrained, model_name)
        from_pretrained = transformers.AutoModelForImageTextToText.from_pretrained
        return processor, _load_on_device(from_pretrained, model_name)


def _load_chat_model(model_name: str) -> tuple[PreTrainedTokenizerBase, PreTrainedModel]:
    fallback_hint = "Without a prompt model, the prompts come from templates."
    with translate_load_errors(model_name, fallback_hint):
        tokenizer = load_local_first(
            transformers.AutoTokenizer.from_pretrained, model_name, padding_side="left"
        )
        if not tokenizer.chat_template:
            raise ModelError(
                f"{get_display_name(model_name)} is not a chat model. Set the prompt model to its "
                "Instruct or Chat version."
            )
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        from_pretrained = transformers.AutoModelForCausalLM.from_pretrained
        return tokenizer, _load_on_device(from_pretrained, model_name)


def _load_on_device(
    from_pretrained: Callable[..., PreTrainedModel], model_name: str
) -> PreTrainedModel:
    # Unlike `.to(dtype)`, `from_pretrained` keeps BLIP-2's Q-Former in float32, which it requires.
    options = {"dtype": getattr(torch, get_device().precision), "use_safetensors": True}
    if get_device().kind != "cuda":
        return load_local_first(from_pretrained, model_name, **options).to(get_device().kind)
    max_memory = {  # this process's GPU, then main memory for the layers that do not fit on it
        torch.cuda.current_device(): max(GB, get_free_memory() - 2 * GB),
        "cpu": psutil.virtual_memory().available,
    }
    return load_local_first(
        from_pretrained, model_name, device_map="auto", max_memory=max_memory, **options
    )


def _build_messages(prompt_spec: PromptSpec) -> list[dict[str, str]]:
    instruction = STRATEGIES[prompt_spec.strategy].instruction
    request = _REQUEST_TEMPLATE.format(subject=prompt_spec.subject, instruction=instruction)
    return [*_FEW_SHOT_MESSAGES, {"role": "user", "content": request}]


def _extract_first_sentence(text: str) -> str:
    """If `max_new_tokens` truncated the sentence, return only its complete clauses."""
    sentence, *remainder = re.split(r"[.!?](?:\s|$)|\n", text.strip(), maxsplit=1)
    clauses = re.match(r"(.+)(?:[,;]| - )", sentence)
    return (clauses[1] if clauses and not remainder else sentence).strip(' "')
