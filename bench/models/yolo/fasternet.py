"""The FasterNet backbone (Chen et al., CVPR 2023), as Figure 4 uses it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bench.models.layers import ConvNormAct, Residual
from bench.models.yolo.cspdarknet import Spp, StagedBackbone


class PartialConv(nn.Module):
    """PConv, Eq. 1 and 2: a 3x3 on the first quarter of the channels (r = 4 in Eq. 3)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        valid = channels // 4
        self.sizes = [valid, channels - valid]
        self.conv = nn.Conv2d(valid, valid, 3, padding=1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        valid, redundant = x.split(self.sizes, dim=1)  # (B, C/4, H, W), (B, 3C/4, H, W)
        return torch.cat([self.conv(valid), redundant], dim=1)


def faster_block(channels: int) -> nn.Module:
    return Residual(
        PartialConv(channels),
        ConvNormAct(channels, 2 * channels, activation=nn.GELU),
        nn.Conv2d(2 * channels, channels, 1, bias=False),
    )


class HardChannelAttention(nn.Module):
    """RTMDet's, which would explain the pooling and the Hardsigmoid in Figure 2's caption."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weigh = nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x * F.hardsigmoid(self.weigh(x.mean(dim=(2, 3), keepdim=True)))  # by (B, C, 1, 1)


class FasterNet(StagedBackbone):
    def __init__(
        self,
        widths: Sequence[int],
        depths: Sequence[int],
        *,
        spp: bool = False,
        attention: bool = False,
    ) -> None:
        sizes = zip((3, *widths[:-1]), widths, (4, 2, 2, 2), depths, strict=True)
        stages = [
            nn.Sequential(
                nn.Conv2d(inputs, width, patch, stride=patch, bias=False),
                nn.BatchNorm2d(width),
                *(faster_block(width) for _ in range(depth)),
                *([HardChannelAttention(width)] if attention else []),
            )
            for inputs, width, patch, depth in sizes
        ]
        if spp:
            stages[-1].append(Spp(widths[-1]))
        super().__init__(stages, widths)
