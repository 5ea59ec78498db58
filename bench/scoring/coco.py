"""The COCO protocol for boxes, with the default parameters of pycocotools."""

from typing import Any

import numpy as np
from numba import njit

from bench.data.split import Split
from bench.geometry.boxes import Flags, Floats, Ints, bounds
from bench.geometry.overlap import indices_by_group
from bench.scoring.detections import Detections
from bench.scoring.matches import (
    COCO_POINTS,
    FALSE_POSITIVE,
    IGNORED,
    TRUE_POSITIVE,
    Matches,
    Outcomes,
    average_precisions,
    count_positives,
    percent,
    recalls,
    same_image_and_class,
)

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
AREA_RANGES = {
    "all": (0, 1e10),
    "small": (0, 32**2),
    "medium": (32**2, 96**2),
    "large": (96**2, 1e10),
}
MAX_DETECTIONS = 100  # for each image and class

_AT_50, _AT_75 = 0, 5  # columns of IOU_THRESHOLDS


def score_coco(truth: Split, detections: Detections) -> dict[str, Any]:
    """The twelve summary figures, and AP, AP50 and AP75 for each class, in percent."""
    detections = detections[np.lexsort((detections.image, -detections.score))]
    rank = _rank_in_image_and_class(detections, len(truth.classes))
    detections, rank = detections[rank < MAX_DETECTIONS], rank[rank < MAX_DETECTIONS]
    matched = match_coco(truth, detections)
    ap = {size: average_precisions(*matched[size], COCO_POINTS) for size in AREA_RANGES}
    matches, positives = matched["all"]
    sizes = [size for size in AREA_RANGES if size != "all"]

    def per_class(values: Floats) -> dict[str, float | None]:
        return dict(zip(truth.classes, map(percent, values), strict=True))

    return {
        "map": percent(ap["all"]),
        "ap50": percent(ap["all"][:, _AT_50]),
        "ap75": percent(ap["all"][:, _AT_75]),
        **{f"ap_{size}": percent(ap[size]) for size in sizes},
        **{f"ar{cap}": percent(recalls(matches[rank < cap], positives)) for cap in (1, 10, 100)},
        **{f"ar_{size}": percent(recalls(*matched[size])) for size in sizes},
        "per_class": per_class(ap["all"]),
        "per_class_ap50": per_class(ap["all"][:, [_AT_50]]),
        "per_class_ap75": per_class(ap["all"][:, [_AT_75]]),
    }


def match_coco(truth: Split, detections: Detections) -> dict[str, tuple[Matches, Ints]]:
    """For each area range, the matches of detections sorted best first, and the positives."""
    objects = truth.objects
    boxes, object_boxes = bounds(detections.corners), bounds(objects.corners)
    ignored = objects.crowd | _outside_ranges(objects.area)  # (ranges, objects)
    # What stays unmatched is a false alarm only within the range that its own area lies in.
    unmatched = np.where(_outside_ranges(_areas(boxes)), IGNORED, FALSE_POSITIVE).astype(np.int8)
    outcomes = np.repeat(unmatched[..., None], len(IOU_THRESHOLDS), axis=2)  # (ranges, N, T)
    for ranked, candidates in same_image_and_class(truth, detections):
        if len(candidates):
            iou = _overlap(boxes[ranked], object_boxes[candidates], objects.crowd[candidates])
            _claim(iou, ranked, candidates, ignored, objects.crowd, outcomes)
    return {
        size: (
            Matches(detections.image, detections.label, detections.score, outcomes[number]),
            count_positives(truth, ~ignored[number]),
        )
        for number, size in enumerate(AREA_RANGES)
    }


@njit(cache=True)
def _claim(
    iou: Floats, ranked: Ints, objects: Ints, ignored: Flags, crowd: Flags, outcomes: Outcomes
) -> None:
    """Each detection takes its best free object, and an ignored one only if no other will do."""
    for size in range(len(outcomes)):
        for column, threshold in enumerate(IOU_THRESHOLDS):
            taken = np.zeros(len(objects), dtype=np.bool_)
            for row, detection in enumerate(ranked):
                best, best_merit = -1, (False, threshold)
                for k, candidate in enumerate(objects):
                    merit = (not ignored[size, candidate], iou[row, k])
                    if not taken[k] and iou[row, k] >= threshold and merit >= best_merit:
                        best, best_merit = k, merit
                if best >= 0:
                    taken[best] = not crowd[objects[best]]  # a crowd absorbs any number
                    outcomes[size, detection, column] = TRUE_POSITIVE if best_merit[0] else IGNORED


def _overlap(boxes: Floats, objects: Floats, crowd: Flags) -> Floats:
    """IoU, except that against a crowd it is the share of the detection that lies inside."""
    low = np.maximum(boxes[:, None, :2], objects[:, :2])
    shared = (np.minimum(boxes[:, None, 2:], objects[:, 2:]) - low).clip(min=0).prod(axis=2)
    own = _areas(boxes)[:, None]
    union = np.where(crowd, own, own + _areas(objects) - shared)
    return np.divide(shared, union, out=np.zeros_like(shared), where=shared > 0)


def _areas(boxes: Floats) -> Floats:
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)


def _outside_ranges(areas: Floats) -> Flags:
    return np.stack([(areas < low) | (areas > high) for low, high in AREA_RANGES.values()])


def _rank_in_image_and_class(detections: Detections, classes: int) -> Ints:
    rank = np.empty(len(detections), dtype=np.int64)
    for group in indices_by_group(detections.image * classes + detections.label):
        rank[group] = np.arange(len(group))
    return rank
