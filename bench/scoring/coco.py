"""The COCO protocol for boxes, with the default parameters of pycocotools."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from bench.data.split import Split
from bench.geometry.boxes import Flags, Floats, Ints, bounds
from bench.scoring.detections import Detections
from bench.scoring.matches import (
    COCO_POINTS,
    FALSE_POSITIVE,
    IGNORED,
    TRUE_POSITIVE,
    Matches,
    Matching,
    Outcomes,
    average_precisions,
    by_name,
    group_keys,
    percent,
    recalls,
)
from bench.scoring.sizes import AREA_RANGES, outside_ranges

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
MAX_DETECTIONS = 100  # for each image and class

_AT_50, _AT_75 = 0, 5  # columns of IOU_THRESHOLDS


class CocoMatching(NamedTuple):
    by_size: dict[str, Matching]
    rank: Ints  # of each match among those of its image and class


def score_coco(truth: Split, detections: Detections) -> dict[str, Any]:
    """The twelve summary figures, and AP, AP50 and AP75 for each class, in percent."""
    matching = match_coco(truth, detections)
    figures, ap = summarise_coco(matching)
    return {
        **figures,
        "per_class": by_name(truth.classes, ap),
        "per_class_ap50": by_name(truth.classes, ap[:, [_AT_50]]),
        "per_class_ap75": by_name(truth.classes, ap[:, [_AT_75]]),
    }


def summarise_coco(matching: CocoMatching) -> tuple[dict[str, float | None], Floats]:
    """The twelve figures, and the AP of each class at each threshold."""
    sizes = dict(matching.by_size)
    whole = sizes.pop("all")
    ap = average_precisions(whole, COCO_POINTS)
    capped = {n: whole._replace(matches=whole.matches[matching.rank < n]) for n in (1, 10, 100)}
    figures = {
        "map": ap,
        "ap50": ap[:, _AT_50],
        "ap75": ap[:, _AT_75],
        **{f"ap_{size}": average_precisions(each, COCO_POINTS) for size, each in sizes.items()},
        **{f"ar{cap}": recalls(each) for cap, each in capped.items()},
        **{f"ar_{size}": recalls(each) for size, each in sizes.items()},
    }
    return {name: percent(values) for name, values in figures.items()}, ap


def match_coco(truth: Split, detections: Detections) -> CocoMatching:
    classes, objects = len(truth.classes), truth.objects
    detections = detections[np.lexsort((detections.image, -detections.score))]
    rank = _rank_in_group(group_keys(detections, classes))
    detections, rank = detections[rank < MAX_DETECTIONS], rank[rank < MAX_DETECTIONS]
    objects = objects[np.argsort(group_keys(objects, classes), kind="stable")]
    keys, object_keys = group_keys(detections, classes), group_keys(objects, classes)

    boxes = bounds(detections.corners)
    ignored = objects.crowd | outside_ranges(objects.area)  # (ranges, objects)
    # What stays unmatched is a false alarm only within the range that its own area lies in.
    outside = outside_ranges((boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]))
    unmatched = np.where(outside, IGNORED, FALSE_POSITIVE).astype(np.int8)
    outcomes = np.repeat(unmatched[..., None], len(IOU_THRESHOLDS), axis=2)  # (ranges, N, T)
    starts, stops = (np.searchsorted(object_keys, keys, side) for side in ("left", "right"))
    taken = _claim(boxes, starts, stops, bounds(objects.corners), ignored, objects.crowd, outcomes)
    by_size = {
        size: Matching(
            Matches(detections.image, detections.label, detections.score, outcomes[number]),
            objects[~ignored[number]],
            classes,
            detections.corners,
            taken[number, _AT_50, ~ignored[number]],
        )
        for number, size in enumerate(AREA_RANGES)
    }
    return CocoMatching(by_size, rank)


@njit(cache=True)
def _claim(
    boxes: Floats,
    starts: Ints,
    stops: Ints,
    objects: Floats,
    ignored: Flags,
    crowd: Flags,
    outcomes: Outcomes,
) -> Flags:
    """Best first, each box takes its best free object, and an ignored one as a last resort.

    The objects from its start to its stop are those of its image and class. Returns which objects
    were taken, for each range and threshold.
    """
    taken = np.zeros((len(outcomes), len(IOU_THRESHOLDS), len(objects)), dtype=np.bool_)
    iou = np.empty(len(objects))
    for row in range(len(boxes)):
        most = 0.0
        for k in range(starts[row], stops[row]):
            iou[k] = _overlap(boxes[row], objects[k], crowd[k])
            most = max(most, iou[k])
        for column, threshold in enumerate(IOU_THRESHOLDS):
            for size in range(len(outcomes) if most >= threshold else 0):
                best, best_merit = -1, (False, threshold)
                for k in range(starts[row], stops[row]):
                    merit = (not ignored[size, k], iou[k])
                    if not taken[size, column, k] and iou[k] >= threshold and merit >= best_merit:
                        best, best_merit = k, merit
                if best >= 0:
                    taken[size, column, best] = not crowd[best]  # a crowd absorbs any number
                    outcomes[size, row, column] = TRUE_POSITIVE if best_merit[0] else IGNORED
    return taken


@njit(cache=True)
def _overlap(box: Floats, other: Floats, is_crowd: bool) -> float:
    """IoU, except that against a crowd it is the share of the detection that lies inside."""
    width = min(box[2], other[2]) - max(box[0], other[0])
    height = min(box[3], other[3]) - max(box[1], other[1])
    if width <= 0 or height <= 0:
        return 0.0
    shared, own = width * height, (box[2] - box[0]) * (box[3] - box[1])
    return shared / (
        own if is_crowd else own + (other[2] - other[0]) * (other[3] - other[1]) - shared
    )


def _rank_in_group(keys: Ints) -> Ints:
    order = np.argsort(keys, kind="stable")
    rank = np.empty(len(keys), dtype=np.int64)
    rank[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return rank
