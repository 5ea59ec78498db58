"""A network without a loss or a decoding, behind the interface that counting needs."""

from pathlib import Path
from typing import NamedTuple, NoReturn

from torch import Tensor, nn

from bench.errors import DetreproError
from bench.models.detector import Detector, Targets
from bench.models.parts import Make, make
from bench.spec.experiment import Inference
from bench.spec.models import CountedSpec


class Layers(NamedTuple):
    backbone: nn.Module
    neck: nn.Module
    head: nn.Module


class Counted(Detector):
    def __init__(self, layers: Layers) -> None:
        super().__init__()
        self.backbone, self.neck, self.head = layers

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.head(self.neck(self.backbone(self.normalised(images))))

    def losses(self, images: Tensor, targets: Targets) -> NoReturn:
        raise DetreproError("a network that is only counted has no loss")

    def detect(self, images: Tensor, inference: Inference) -> NoReturn:
        raise DetreproError("a network that is only counted cannot detect")


def build_counted(
    spec: CountedSpec, classes: int, imagenet: Path | None, make: Make = make
) -> Counted:
    return Counted(make(spec.choices()["network"], classes))
