"""YOLOv5's PAN. With an RFAA block after each fusion, it is the paper's AMFFN."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from bench.models.layers import ConvNormAct, upsample_to
from bench.models.yolo.cspdarknet import C3


class Pan(nn.Module):
    """C3, C4, C5 -> F1, F2, F3, which have `widths`, or else the backbone's `channels`."""

    def __init__(
        self,
        channels: Sequence[int],
        refine: Callable[[int], nn.Module],
        widths: Sequence[int] | None = None,
        place: str = "after-fusions",
    ) -> None:
        super().__init__()
        c3, c4, c5 = channels
        self.channels = fine, middle, coarse = widths or channels

        def fusion(inputs: int, outputs: int, *, is_output: bool = True) -> nn.Module:
            block = C3(inputs, outputs, depth=1, residual=False)
            if place == "inside-c3":
                block.through[1] = refine(outputs // 2)
            is_followed = place == "after-fusions" or (place == "on-outputs" and is_output)
            return nn.Sequential(block, refine(outputs) if is_followed else nn.Identity())

        self.narrow5 = ConvNormAct(c5, middle)
        self.top_down4 = fusion(middle + c4, middle, is_output=False)
        self.narrow4 = ConvNormAct(middle, fine)
        self.top_down3 = fusion(fine + c3, fine)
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
