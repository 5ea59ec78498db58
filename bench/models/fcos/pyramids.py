"""The three pyramids of Table 7. Each maps C3..C5 to P3..P7, all `width` channels wide."""

from collections.abc import Callable, Sequence

from torch import Tensor, nn
from torch.nn import functional as F

from bench.models.layers import upsample_to

Lateral = Callable[[int, int], nn.Module]  # a 1x1 from a stage's channels to the pyramid's


def plain_lateral(inputs: int, outputs: int) -> nn.Module:
    return _linear_conv(inputs, outputs, 1)


class FeaturePyramid(nn.Module):
    """FPN as FCOS uses it: top-down only, with P6 and P7 grown from P5."""

    def __init__(self, channels: Sequence[int], width: int, lateral: Lateral) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(lateral(inputs, width) for inputs in channels)
        self.outputs = nn.ModuleList(_linear_conv(width, width, 3) for _ in channels)
        self.p6 = _linear_conv(width, width, 3, stride=2)
        self.p7 = _linear_conv(width, width, 3, stride=2)

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        p3, p4, p5 = self.fuse(features)
        p6 = self.p6(p5)
        return [p3, p4, p5, p6, self.p7(F.relu(p6))]

    def fuse(self, features: list[Tensor]) -> list[Tensor]:
        l3, l4, t5 = (conv(x) for conv, x in zip(self.laterals, features, strict=True))
        t4 = l4 + upsample_to(t5, l4)
        t3 = l3 + upsample_to(t4, l3)
        return [conv(x) for conv, x in zip(self.outputs, (t3, t4, t5), strict=True)]


class PathAggregation(FeaturePyramid):
    """PAN: the FPN, then a bottom-up path from P3 to P5."""

    def __init__(
        self, channels: Sequence[int], width: int, lateral: Lateral, refined: bool = False
    ) -> None:
        """If `refined`, a 3x3 follows each sum of that path, as in PANet."""
        super().__init__(channels, width, lateral)
        self.p4, self.p5 = (
            _linear_conv(width, width, 3) if refined else nn.Identity() for _ in range(2)
        )
        self.p3_down = _linear_conv(width, width, 3, stride=2)
        self.p4_down = _linear_conv(width, width, 3, stride=2)

    def fuse(self, features: list[Tensor]) -> list[Tensor]:
        p3, p4, p5 = super().fuse(features)
        p4 = self.p4(p4 + self.p3_down(p3))
        return [p3, p4, self.p5(p5 + self.p4_down(p4))]


class ProposedPyramid(nn.Module):
    """Section 3.1: top-down and then bottom-up, through seven blocks that share no weights."""

    def __init__(
        self,
        channels: Sequence[int],
        width: int,
        lateral: Lateral,
        block: Callable[[int], nn.Module],
    ) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(lateral(inputs, width) for inputs in channels)
        self.t5, self.t4, self.p3, self.p4, self.p5, self.p6, self.p7 = (
            block(width) for _ in range(7)
        )

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        l3, l4, l5 = (conv(x) for conv, x in zip(self.laterals, features, strict=True))
        t5 = self.t5(l5)
        t4 = self.t4(l4 + upsample_to(t5, l4))
        p3 = self.p3(l3 + upsample_to(t4, l3))
        p4 = self.p4(t4 + _halved(p3))
        p5 = self.p5(t5 + _halved(p4))
        l6 = _halved(l5)
        p6 = self.p6(l6 + _halved(p5))
        p7 = self.p7(_halved(l6) + _halved(p6))
        return [p3, p4, p5, p6, p7]


def _halved(x: Tensor) -> Tensor:
    return F.max_pool2d(x, 2, ceil_mode=True)  # rounding up, as a strided convolution does


def _linear_conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2)
    nn.init.kaiming_uniform_(conv.weight, a=1)  # no activation follows
    nn.init.zeros_(conv.get_parameter("bias"))
    return conv
