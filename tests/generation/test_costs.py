import pytest

from artsim.generation.costs import CostEstimate, estimate_costs
from artsim.generation.settings import GenerationSettings


@pytest.mark.parametrize(
    ("options", "image_count", "expected_phrases"),
    [
        ({"engine": "sdxl"}, 1, ["6.1 GB", "15 GB", "no GPU, so SDXL is very slow"]),
        ({"engine": "restyle", "describe": True}, 1, ["15 GB", "BLIP-2 are very slow"]),
        ({"engine": "restyle"}, 80_000, ["80,000 pictures is slow"]),
    ],
)
def test_estimate_costs_warns_of_downloads_and_slow_cpu_runs(
    device_setter, options, image_count, expected_phrases
):
    device_setter("cpu")
    costs = estimate_costs(GenerationSettings(**options), image_count)
    assert costs.needs_confirmation
    assert all(phrase in " ".join(costs.messages) for phrase in expected_phrases)


def test_estimate_costs_needs_no_confirmation_for_cheap_runs(device_setter, tiny_settings):
    device_setter("cpu")
    assert not estimate_costs(GenerationSettings(engine="restyle")).needs_confirmation
    device_setter("cuda")
    assert estimate_costs(tiny_settings()) == CostEstimate((), needs_confirmation=False)
