"""Neural style transfer, optimized from a coarse scale to a fine one."""

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn import functional as F

from artsim.generation.style_loss import (
    StyleLoss,
    compute_color_covariance,
    compute_matrix_power,
    transfer_colors,
)
from artsim.generation.style_network import load_style_network
from artsim.runtime.progress import Progress, ignore_progress

OUTPUT_AREA = 640 * 480  # pixels; the run time grows with it
_MARGIN = 12  # pixels added and cropped again, since the network leaves artifacts at the borders

# Each hyperparameter is interpolated between its values at these strengths. 0.4 and 0.75 are the
# defaults of the two levels.
_STRENGTHS = (0, 0.4, 0.75, 1)
_CONTENT_WEIGHTS = (12, 2.5, 0.9, 0.3)
_COLOR_TRANSFER_WEIGHTS = (0, 0.35, 1, 1)
_LEARNING_RATES = (0.003, 0.012, 0.02, 0.024)
# The step count at each scale, as a multiple of `steps`. The coarsest scale changes whole shapes.
_STEP_FACTORS_BY_SCALE = {0.4: (0, 0, 1.25, 1.75), 0.65: (0.5, 0.75, 1.25, 1.25), 1.0: (1, 1, 1, 1)}


def transfer_style(
    image: Image.Image,
    style_image: Image.Image,
    *,
    strength: float,
    steps: int,
    seed: int,
    progress: Progress = ignore_progress,
) -> Image.Image:
    def interpolate_values(values: tuple[float, ...]) -> float:
        return float(np.interp(strength, _STRENGTHS, values))

    network, generator = load_style_network(), torch.Generator().manual_seed(seed)
    step_counts = {
        scale: round(steps * interpolate_values(factors))
        for scale, factors in _STEP_FACTORS_BY_SCALE.items()
    }
    content_weight = interpolate_values(_CONTENT_WEIGHTS)
    style_image = _crop_style_image(style_image)
    completed_count, output, previous_content = 0, None, None
    for scale, step_count in step_counts.items():
        if not step_count:
            continue
        style = _convert_to_tensor(style_image, scale, network.device)
        content = _convert_to_tensor(image, scale, network.device)
        content = transfer_colors(content, style, interpolate_values(_COLOR_TRANSFER_WEIGHTS))
        style = transfer_colors(style, content, 1)  # so that a low strength preserves the colors
        initial_image = content
        if output is not None and previous_content is not None:
            # The previous scale's output, plus half of the detail that this scale adds.
            initial_image = _resize_like(output - previous_content / 2, content) + content / 2
        pyramid = _ImagePyramid(_pad_margin(initial_image), style, generator)
        compute_loss = StyleLoss(network, _pad_margin(content), style, content_weight)
        optimizer = pyramid.build_optimizer(interpolate_values(_LEARNING_RATES))
        scheduler = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.2, step_count)
        for step in range(step_count):
            progress(completed_count + step, sum(step_counts.values()), "Repainting")
            optimizer.zero_grad()
            compute_loss(pyramid.render_image(), step, generator).backward()
            optimizer.step()
            scheduler.step()
        output = pyramid.render_image().detach()
        output = output[..., _MARGIN:-_MARGIN, _MARGIN:-_MARGIN].clamp(0, 1)
        completed_count, previous_content = completed_count + step_count, content
    assert output is not None  # the finest scale always has steps
    return Image.fromarray((output[0].permute(1, 2, 0) * 255).round().byte().cpu().numpy())


class _ImagePyramid:
    """An image plus trainable residuals at 4 resolutions, so low frequencies converge quickly."""

    def __init__(self, initial_image: Tensor, style: Tensor, generator: torch.Generator) -> None:
        self._initial_image = initial_image
        height, width = initial_image.shape[2:]
        shapes = [(1, 3, height >> level, width >> level) for level in range(4)]
        # The seeded initialization determines the positions of the brushstrokes.
        noises = [0.01 * torch.randn(shape, generator=generator) for shape in shapes]
        self._residuals = [noise.to(initial_image.device).requires_grad_() for noise in noises]
        # Residuals are in the style's color basis. Unconstrained RGB residuals cause chroma noise.
        color_basis = compute_matrix_power(compute_color_covariance(style), 0.7)
        self._color_basis = 1.7 * color_basis / color_basis.trace()

    def build_optimizer(self, learning_rate: float) -> torch.optim.Optimizer:
        parameter_groups = [
            {"params": [residual], "lr": learning_rate * factor}
            for residual, factor in zip(self._residuals, (0.8, 1, 0.6, 0.6), strict=True)
        ]
        return torch.optim.Adam(parameter_groups, betas=(0.8, 0.99), eps=1e-12)

    def render_image(self) -> Tensor:
        total = self._residuals[-1]
        for residual in self._residuals[-2:0:-1]:
            total = F.interpolate(total, residual.shape[2:], mode="bilinear") + residual
        # A 2 x 2 box filter removes the checkerboard artifact of the network's first stride.
        finest = F.pad(self._residuals[0], (0, 1, 0, 1))
        finest = finest[..., 1:] + finest[..., :-1]
        finest = (finest[..., 1:, :] + finest[..., :-1, :]) / 4
        total = F.interpolate(total, finest.shape[2:], mode="bilinear") + finest
        return self._initial_image + torch.einsum("dc,bchw->bdhw", self._color_basis, total)


def _crop_style_image(image: Image.Image) -> Image.Image:
    """Crop to at most 2:1, and remove a 4% border, where scans show the frame or the paper."""
    width, height = image.size
    return ImageOps.fit(image, (min(width, 2 * height), min(height, 2 * width)), bleed=0.04)


def _convert_to_tensor(image: Image.Image, scale: float, device: str) -> Tensor:
    factor = scale * (OUTPUT_AREA / (image.width * image.height)) ** 0.5
    size = (round(image.width * factor), round(image.height * factor))
    pixels = torch.from_numpy(np.array(image.resize(size, Image.Resampling.LANCZOS)))
    return pixels.to(device).permute(2, 0, 1)[None].contiguous() / 255


def _resize_like(image: Tensor, reference: Tensor) -> Tensor:
    return F.interpolate(image, reference.shape[2:], mode="bicubic")


def _pad_margin(image: Tensor) -> Tensor:
    return F.pad(image, (_MARGIN,) * 4, mode="reflect")
