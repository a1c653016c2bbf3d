"""Diffusion on a ZeroGPU Space. Import this at startup, when ZeroGPU registers GPU functions."""

from collections.abc import Sequence

from PIL import Image

from artsim.runtime.device import is_zerogpu


def run_diffusion_on_zerogpu(
    model_name: str,
    images: Sequence[Image.Image],
    prompts: Sequence[str],
    seeds: Sequence[int],
    *,
    strength: float,
    steps: int,
    guidance: float,
) -> list[Image.Image]:
    """Runs in a forked process, which inherits the cached pipeline and cannot report progress."""
    from artsim.generation.diffusion import get_pipeline, run_diffusion

    pipeline = get_pipeline(model_name).to("cuda")
    return run_diffusion(
        pipeline, images, prompts, seeds, strength=strength, steps=steps, guidance=guidance
    )


if is_zerogpu():
    import spaces

    run_diffusion_on_zerogpu = spaces.GPU(run_diffusion_on_zerogpu)
