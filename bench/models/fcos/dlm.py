"""The dual-path lightweight module (DLM) and its two paths. Each maps (B, C, H, W) to the same."""

from torch import Tensor, nn

from bench.models.layers import ConvNormAct, Residual, concatenate


class DualPathLightweightModule(nn.Module):
    """The DLM, Eq. 1: w3([A, w1([LSM(A), CA(A)])]) with A = w1(f)."""

    def __init__(
        self,
        channels: int,
        *,
        kernel: int,
        dilation: int,
        merge_kernel: int,
        output_kernel: int,
        own_bypass: bool = False,
    ) -> None:
        super().__init__()
        half = channels // 2
        self.compress = ConvNormAct(channels, half)
        self.bypass = nn.Conv2d(channels, half, 1) if own_bypass else None
        self.spatial = lightweight_spatial_module(half, kernel, dilation)
        self.channel = ChannelAttention(half)
        self.merge = ConvNormAct(channels, half, merge_kernel)
        self.output = ConvNormAct(channels, channels, output_kernel)

    def forward(self, f: Tensor) -> Tensor:
        a = self.compress(f)  # (B, C/2, H, W)
        paths = concatenate([self.spatial(a), self.channel(a)])  # (B, C, H, W)
        bypass = self.bypass(f) if self.bypass else a
        return self.output(concatenate([bypass, self.merge(paths)]))


def lightweight_spatial_module(channels: int, kernel: int, dilation: int) -> nn.Module:
    """The LSM, Section 3.1.2: a dilated depth-wise convolution (Eq. 4), then a bottleneck."""
    return Residual(
        ConvNormAct(
            channels, channels, kernel, dilation=dilation, groups=channels, activation=nn.Identity
        ),
        nn.Conv2d(channels, channels // 2, 1),
        nn.SiLU(),
        nn.Conv2d(channels // 2, channels, 1),
    )


class ChannelAttention(nn.Module):
    """CA, Eq. 7: sigmoid(W SiLU(W G(f))) * f."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weights = nn.Sequential(
            nn.Conv2d(channels, channels // 4, 1),
            nn.SiLU(),
            nn.Conv2d(channels // 4, channels, 1),
            nn.Sigmoid(),
        )

    def forward(self, f: Tensor) -> Tensor:
        return f * self.weights(f.mean(dim=(2, 3), keepdim=True))  # G, Eq. 5: (B, C, 1, 1)
