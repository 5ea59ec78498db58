"""Our YOLOv5s under the head and loss of yolov5_obb, with its gains for DOTA.

There the angle is a class: one of 180, taught with a circular smooth label (Yang and Yan, 2020).
The rest is YOLOv5's: CIoU on boxes without their angle, and binary cross-entropy throughout.
"""

import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import box_convert, complete_box_iou_loss

from bench.geometry.boxes import Floats, Ints
from bench.models.detector import Candidates, DenseDetector, Losses, Targets
from bench.models.layers import cell_grid
from bench.models.yolo.anchors import fit_anchors
from bench.models.yolo.heads import STRIDES, PerLevel

_ANGLES, _WINDOW = 180, 2  # bins, and the smooth label's deviation in them
_ANCHORS, _ANCHOR_RATIO = 3, 4
_LEAST_SIDE = 1e-3  # pixels; CIoU divides by it
_BALANCE = (4, 1, 0.4)  # of the levels' confidence losses


class _Level(nn.Conv2d):
    """(B, C, H, W) -> (B, H, W, A, 5 + classes + angles)."""

    def __init__(self, channels: int, classes: int, stride: int) -> None:
        super().__init__(channels, _ANCHORS * (5 + classes + _ANGLES), 1)
        bias = self.get_parameter("bias").data.view(_ANCHORS, -1)
        bias[:, 4] += math.log(8 / (640 / stride) ** 2)
        bias[:, 5:] += math.log(0.6 / (classes - 0.99))

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).permute(0, 2, 3, 1).unflatten(-1, (_ANCHORS, -1))


class Yolov5Obb(DenseDetector):
    oriented = True
    anchors: Tensor  # (levels, A, 2)

    def __init__(self, ours: DenseDetector, width: int, classes: int, confidence_gain: float):
        levels = (_Level(width * stride // 2, classes, stride) for stride in STRIDES)
        super().__init__(backbone=ours.backbone, neck=ours.neck, head=PerLevel(levels))
        self.classes, self.confidence_gain = classes, confidence_gain
        self.register_buffer("anchors", torch.ones(len(STRIDES), _ANCHORS, 2))

    def fit_priors(self, boxes: Floats, labels: Ints) -> None:
        fitted = fit_anchors(boxes[:, 2:4], labels, self.anchors.numel() // 2)
        self.anchors.copy_(torch.from_numpy(fitted).view_as(self.anchors))

    def map_losses(self, maps: list[Tensor], targets: Targets) -> Losses:
        levels = zip(maps, STRIDES, self.anchors, _BALANCE, strict=True)
        box, classes, angle, confidence = sum(
            torch.stack([*self._level_losses(*level, targets)]) for level in levels
        ).unbind()  # type: ignore[union-attr]
        side = maps[0].shape[1] * STRIDES[0]
        terms = {
            "box": 0.05 * box,
            "class": 0.5 * self.classes / 80 * classes,
            "angle": 0.5 * angle,
            "confidence": self.confidence_gain * (side / 640) ** 2 * confidence,
        }
        return Losses({name: term * len(maps[0]) for name, term in terms.items()}, divisor=1)

    def decode(self, maps: list[Tensor]) -> Candidates:
        levels = []
        for raw, stride, anchors in zip(maps, STRIDES, self.anchors, strict=True):
            cells = cell_grid(raw[..., 0, 0])[:, :, None]
            logits, labels = raw[..., 5:-_ANGLES].max(dim=-1)
            angles = (raw[..., -_ANGLES:].argmax(dim=-1, keepdim=True) / _ANGLES - 0.5) * math.pi
            boxes = torch.cat([_boxes(raw, cells, stride, anchors), angles], dim=-1)
            scores = raw[..., 4].sigmoid() * logits.sigmoid()
            levels.append([each.flatten(1, 3) for each in (boxes, scores, labels)])
        return Candidates(*(torch.cat(parts, dim=1) for parts in zip(*levels, strict=True)))

    def _level_losses(
        self, raw: Tensor, stride: int, anchors: Tensor, balance: float, targets: Targets
    ) -> Iterator[Tensor]:
        """The means of the box, class, angle and confidence losses."""
        size = torch.tensor(raw.shape[2:0:-1])
        position = targets.boxes[..., None, :2] / stride  # (B, M, 1, 2)
        steps = torch.tensor([[0, 0], [1, 0], [0, 1]]) * torch.where(position % 1 < 0.5, -1, 1)
        cells = position.long() + steps  # (B, M, 3, 2): its own and the two nearest
        ratios = targets.boxes[..., None, 2:4] / anchors
        suits = ratios.maximum(1 / ratios).amax(dim=-1) < _ANCHOR_RATIO  # (B, M, A)
        usable = ((cells >= 0) & (cells < size)).all(dim=-1) & (targets.labels >= 0)[..., None]
        image, slot, cell, anchor = (usable[..., None] & suits[:, :, None]).nonzero(as_tuple=True)
        cells, truth = cells[image, slot, cell], targets.boxes[image, slot]
        place = image, cells[:, 1], cells[:, 0], anchor

        rows, count = raw[place], max(len(truth), 1)
        pair = _boxes(rows, cells, stride, anchors[anchor]), truth[:, :4]
        miss = complete_box_iou_loss(*(box_convert(each, "cxcywh", "xyxy") for each in pair))
        yield miss.sum() / count
        bins = ((truth[:, 4:] / math.pi + 0.5) * _ANGLES).round()
        apart = (torch.arange(_ANGLES) - bins + _ANGLES / 2) % _ANGLES - _ANGLES / 2
        for logits, wanted in (
            (rows[:, 5:-_ANGLES], F.one_hot(targets.labels[image, slot], self.classes).float()),
            (rows[:, -_ANGLES:], (-((apart / _WINDOW) ** 2) / 2).exp()),
        ):
            total = F.binary_cross_entropy_with_logits(logits, wanted, reduction="sum")
            yield total / count / logits.shape[1]
        quality = torch.zeros(raw.shape[:-1]).index_put(place, (1 - miss.detach()).clamp(min=0))
        yield balance * F.binary_cross_entropy_with_logits(raw[..., 4], quality)


def _boxes(raw: Tensor, cells: Tensor, stride: int, anchors: Tensor) -> Tensor:
    doubled = 2 * raw[..., :4].sigmoid()
    sides = (doubled[..., 2:] ** 2 * anchors).clamp(min=_LEAST_SIDE)
    return torch.cat([(cells + doubled[..., :2] - 0.5) * stride, sides], dim=-1)
