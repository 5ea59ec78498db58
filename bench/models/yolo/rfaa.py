"""The receptive field adaptive adjustment (RFAA) block of Figure 5."""

import torch
from timm.layers.norm import LayerNorm2d
from torch import Tensor, nn

from bench.models.depthwise import DepthwiseConv
from bench.models.layers import Residual


class ReceptiveFieldGate(nn.Module):
    """Eq. 5: at each position, weigh a near and a far view of the map."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = channels // 2
        self.near = DepthwiseConv(channels, 5)
        self.far = DepthwiseConv(channels, 7, dilation=3)
        self.compress_near = nn.Conv2d(channels, half, 1)
        self.compress_far = nn.Conv2d(channels, half, 1)
        self.weigh = nn.Conv2d(2, 2, 7, padding=3)
        self.expand = nn.Conv2d(half, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        y1 = self.near(x)  # (B, C, H, W); sees 5 cells across
        y2 = self.far(y1)  # sees 23
        y1, y2 = self.compress_near(y1), self.compress_far(y2)  # (B, C/2, H, W)
        y3 = torch.cat([y1, y2], dim=1)
        pooled = torch.stack([y3.amax(dim=1), y3.mean(dim=1)], dim=1)  # (B, 2, H, W)
        w = self.weigh(pooled).sigmoid()
        return x * self.expand(w[:, :1] * y1 + w[:, 1:] * y2)


class Rfaa(nn.Sequential):
    """(B, C, H, W) -> (B, C, H, W), laid out as a Transformer block."""

    def __init__(self, channels: int, *, projections: bool = True, expansion: int = 4) -> None:
        """`projections` are the 1x1 convolutions before and after the gate."""
        before = [nn.Conv2d(channels, channels, 1), nn.GELU()] if projections else []
        gate = ReceptiveFieldGate(channels)
        after = [nn.Conv2d(channels, channels, 1)] if projections else []
        feed_forward = Residual(  # Eq. 4
            LayerNorm2d(channels),
            nn.Conv2d(channels, expansion * channels, 1),
            nn.ReLU(),
            nn.Conv2d(expansion * channels, channels, 1),
        )
        super().__init__(Residual(LayerNorm2d(channels), *before, gate, *after), feed_forward)
