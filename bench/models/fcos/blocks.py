"""The blocks that Table 5 sets against the DLM. Each maps (B, C, H, W) to the same."""

from torch import nn

from bench.models.fcos.dlm import ChannelAttention
from bench.models.layers import ConvNormAct, Residual


def standard_block(channels: int) -> nn.Module:
    return ConvNormAct(channels, channels, 3)


def basic_block(channels: int) -> nn.Module:
    """ResNet's: two 3x3 convolutions around which the input passes."""
    closing = ConvNormAct(channels, channels, 3, activation=nn.Identity)
    return nn.Sequential(Residual(ConvNormAct(channels, channels, 3), closing), nn.SiLU())


def mbconv(channels: int, expansion: int) -> nn.Module:
    wide = expansion * channels
    return Residual(
        ConvNormAct(channels, wide),
        ConvNormAct(wide, wide, 3, groups=wide),
        ChannelAttention(wide),
        ConvNormAct(wide, channels, activation=nn.Identity),
    )
