"""The standard and the light head of Figure 8. One head serves all five levels."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bench.models.layers import BACKGROUND_PRIOR, ConvNormAct, GroupNorm, Residual

STRIDES = (8, 16, 32, 64, 128)
_TENSORS = ("weight", "bias")


class FcosHead(nn.Module):
    """Per level, (B, C, H, W) -> (B, 5 + classes, H, W).

    The channels are the log of four distances in strides (left, top, right, bottom), the
    centre-ness logit, and the class logits.
    """

    def __init__(
        self, trunk: nn.Module, tower: Callable[[int], nn.Module], width: int, classes: int
    ) -> None:
        super().__init__()
        self.trunk = trunk
        self.class_tower, self.box_tower = tower(width), tower(width)
        self.distances = _predictor(width, 4)
        self.centreness = _predictor(width, 1)
        self.classes = _predictor(width, classes, prior=BACKGROUND_PRIOR)
        self.level_scales = nn.Parameter(torch.ones(len(STRIDES)))

    def forward(self, pyramid: list[Tensor]) -> list[Tensor]:
        maps = []
        for level, features in enumerate(pyramid):
            shared = self.trunk(features)
            distances, centreness = self._box_outputs(self.box_tower(shared))
            classes = self.classes(self.class_tower(shared))
            maps.append(torch.cat([distances * self.level_scales[level], centreness, classes], 1))
        return maps

    def _box_outputs(self, x: Tensor) -> Sequence[Tensor]:
        layers = self.distances, self.centreness
        if not self.training:
            return [layer(x) for layer in layers]
        # As one convolution, which takes no longer than either.
        weight, bias = (torch.cat([getattr(each, k) for each in layers]) for k in _TENSORS)
        return F.conv2d(x, weight, bias, padding=1).split([4, 1], dim=1)


def standard_head(width: int, classes: int, tower_depth: int) -> FcosHead:
    """Figure 8a: two towers of 3x3 convolutions."""
    return FcosHead(nn.Identity(), partial(_tower, depth=tower_depth), width, classes)


def light_head(width: int, classes: int) -> FcosHead:
    """Figure 8b: one widening, depth-wise trunk for both tasks, then towers of one layer."""
    return FcosHead(_inverted_residual(width), partial(_tower, depth=1), width, classes)


def inverted_head(width: int, classes: int) -> FcosHead:
    """Another reading of Figure 8b: each tower is one widening, depth-wise block."""
    return FcosHead(nn.Identity(), _inverted_residual, width, classes)


def _inverted_residual(width: int) -> nn.Module:
    wide = 2 * width
    return Residual(
        ConvNormAct(width, wide, norm=_group_norm, activation=nn.ReLU),
        ConvNormAct(wide, wide, 3, groups=wide, norm=_group_norm),
        nn.Conv2d(wide, width, 1),
    )


def _predictor(width: int, outputs: int, prior: float = 0) -> nn.Module:
    conv = nn.Conv2d(width, outputs, 3, padding=1)
    nn.init.normal_(conv.weight, std=0.01)
    nn.init.constant_(conv.get_parameter("bias"), prior)
    return conv


def _tower(width: int, depth: int) -> nn.Module:
    # PyTorch's initial weights: about the references' 0.01 at paper size, and right for any width.
    layers = (
        ConvNormAct(width, width, 3, norm=_group_norm, activation=nn.ReLU) for _ in range(depth)
    )
    return nn.Sequential(*layers)


def _group_norm(channels: int) -> nn.Module:
    # 32 groups at paper size. Narrow models get fewer, so that a 1x1 map still has a variance.
    return GroupNorm(math.gcd(32, channels // 2), channels)
