"""The early layers of a ResNet-50, whose activations represent texture."""

from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_weights

from artsim.generation.loading import translate_load_errors
from artsim.generation.settings import STYLE_NETWORK
from artsim.runtime.device import get_device
from artsim.runtime.hub import download_hub_file

# (stage, block). Deeper blocks represent objects, which must not be transferred.
_BLOCKS = ((1, 0), (1, 1), (1, 2), (2, 0), (2, 1), (2, 2), (2, 3), (3, 0), (3, 1))
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class StyleNetwork:
    """A custom forward pass, which differs from the standard ResNet's in two ways.

    It returns each block's bottleneck, which has a quarter of the channels and lacks the residual
    stream's outliers. And it average-pools in strided shortcuts, which otherwise leave a grid.
    """

    def __init__(self, weights: dict[str, Tensor]) -> None:
        self.device = get_device().kind
        # Gradients underflow in float16, and float32 is fast enough on a GPU.
        self.dtype = torch.bfloat16 if get_device().precision == "bfloat16" else torch.float32
        self._layers = {}
        kernel_keys = [key for key, tensor in weights.items() if tensor.ndim == 4]
        for name in (key.removesuffix(".weight") for key in kernel_keys):
            norm_name = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
            mean, variance, scale, shift = (
                weights[f"{norm_name}.{suffix}"]
                for suffix in ("running_mean", "running_var", "weight", "bias")
            )
            fused = fuse_conv_bn_weights(
                weights[f"{name}.weight"], None, mean, variance, 1e-5, scale, shift
            )
            kernel, bias = (tensor.detach().to(self.device, self.dtype) for tensor in fused)
            self._layers[name] = kernel.contiguous(memory_format=torch.channels_last), bias

    def __call__(self, image: Tensor) -> list[Tensor]:
        """Map a (1, 3, height, width) image in [0, 1] to (positions, channels) for each layer."""
        mean, std = (image.new_tensor(values)[:, None, None] for values in (_MEAN, _STD))
        x = ((image - mean) / std).to(self.dtype, memory_format=torch.channels_last)
        feature_maps = [self._apply_convolution("conv1", x, 2).relu_()]
        x = F.max_pool2d(feature_maps[0], 3, 2, 1)
        for stage, block in _BLOCKS:
            name, stride = f"layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1
            bottleneck = self._apply_convolution(f"{name}.conv1", x).relu_()
            feature_maps.append(
                self._apply_convolution(f"{name}.conv2", bottleneck, stride).relu_()
            )
            if (stage, block) == _BLOCKS[-1]:
                break
            if block == 0:
                x = F.avg_pool2d(x, 3, 2, 1) if stride > 1 else x
                x = self._apply_convolution(f"{name}.downsample.0", x)
            x = self._apply_convolution(f"{name}.conv3", feature_maps[-1]).add_(x).relu_()
        return [flatten_feature_map(feature_map) for feature_map in feature_maps]

    def _apply_convolution(self, name: str, x: Tensor, stride: int = 1) -> Tensor:
        kernel, bias = self._layers[name]
        return F.conv2d(x, kernel, bias, stride, kernel.shape[-1] // 2)


def flatten_feature_map(feature_map: Tensor) -> Tensor:
    """Reshape (1, channels, height, width) to (height * width, channels)."""
    return feature_map[0].permute(1, 2, 0).flatten(0, 1)


@cache
def load_style_network() -> StyleNetwork:
    with translate_load_errors(STYLE_NETWORK):
        return StyleNetwork(load_file(download_hub_file(STYLE_NETWORK, "model.safetensors")))
