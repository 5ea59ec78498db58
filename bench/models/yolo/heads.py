"""The coupled and the decoupled head of Figure 6.

Per level, each maps (B, C, H, W) to (B, A, 6 + classes, H, W): for each of A anchors, x, y, w, h,
the angle, the confidence logit and the class logits.
"""

import torch
from torch import Tensor, nn

from bench.models.layers import BACKGROUND_PRIOR, ConvNormAct

STRIDES = (8, 16, 32)
ANCHORS_PER_LEVEL = 3
BOX_VALUES = 5
CONFIDENCE = 5  # its index among an anchor's values


class PerLevel(nn.ModuleList):
    def forward(self, features: list[Tensor]) -> list[Tensor]:
        return [level(x) for level, x in zip(self, features, strict=True)]


class _Predictor(nn.Conv2d):
    """A 1x1 that gives each anchor some box values, which start at 0, and then some logits."""

    def __init__(self, channels: int, box_values: int, logits: int) -> None:
        super().__init__(channels, ANCHORS_PER_LEVEL * (box_values + logits), 1)
        priors = torch.tensor([0.0] * box_values + [BACKGROUND_PRIOR] * logits)
        self.bias = nn.Parameter(priors.repeat(ANCHORS_PER_LEVEL))

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).unflatten(1, (ANCHORS_PER_LEVEL, -1))


class CoupledLevel(_Predictor):
    def __init__(self, channels: int, classes: int) -> None:
        super().__init__(channels, BOX_VALUES, logits=1 + classes)


class DecoupledLevel(nn.Module):
    """As in YOLOX: one tower for the classes, another for box, angle and confidence."""

    def __init__(self, channels: int, classes: int, hidden: int) -> None:
        super().__init__()

        def tower(predictor: nn.Module) -> nn.Module:
            return nn.Sequential(*(ConvNormAct(hidden, hidden, 3) for _ in range(2)), predictor)

        self.stem = ConvNormAct(channels, hidden)
        self.box_tower = tower(_Predictor(hidden, BOX_VALUES, logits=1))
        self.class_tower = tower(_Predictor(hidden, 0, logits=classes))

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        return torch.cat([self.box_tower(x), self.class_tower(x)], dim=2)
