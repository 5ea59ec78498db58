"""Large and dilated depth-wise convolutions, which oneDNN trains 5 to 20 times too slowly."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class DepthwiseConv(nn.Conv2d):
    """Keeps the size. It is nn.Conv2d, but for the way in which it trains on a CPU.

    With dilation d, only cells that agree modulo d meet. So the d x d interleaved sub-grids are
    convolved as separate images without dilation.
    """

    def __init__(self, channels: int, kernel: int, dilation: int = 1, *, bias: bool = True) -> None:
        padding = dilation * (kernel // 2)
        super().__init__(channels, channels, kernel, 1, padding, dilation, channels, bias)

    def forward(self, x: Tensor) -> Tensor:
        (batch, _, height, width), d = x.shape, self.dilation[0]
        # Sub-grids of one cell would have 1x1 kernels, which PyTorch convolves one group at a time.
        if not (self.training and x.is_cpu) or max(height, width) <= d:
            return super().forward(x)
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else x.dtype
        cells = F.pad(x.to(dtype), (0, -width % d, 0, -height % d))
        cells = cells.permute(0, 2, 3, 1).unflatten(2, (-1, d)).unflatten(1, (-1, d))
        grids = cells.permute(0, 2, 4, 1, 3, 5).flatten(0, 2)  # (B d d, H/d, W/d, C)
        grids = _Convolve.apply(grids.permute(0, 3, 1, 2), self.weight.to(dtype))
        cells = grids.permute(0, 2, 3, 1).unflatten(0, (batch, d, d)).permute(0, 3, 1, 4, 2, 5)
        y = cells.flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)[..., :height, :width]
        y = y.contiguous(memory_format=torch.channels_last)
        return y if self.bias is None else y + self.bias.to(dtype)[:, None, None]


class _Convolve(torch.autograd.Function):
    """Both gradients are forward convolutions too, which have fast kernels at any size."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        return F.conv2d(x, weight, padding=weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        x, weight = context.saved_tensors
        (batch, channels, height, width), padding = x.shape, weight.shape[-1] // 2
        of_x = F.conv2d(gradient, weight.flip(2, 3), padding=padding, groups=channels)
        # Each of the B C maps is convolved with its own gradient as the kernel: (1, B C, K, K).
        maps = x.permute(2, 3, 0, 1).reshape(1, height, width, -1).permute(0, 3, 1, 2)
        kernels = gradient.reshape(-1, 1, height, width)
        of_each = F.conv2d(maps, kernels, padding=padding, groups=batch * channels)
        return of_x, of_each.reshape(batch, *weight.shape).sum(dim=0)
