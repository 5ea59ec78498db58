"""The PASCAL VOC protocol, which DOTA's Task 1 applies to oriented boxes."""

from typing import Any

import numpy as np

from bench.data.split import MOSTLY_CUT, Objects, Split
from bench.geometry.boxes import Flags, Ints, areas
from bench.geometry.overlap import NOTHING, overlaps
from bench.scoring.detections import Detections
from bench.scoring.matches import (
    ELEVEN_POINTS,
    FALSE_POSITIVE,
    IGNORED,
    TRUE_POSITIVE,
    Matches,
    Matching,
    average_precisions,
    by_name,
    group_keys,
    percent,
)
from bench.scoring.sizes import AREA_RANGES, outside_ranges

IOU_TO_EXCEED = 0.5


def claimed_objects(truth: Split, detections: Detections) -> Ints:
    """The object that each detection overlaps most, if by enough. It has no second choice."""
    classes, objects = len(truth.classes), truth.objects
    best, iou = overlaps(
        detections.corners,
        group_keys(detections, classes),
        objects.corners,
        group_keys(objects, classes),
    ).best(len(detections))
    return np.where(iou > IOU_TO_EXCEED, best, NOTHING)


def ignored_objects(objects: Objects, *, counts_difficult: bool = False) -> Flags:
    hard = objects.difficult == MOSTLY_CUT if counts_difficult else objects.difficult > 0
    return hard | objects.crowd


def match_pascal(
    truth: Split, detections: Detections, *, counts_difficult: bool = False
) -> Matching:
    """The best claim on an object is a hit, and claims on an ignored one count neither way."""
    detections = detections.best_first()
    ignored = ignored_objects(truth.objects, counts_difficult=counts_difficult)
    return _settled(truth, detections, claimed_objects(truth, detections), ignored, False)


def match_pascal_by_size(
    truth: Split, detections: Detections, *, counts_difficult: bool = False
) -> dict[str, Matching]:
    """As in COCO, objects of another size are ignored, and so are false alarms of another size."""
    detections = detections.best_first()
    ignored = ignored_objects(truth.objects, counts_difficult=counts_difficult)
    claimed = claimed_objects(truth, detections)
    outside = outside_ranges(truth.objects.area), outside_ranges(areas(detections.corners))
    return {
        size: _settled(truth, detections, claimed, ignored | objects, excused)
        for size, objects, excused in zip(AREA_RANGES, *outside, strict=True)
    }


def _settled(
    truth: Split, detections: Detections, claimed: Ints, ignored: Flags, excused: Flags | bool
) -> Matching:
    """An `excused` detection may be a hit, but never a false positive."""
    claims = np.flatnonzero(claimed != NOTHING)
    _, first_claims = np.unique(claimed[claims], return_index=True)
    outcome = np.full(len(detections), FALSE_POSITIVE, dtype=np.int8)
    outcome[excused] = IGNORED
    outcome[claims[first_claims]] = TRUE_POSITIVE
    outcome[claims[ignored[claimed[claims]]]] = IGNORED
    matches = Matches(detections.image, detections.label, detections.score, outcome[:, None])
    found = np.isin(np.flatnonzero(~ignored), claimed)
    return Matching(matches, truth.objects[~ignored], len(truth.classes), detections.corners, found)


def score_pascal(
    truth: Split, detections: Detections, *, counts_difficult: bool = False
) -> dict[str, Any]:
    """11-point and all-point AP, in percent. A class without objects stays out of the means."""
    matching = match_pascal(truth, detections, counts_difficult=counts_difficult)
    eleven_point = average_precisions(matching, ELEVEN_POINTS)
    all_point = average_precisions(matching, None)
    return {
        "map": percent(eleven_point),
        "map_all_point": percent(all_point),
        "per_class": by_name(truth.classes, eleven_point),
        "per_class_all_point": by_name(truth.classes, all_point),
    }
