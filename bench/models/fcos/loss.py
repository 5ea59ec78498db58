"""FCOS's target assignment and the three terms of Eq. 14, for a whole batch at once."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import generalized_box_iou_loss, sigmoid_focal_loss

from bench.models.detector import PADDING_LABEL, Targets
from bench.spec.models import FocalSpec


class Predictions(NamedTuple):
    """The head's maps, flattened over all levels."""

    points: Tensor  # (L, 2): the centre of each cell, in pixels
    strides: Tensor  # (L,)
    levels: Tensor  # (L,): 0 for P3 to 4 for P7
    distances: Tensor  # (B, L, 4): left, top, right, bottom, in pixels
    centreness: Tensor  # (B, L) logits
    classes: Tensor  # (B, L, classes) logits


class Assignment(NamedTuple):
    labels: Tensor  # (B, L); PADDING_LABEL for background
    distances: Tensor  # (B, L, 4); meaningless for background


def assign(
    predictions: Predictions, targets: Targets, level_limits: Sequence[int], centre_radius: float
) -> Assignment:
    """Give each location the smallest box that holds it near its centre and suits its level."""
    points = predictions.points[None, :, None]  # (1, L, 1, 2)
    centres, halves = targets.boxes[..., :2], targets.boxes[..., 2:4] / 2  # (B, M, 2)
    off_centre = (points - centres[:, None]).abs()  # (B, L, M, 2)
    inside = (off_centre < halves[:, None]).all(dim=-1)
    central = off_centre.amax(dim=-1) < centre_radius * predictions.strides[:, None]
    reach = (off_centre + halves[:, None]).amax(dim=-1)  # the longest of the four distances
    suited = torch.bucketize(reach, reach.new_tensor(level_limits)) == predictions.levels[:, None]
    eligible = inside & central & suited & (targets.labels != PADDING_LABEL)[:, None]

    area, chosen = torch.where(eligible, halves.prod(dim=-1)[:, None], torch.inf).min(dim=-1)
    labels = torch.where(area.isfinite(), targets.labels.gather(1, chosen), PADDING_LABEL)
    chosen = chosen[..., None].expand(-1, -1, 2)
    offset, half = predictions.points - centres.gather(1, chosen), halves.gather(1, chosen)
    return Assignment(labels, torch.cat([half + offset, half - offset], dim=-1))


def fcos_losses(predictions: Predictions, truth: Assignment, focal: FocalSpec) -> dict[str, Tensor]:
    """Each term is divided by its image's positives, then averaged over the batch."""
    positive = truth.labels != PADDING_LABEL  # (B, L)
    image_weights = 1 / (positive.sum(dim=1, keepdim=True).clamp(min=1) * len(positive))
    weights = image_weights.expand_as(positive)[positive]  # (P,)

    class_numbers = torch.arange(predictions.classes.shape[-1], device=positive.device)
    one_hot = (truth.labels[..., None] == class_numbers).float()
    focal_terms = sigmoid_focal_loss(
        predictions.classes, one_hot, focal.alpha, focal.gamma
    )  # Eq. 10

    wanted = truth.distances[positive]  # (P, 4)
    around_origin = wanted.new_tensor([-1, -1, 1, 1])
    giou_terms = generalized_box_iou_loss(  # Eq. 11
        predictions.distances[positive] * around_origin, wanted * around_origin
    )

    near, far = wanted[:, :2].minimum(wanted[:, 2:]), wanted[:, :2].maximum(wanted[:, 2:])
    centreness = (near / far).prod(dim=1).sqrt()  # Eq. 12
    centreness_terms = F.binary_cross_entropy_with_logits(  # Eq. 13
        predictions.centreness[positive], centreness, reduction="none"
    )
    return {
        "focal": (focal_terms.sum(dim=-1) * image_weights).sum(),
        "giou": (giou_terms * weights).sum(),
        "centreness": (centreness_terms * weights).sum(),
    }
