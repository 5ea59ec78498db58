"""The COCO protocol for boxes, with the default parameters of pycocotools."""

from typing import Any, NamedTuple

import numpy as np

from bench.data.split import Split
from bench.geometry.boxes import Floats, Ints, bounds
from bench.scoring.coco_matcher import claim, near_pairs, places_in_runs, unpacked
from bench.scoring.detections import Detections
from bench.scoring.matches import (
    COCO_POINTS,
    FALSE_POSITIVE,
    IGNORED,
    TRUE_POSITIVE,
    Matches,
    Matching,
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
    capped = {
        cap: whole._replace(matches=whole.matches.take(np.flatnonzero(matching.rank < cap)))
        for cap in (1, 10, 100)
    }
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
    classes, objects, thresholds = len(truth.classes), truth.objects, len(IOU_THRESHOLDS)
    objects = objects[np.argsort(group_keys(objects, classes), kind="stable")]
    ranking = np.lexsort((detections.image, -detections.score))
    keys = group_keys(detections, classes)[ranking]
    grouped = np.argsort(keys, kind="stable")
    rank = np.empty_like(grouped)
    rank[grouped] = places_in_runs(keys[grouped])
    kept = rank < MAX_DETECTIONS
    grouped = (np.cumsum(kept) - 1)[grouped[kept[grouped]]]
    detections, keys, rank = detections.take(ranking[kept]), keys[kept][grouped], rank[kept]

    boxes = bounds(detections.corners)
    ignored = objects.crowd | outside_ranges(objects.area)  # (ranges, objects)
    pairs = near_pairs(
        boxes.take(grouped, axis=0),
        keys,
        bounds(objects.corners),
        group_keys(objects, classes),
        objects.crowd,
        IOU_THRESHOLDS[0],
    )
    claims = claim(pairs, keys, IOU_THRESHOLDS, ignored, objects.crowd)
    took = np.flatnonzero(claims.matched)
    outside = outside_ranges((boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]))

    by_size = {}
    for number, size in enumerate(AREA_RANGES):
        # What stays unmatched is a false alarm only within the range that its own area lies in.
        unmatched = np.where(outside[number], IGNORED, FALSE_POSITIVE).astype(np.int8)[:, None]
        outcome = np.repeat(unmatched, thresholds, axis=1)
        matched, hit = (unpacked(each[took], number, thresholds) for each in claims[:2])
        otherwise = np.where(matched, IGNORED, unmatched[grouped[took]])
        outcome[grouped[took]] = np.where(hit, TRUE_POSITIVE, otherwise)
        by_size[size] = Matching(
            Matches(detections.image, detections.label, detections.score, outcome),
            objects[~ignored[number]],
            classes,
            detections.corners,
            unpacked(claims.taken, number, thresholds)[~ignored[number], _AT_50],
        )
    return CocoMatching(by_size, rank)
