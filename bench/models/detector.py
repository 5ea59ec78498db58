"""What the training loop, prediction and timing need from any detector."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

from bench.geometry.boxes import Floats, Ints
from bench.spec.experiment import Inference

PADDING_LABEL = -1


class Targets(NamedTuple):
    """The objects of a batch, padded to the M of its fullest image."""

    boxes: Tensor  # (B, M, 5) in input pixels, as in bench.geometry.boxes
    labels: Tensor  # (B, M); PADDING_LABEL where there is no object


class Candidates(NamedTuple):
    """Scored boxes, with or without a leading batch dimension."""

    boxes: Tensor  # (..., L, 5)
    scores: Tensor  # (..., L)
    labels: Tensor  # (..., L)

    def at(self, index: Tensor | int) -> "Candidates":
        return Candidates(self.boxes[index], self.scores[index], self.labels[index])


class Detector(nn.Module, ABC):
    oriented: bool
    pixel_mean: Tensor
    pixel_std: Tensor

    def __init__(self, *, backbone: nn.Module, neck: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.backbone, self.neck, self.head = backbone, neck, head
        imagenet = 255 * torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
        self.register_buffer("pixel_mean", imagenet[0].view(3, 1, 1), persistent=False)
        self.register_buffer("pixel_std", imagenet[1].view(3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> list[Tensor]:
        """(B, 3, H, W) RGB in 0..255 -> the head's raw map for each level, finest first."""
        return self.head(self.neck(self.backbone((images - self.pixel_mean) / self.pixel_std)))

    def fit_priors(self, boxes: Floats, labels: Ints) -> None:
        """Learn whatever must be known of the training boxes before the first step."""

    @abstractmethod
    def losses(self, maps: list[Tensor], targets: Targets) -> dict[str, Tensor]:
        """The weighted terms whose sum is minimised."""

    @abstractmethod
    def decode(self, maps: list[Tensor]) -> Candidates:
        """A box and its best class for every location of every image."""

    @abstractmethod
    def suppress(self, candidates: Candidates, iou: float) -> Tensor:
        """NMS within each class of one image: the survivors' indices, best first."""

    def select(self, candidates: Candidates, inference: Inference) -> Candidates:
        """One image's detections, best first."""
        candidates = candidates.at(candidates.scores > inference.score_threshold)
        best = candidates.scores.argsort(descending=True, stable=True)
        candidates = candidates.at(best[: inference.max_candidates])
        survivors = self.suppress(candidates, inference.nms_iou)
        return candidates.at(survivors[: inference.max_detections])
