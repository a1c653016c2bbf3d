import pytest

from artsim.generation.settings import GenerationSettings
from artsim.runtime.errors import ArtsimError


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"level": "extreme"}, "one of moderate, radical"),
        ({"level": "moderate", "strategy": "scale"}, "moderate strategy must be one of colour"),
        ({"engine": "sdxl", "steps": 2}, "leaves no step"),
        ({"strength": float("nan")}, "strength must be"),
        ({"seed": -1}, "seed must be"),
        ({"steps": 2.5}, "must be an integer"),
        ({"side": 512}, "768, 1024"),
        ({"engine": "restyle", "prompt": "a mill"}, "takes no caption, prompt"),
        ({"engine": "sdxl", "style": "poppies"}, "Only the engine restyle"),
        ({"prompt": "x" * 2001}, "2,000 characters"),
    ],
)
def test_settings_reject_invalid_values(options, expected_message):
    with pytest.raises(ArtsimError, match=expected_message):
        GenerationSettings(**options)


def test_default_engine_depends_on_device_and_options(device_setter):
    device_setter("cpu")
    assert GenerationSettings().chosen_engine == "restyle"
    assert GenerationSettings(strategy="scale").chosen_engine == "sdxl"
    device_setter("cuda")
    assert GenerationSettings().chosen_engine == "sdxl"
    assert GenerationSettings(style="poppies").chosen_engine == "restyle"
