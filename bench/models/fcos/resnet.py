"""The ResNet backbone, from timm."""

from typing import Any, Self

import timm
from torch import Tensor, nn

from bench.errors import DetreproError
from bench.spec.models import ResNetSpec


class ResNet(nn.Module):
    """(B, 3, H, W) -> C3, C4 and C5, at strides 8, 16 and 32."""

    def __init__(self, spec: ResNetSpec, *, load_weights: bool) -> None:
        super().__init__()
        self.body = _create(spec, load_weights)
        self.channels: list[int] = self.body.feature_info.channels()
        stem = nn.ModuleList([self.body.conv1, self.body.bn1])
        stages = [stem, self.body.layer1, self.body.layer2, self.body.layer3, self.body.layer4]
        norms = [module for module in self.body.modules() if isinstance(module, nn.BatchNorm2d)]
        frozen_stages = stages[: spec.frozen_stages]
        for module in frozen_stages + ([] if spec.batch_norm == "trained" else norms):
            module.requires_grad_(False)
        self._always_in_eval = frozen_stages + (norms if spec.batch_norm == "frozen" else [])

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.body(images)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self._always_in_eval:
            module.eval()
        return self


def _create(spec: ResNetSpec, load_weights: bool) -> Any:
    try:
        return timm.create_model(
            spec.name,
            pretrained=load_weights,
            features_only=True,
            out_indices=(2, 3, 4),
            **spec.options,
        )
    except Exception as error:  # the hub's client has no one base class for its failures
        needed = "with its ImageNet weights, " if load_weights else ""
        cause = str(error).partition("\n")[0]
        raise DetreproError(f"timm could not give {spec.name} {needed}({cause})") from error
