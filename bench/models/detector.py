"""What the training loop, prediction and timing need from any detector."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torchvision.ops import batched_nms, box_convert

from bench.geometry.boxes import Floats, Ints, box_corners
from bench.geometry.overlap import suppress
from bench.spec.experiment import Inference

PADDING_LABEL = -1
IGNORED_LABEL = -2  # too little of it shows to teach it, and too much to call it background


class Targets(NamedTuple):
    """The objects of a batch, padded to the M of its fullest image."""

    boxes: Tensor  # (B, M, 5) in input pixels, as in bench.geometry.boxes
    labels: Tensor  # (B, M): a class, IGNORED_LABEL or PADDING_LABEL

    def at(self, images: slice) -> "Targets":
        return Targets(self.boxes[images], self.labels[images])


class Candidates(NamedTuple):
    """Scored boxes, with or without a leading batch dimension."""

    boxes: Tensor  # (..., L, 5)
    scores: Tensor  # (..., L)
    labels: Tensor  # (..., L)

    def at(self, index: Tensor | int) -> "Candidates":
        return Candidates(self.boxes[index], self.scores[index], self.labels[index])


class Losses(NamedTuple):
    """Undivided, so that the parts of a batch add up to the loss of the whole."""

    sums: dict[str, Tensor]
    divisor: Tensor | int

    def weighted(self, weights: Sequence[float]) -> "Losses":
        pairs = zip(self.sums.items(), weights, strict=True)
        return Losses({name: weight * term for (name, term), weight in pairs}, self.divisor)


class Detector(nn.Module, ABC):
    """Images are (B, 3, H, W) RGB in 0..255 on the model's device; targets are on the host."""

    oriented = False
    pixel_mean: Tensor
    pixel_std: Tensor

    def __init__(self) -> None:
        super().__init__()
        imagenet = 255 * torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
        self.register_buffer("pixel_mean", imagenet[0].view(3, 1, 1), persistent=False)
        self.register_buffer("pixel_std", imagenet[1].view(3, 1, 1), persistent=False)

    def normalised(self, images: Tensor) -> Tensor:
        # By whole rows, since a CPU takes ten times as long over three channels at a time.
        width = images.shape[-1]
        mean, std = (each.flatten().repeat(width) for each in (self.pixel_mean, self.pixel_std))
        rows = images.permute(0, 2, 3, 1).flatten(2)  # (B, H, 3 W)
        return ((rows - mean) / std).unflatten(2, (width, 3)).permute(0, 3, 1, 2)

    def fit_priors(self, boxes: Floats, labels: Ints) -> None:
        """Learn whatever must be known of the training boxes before the first step."""

    def parts(self) -> dict[str, list[nn.Module]]:
        """The modules of the backbone, the neck and the head. By default, the rest is the head."""
        children = dict(self.named_children())
        named = {
            key: [children.pop(key)] if key in children else [] for key in ("backbone", "neck")
        }
        return {**named, "head": [*children.values()]}

    @abstractmethod
    def forward(self, images: Tensor) -> Any:
        """The network alone, as it is counted and timed."""

    @abstractmethod
    def losses(self, images: Tensor, targets: Targets) -> Losses:
        """The weighted terms whose sum is minimised."""

    @abstractmethod
    def detect(self, images: Tensor, inference: Inference) -> list[Candidates]:
        """Each image's detections, best first."""

    def suppress(self, candidates: Candidates, iou: float) -> Tensor:
        """NMS within each class of one image: the survivors' indices, best first."""
        if self.oriented:
            sides, scores = (values.double().cpu().numpy() for values in candidates[:2])
            survivors = suppress(box_corners(sides), scores, candidates.labels.cpu().numpy(), iou)
            return torch.from_numpy(survivors).to(candidates.scores.device)
        boxes = box_convert(candidates.boxes[:, :4], "cxcywh", "xyxy")
        return batched_nms(boxes, candidates.scores, candidates.labels, iou)

    def select(self, candidates: Candidates, inference: Inference) -> Candidates:
        """From one image's candidates to its detections."""
        candidates = candidates.at(candidates.scores > inference.score_threshold)
        best = candidates.scores.argsort(descending=True, stable=True)
        candidates = candidates.at(best[: inference.max_candidates])
        survivors = self.suppress(candidates, inference.nms_iou)
        return candidates.at(survivors[: inference.max_detections])


class DenseDetector(Detector):
    """One that predicts a box at every location of a few feature maps."""

    strides: Sequence[int] = ()  # of those maps, where the decoding relies on them

    def __init__(self, *, backbone: nn.Module, neck: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.backbone, self.neck, self.head = backbone, neck, head

    def forward(self, images: Tensor) -> list[Tensor]:
        """The head's raw map for each level, finest first."""
        return self.head(self.neck(self.backbone(self.normalised(images))))

    @abstractmethod
    def map_losses(self, maps: list[Tensor], targets: Targets) -> Losses: ...

    @abstractmethod
    def decode(self, maps: list[Tensor]) -> Candidates:
        """As many scored boxes for each image as it has locations."""

    def losses(self, images: Tensor, targets: Targets) -> Losses:
        maps = self(images)
        with torch.autocast(images.device.type, enabled=False):  # boxes need float32
            return self.map_losses([level.float() for level in maps], targets)

    def detect(self, images: Tensor, inference: Inference) -> list[Candidates]:
        candidates = self.decode(self(images))
        if not (candidates.scores.isfinite().all() & candidates.boxes.isfinite().all()):
            raise FloatingPointError  # or a NaN would pass for an image with nothing in it
        return [self.select(candidates.at(row), inference) for row in range(len(images))]
