"""YOLOv5s's backbone, in the generation that Figure 3 describes: Focus, C3 and SPP."""

from collections.abc import Iterable, Sequence
from typing import cast

from torch import Tensor, nn
from torch.nn import functional as F

from bench.models.layers import ConvNormAct, Residual, concatenate


class StagedBackbone(nn.ModuleList):
    """Four stages in a row: (B, 3, H, W) -> the last three, at strides 8, 16 and 32."""

    def __init__(self, stages: Iterable[nn.Module], widths: Sequence[int]) -> None:
        super().__init__(stages)
        self.channels = list(widths[1:])

    def forward(self, x: Tensor) -> list[Tensor]:
        features = []
        for stage in self:
            x = stage(x)
            features.append(x)
        return features[1:]


class CspDarknet(StagedBackbone):
    def __init__(self, widths: Sequence[int], depths: Sequence[int]) -> None:
        def stage(number: int, *before: nn.Module) -> nn.Module:
            width = widths[number]
            halve = ConvNormAct(width // 2, width, 3, stride=2)
            if number < 3:
                return nn.Sequential(*before, halve, C3(width, width, depths[number]))
            return nn.Sequential(
                halve, Spp(width), C3(width, width, depths[number], residual=False)
            )

        super().__init__([stage(0, Focus(widths[0] // 2)), stage(1), stage(2), stage(3)], widths)


class Focus(nn.Sequential):
    """Each 2x2 patch of pixels becomes 12 channels, which pass through a 3x3."""

    def __init__(self, outputs: int) -> None:
        super().__init__(_Slices(), ConvNormAct(12, outputs, 3))

    def forward(self, images: Tensor) -> Tensor:
        slices, layers = self
        if not self.training:
            return layers(slices(images))
        conv, norm, activation = layers.children()
        # The same as one 6x6 at stride 2, which moves no pixels.
        weight = F.pixel_shuffle(cast(Tensor, conv.weight), 2)
        return activation(norm(F.conv2d(images, weight, stride=2, padding=2)))


class _Slices(nn.Module):
    """(B, C, H, W) -> (B, 4C, H/2, W/2), in the order of nn.PixelUnshuffle."""

    def forward(self, x: Tensor) -> Tensor:
        patches = x.unflatten(3, (-1, 2)).unflatten(2, (-1, 2))  # (B, C, H/2, 2, W/2, 2)
        return patches.permute(0, 2, 4, 1, 3, 5).flatten(3).permute(0, 3, 1, 2)  # channels last


class C3(nn.Module):
    """A cross-stage block: half of the channels pass through bottlenecks, half go around."""

    def __init__(self, inputs: int, outputs: int, depth: int, *, residual: bool = True) -> None:
        super().__init__()
        half = outputs // 2
        bottleneck = Residual if residual else nn.Sequential
        self.through = nn.Sequential(
            ConvNormAct(inputs, half),
            *(
                bottleneck(ConvNormAct(half, half), ConvNormAct(half, half, 3))
                for _ in range(depth)
            ),
        )
        self.around = ConvNormAct(inputs, half)
        self.join = ConvNormAct(outputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.join(concatenate([self.through(x), self.around(x)]))


class Spp(nn.Module):
    """Spatial pyramid pooling: the map beside its maxima over 5, 9 and 13 cells."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.compress = ConvNormAct(channels, channels // 2)
        self.join = ConvNormAct(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        pooled = [self.compress(x)]  # (B, C/2, H, W)
        for _ in range(3):  # 5x5 twice is 9x9, and three times is 13x13
            pooled.append(F.max_pool2d(pooled[-1], 5, stride=1, padding=2))
        return self.join(concatenate(pooled))
