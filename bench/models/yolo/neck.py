"""YOLOv5's PAN. With an RFAA block after each fusion, it is the paper's AMFFN."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from bench.models.layers import ConvNormAct, upsample_to
from bench.models.yolo.cspdarknet import C3


class Pan(nn.Module):
    """C3, C4, C5 -> F1, F2, F3, with the same shapes."""

    def __init__(self, widths: Sequence[int], refine: Callable[[int], nn.Module]) -> None:
        super().__init__()
        fine, middle, coarse = widths

        def fusion(inputs: int, outputs: int) -> nn.Module:
            return nn.Sequential(C3(inputs, outputs, depth=1, residual=False), refine(outputs))

        self.narrow5 = ConvNormAct(coarse, middle)
        self.top_down4 = fusion(2 * middle, middle)
        self.narrow4 = ConvNormAct(middle, fine)
        self.top_down3 = fusion(2 * fine, fine)
        self.halve3 = ConvNormAct(fine, fine, 3, stride=2)
        self.bottom_up4 = fusion(2 * fine, middle)
        self.halve4 = ConvNormAct(middle, middle, 3, stride=2)
        self.bottom_up5 = fusion(2 * middle, coarse)

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        c3, c4, c5 = features
        t5 = self.narrow5(c5)
        t4 = self.narrow4(self.top_down4(torch.cat([upsample_to(t5, c4), c4], dim=1)))
        f1 = self.top_down3(torch.cat([upsample_to(t4, c3), c3], dim=1))
        f2 = self.bottom_up4(torch.cat([self.halve3(f1), t4], dim=1))
        f3 = self.bottom_up5(torch.cat([self.halve4(f2), t5], dim=1))
        return [f1, f2, f3]
