"""The coupled and the decoupled head of Figure 6.

Per level, each maps (B, C, H, W) to (B, A, V, H, W): for each of A anchors, x, y, w, h, the angle's
values, the confidence logit and the class logits.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from bench.models.layers import ConvNormAct

STRIDES = (8, 16, 32)
_CONFIDENCE_PRIOR = -4.0  # a logit: at first, nearly everything is background


class Outputs(NamedTuple):
    anchors: int
    box_values: int
    classes: int

    @property
    def box_biases(self) -> list[float]:
        return [0.0] * self.box_values + [_CONFIDENCE_PRIOR]

    @property
    def class_biases(self) -> list[float]:
        return [-math.log(self.classes)] * self.classes  # about equal shares of 1


class PerLevel(nn.ModuleList):
    def forward(self, features: list[Tensor]) -> list[Tensor]:
        return [level(x) for level, x in zip(self, features, strict=True)]


class _Predictor(nn.Conv2d):
    """A 1x1 that gives each anchor as many values as it has `biases` to start from."""

    def __init__(self, channels: int, anchors: int, biases: list[float]) -> None:
        super().__init__(channels, anchors * len(biases), 1)
        self.anchors, self.bias = anchors, nn.Parameter(torch.tensor(biases).repeat(anchors))

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).unflatten(1, (self.anchors, -1))


def coupled_head(channels: Sequence[int], outputs: Outputs) -> nn.Module:
    biases = outputs.box_biases + outputs.class_biases
    return PerLevel(_Predictor(width, outputs.anchors, biases) for width in channels)


def decoupled_head(
    channels: Sequence[int], outputs: Outputs, hidden: int | None = None, depth: int = 2
) -> nn.Module:
    """Without `hidden`, each level keeps its own width."""
    return PerLevel(DecoupledLevel(width, outputs, hidden or width, depth) for width in channels)


class DecoupledLevel(nn.Module):
    """As in YOLOX: one tower for the classes, another for box, angle and confidence."""

    def __init__(self, channels: int, outputs: Outputs, hidden: int, depth: int) -> None:
        super().__init__()

        def tower(biases: list[float]) -> nn.Module:
            layers = (ConvNormAct(hidden, hidden, 3) for _ in range(depth))
            return nn.Sequential(*layers, _Predictor(hidden, outputs.anchors, biases))

        self.stem = ConvNormAct(channels, hidden)
        self.box_tower, self.class_tower = tower(outputs.box_biases), tower(outputs.class_biases)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        return torch.cat([self.box_tower(x), self.class_tower(x)], dim=2)
