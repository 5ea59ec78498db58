"""Layers that both families use."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bench.models.depthwise import DepthwiseConv

# Logit of 0.01: at first, nearly everything is background (Lin et al., "Focal Loss", 2017).
BACKGROUND_PRIOR = -math.log(99)


class GroupNorm(nn.GroupNorm):
    """In float32, as CUDA's autocast has it. On a CPU, bfloat16 would take six times as long."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.to(self.weight.dtype))


class ConvNormAct(nn.Sequential):
    """A bias-free convolution that keeps the size at stride 1, a normalisation, an activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        *,
        stride: int = 1,
        dilation: int = 1,
        groups: int = 1,
        norm: Callable[[int], nn.Module] = nn.BatchNorm2d,
        activation: Callable[[], nn.Module] = nn.SiLU,
    ) -> None:
        padding = dilation * (kernel - 1) // 2
        is_large = stride == kernel % 2 == 1 and padding > 1 and groups == inputs == outputs
        super().__init__(
            DepthwiseConv(inputs, kernel, dilation, bias=False)
            if is_large
            else nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, groups, bias=False),
            norm(outputs),
            activation(),
        )


class Residual(nn.Sequential):
    """x + layers(x)."""

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for layer in self:
            y = layer(y)
        return x + y


def concatenate(maps: Sequence[Tensor]) -> Tensor:
    """Along channels."""
    # Each one's gradient is a slice with gaps. A CPU's activations take 8 times as long over those.
    for each in maps:
        if each.requires_grad and each.is_cpu and not torch.compiler.is_compiling():
            each.register_hook(_without_gaps)
    return torch.cat(list(maps), dim=1)


def _without_gaps(gradient: Tensor) -> Tensor:
    return gradient.contiguous(memory_format=torch.channels_last)


def product(pairs: Tensor) -> Tensor:
    """(..., 2) -> (...). The gradient of `prod` would wait for the GPU."""
    return pairs[..., 0] * pairs[..., 1]


def upsample_to(x: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(x, size=like.shape[-2:], mode="nearest")


def cell_grid(like: Tensor) -> Tensor:
    """(..., H, W) -> (H, W, 2): the column and row of each cell."""
    rows, columns = (torch.arange(side, device=like.device) for side in like.shape[-2:])
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1)
