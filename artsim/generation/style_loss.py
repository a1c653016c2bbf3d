"""The style transfer objective: style and content losses, plus regularizers."""

import torch
from torch import Tensor
from torch.nn import functional as F

from artsim.generation.style_network import StyleNetwork, flatten_feature_map

_CONTENT_LAYERS = (7, 9)
# Consecutive steps cycle through these (x, y) offsets, so that the strides leave no grid artifact.
_SHIFTS = ((0, 0), (3, 5), (6, 3), (5, 6))
_PATCH_WEIGHT = 10
_TOTAL_VARIATION_WEIGHT = 8
_GAMUT_WEIGHT = 100


def compute_matrix_power(covariance: Tensor, exponent: float) -> Tensor:
    values, vectors = torch.linalg.eigh(covariance.cpu())  # MPS does not implement eigh
    return ((vectors * values.clamp_min(1e-8) ** exponent) @ vectors.T).to(covariance.device)


def compute_color_covariance(image: Tensor) -> Tensor:
    """Includes a ridge term, so that the covariance of a gray or uniform image is invertible."""
    return flatten_feature_map(image).T.cov() + 1e-4 * torch.eye(3, device=image.device)


def transfer_colors(image: Tensor, reference: Tensor, weight: float) -> Tensor:
    """Interpolate the color mean and covariance from `image` (`weight` 0) to `reference` (1)."""
    colors = flatten_feature_map(image)
    whitening = compute_matrix_power(compute_color_covariance(image), -0.5)
    coloring = compute_matrix_power(compute_color_covariance(reference), 0.5)
    reference_mean = flatten_feature_map(reference).mean(0)
    transferred = (colors - colors.mean(0)) @ whitening @ coloring + reference_mean
    return colors.lerp(transferred, weight).T.reshape(image.shape).clamp(0, 1)


class _LayerStatistics:
    """The mean and covariance of one layer's activations for the style image."""

    def __init__(self, activations: Tensor) -> None:
        self.mean, self.covariance = activations.float().mean(0), activations.float().T.cov()
        ridge = 0.3 * self.covariance.diag().mean() + 1e-3
        identity = torch.eye(len(self.mean), device=activations.device)
        # Without whitening, a ResNet's few high-variance channels would dominate the distance.
        self.whitening = compute_matrix_power(self.covariance + ridge * identity, -0.5)

    def compute_distance(self, activations: Tensor) -> Tensor:
        mean = activations.mean(0).float()
        covariance = (activations.T @ activations).float() / len(activations) - mean.outer(mean)
        covariance_error = self.whitening @ (covariance - self.covariance) @ self.whitening
        covariance_term = covariance_error.square().sum()
        mean_term = ((mean - self.mean) @ self.whitening).square().sum()
        return ((covariance_term + mean_term + 1e-6) / len(mean)).sqrt()


class StyleLoss:
    def __init__(
        self, network: StyleNetwork, content: Tensor, style: Tensor, content_weight: float
    ) -> None:
        self._network, self._content_weight = network, content_weight
        self._statistics = [_LayerStatistics(activations) for activations in network(style)]
        self._style_patches = F.unfold(style, 3, stride=2)[0]
        views = (self._extract_features(content, index) for index in range(len(_SHIFTS)))
        self._content_targets = [
            {layer: features[layer] for layer in _CONTENT_LAYERS} for features in views
        ]

    def __call__(self, image: Tensor, step: int, generator: torch.Generator) -> Tensor:
        shift_index = step % len(_SHIFTS)
        features = self._extract_features(image, shift_index)
        loss = sum(
            statistics.compute_distance(activations)
            for statistics, activations in zip(self._statistics, features, strict=True)
        )
        for layer, target in self._content_targets[shift_index].items():
            error = (features[layer] - target) @ self._statistics[layer].whitening.to(target.dtype)
            loss += self._content_weight * error.float().square().mean()
        total_variation = image.diff(dim=2).abs().mean() + image.diff(dim=3).abs().mean()
        shifted_image = image[..., step % 3 :, step // 3 % 3 :]
        return (
            loss
            + _PATCH_WEIGHT * self._compute_patch_distance(shifted_image, generator)
            + _TOTAL_VARIATION_WEIGHT * total_variation
            + _GAMUT_WEIGHT * (image - image.clamp(0, 1)).square().mean()
        )

    def _extract_features(self, image: Tensor, shift_index: int) -> list[Tensor]:
        x, y = _SHIFTS[shift_index]
        return self._network(image[..., y : y - 8, x : x - 8])

    def _compute_patch_distance(self, image: Tensor, generator: torch.Generator) -> Tensor:
        """Sliced Wasserstein distance of 3 x 3 patches, for detail below the network's stride."""
        patches = F.unfold(image, 3, stride=3)[0]
        directions = F.normalize(torch.randn(8, 27, generator=generator), dim=1).to(image.device)
        style_patch_count = self._style_patches.shape[1]
        indices = torch.randint(style_patch_count, patches.shape[1:], generator=generator)
        target = (directions @ self._style_patches)[:, indices].sort().values
        return (((directions @ patches).sort().values - target).square().mean() + 1e-10).sqrt()
