import pytest
from hypothesis import given
from hypothesis import strategies as st

from artsim.generation.engines import compose_prompts
from artsim.generation.loading import ModelError
from artsim.generation.prompts import (
    PromptSpec,
    count_tokens,
    format_template_prompt,
    truncate_prompt,
)
from artsim.generation.settings import GenerationSettings
from artsim.generation.strategies import STRATEGIES, list_strategies
from artsim.generation.variants import build_prompt_spec, write_prompt

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_build_prompt_spec_covers_all_strategies_over_consecutive_seeds():
    for level, strategy_count in (("moderate", 5), ("radical", 10)):
        settings = GenerationSettings(level=level, engine="sdxl")
        strategies = {
            build_prompt_spec("", settings, seed).strategy for seed in range(7, 7 + strategy_count)
        }
        assert strategies == set(list_strategies(level))
        assert len(strategies) == strategy_count


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_truncate_prompt_preserves_transformation_prefix(strategy, clip_tokenizer):
    for seed in range(6):
        prompt_spec = PromptSpec("a cockatoo on a {vase}, " * 30, strategy, seed)
        prompt = truncate_prompt(format_template_prompt(prompt_spec))
        assert prompt.startswith(f"{prompt_spec.prefix} a cockatoo on a {{vase}}")
        assert len(prompt_spec.prefix.split()) >= 4
        assert 70 <= len(clip_tokenizer(prompt).input_ids) <= 77


@given(
    st.lists(st.sampled_from(["wheat", "étoilée,", "星月夜" * 9, "x" * 60, "1889"]), max_size=60)
)
def test_truncate_prompt_removes_only_excess_suffix(words):
    text = " ".join(words)
    assert text.startswith(truncate_prompt(text))
    assert count_tokens(truncate_prompt(text)) <= 77
    assert (
        truncate_prompt(text) == text
        if count_tokens(text) <= 77
        else count_tokens(truncate_prompt(text)) > 30
    )


def test_write_prompt_removes_medium_from_caption():
    settings = GenerationSettings(caption="An oil painting of a mill.", strategy="material")
    prompt = write_prompt(settings)
    assert " of a mill, " in prompt
    assert "oil painting" not in prompt


def test_compose_prompts_continues_prefill_with_chat_model():
    prompt_specs = [
        PromptSpec("a painting of two women in a boat", "technological", 1),
        PromptSpec("a church", "light", 2),
    ]
    prompts = compose_prompts(prompt_specs, GenerationSettings(prompt_model=CHAT_MODEL))
    for prompt_spec, prompt in zip(prompt_specs, prompts, strict=True):
        prefill = f"{prompt_spec.prefix} {prompt_spec.subject}, "
        assert prompt.startswith(prefill)
        assert len(prompt.removeprefix(prefill).split()) >= 3
        assert prompt != format_template_prompt(prompt_spec)
        assert "\n" not in prompt


def test_write_prompt_rejects_model_without_chat_template(blip):
    with pytest.raises(ModelError, match="tiny-blip2 is not a chat model"):
        write_prompt(GenerationSettings(caption="a mill", prompt_model=blip))
