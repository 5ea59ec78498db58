"""The PASCAL VOC protocol, which DOTA's Task 1 applies to oriented boxes."""

from typing import Any

import numpy as np

from bench.data.split import MOSTLY_CUT, Split
from bench.geometry.boxes import Flags
from bench.geometry.overlap import pairwise_iou
from bench.scoring.detections import Detections
from bench.scoring.matches import (
    ELEVEN_POINTS,
    FALSE_POSITIVE,
    IGNORED,
    TRUE_POSITIVE,
    Matches,
    average_precisions,
    count_positives,
    percent,
    same_image_and_class,
)

IOU_TO_EXCEED = 0.5


def match_pascal(truth: Split, detections: Detections, ignored: Flags) -> Matches:
    """Each detection claims the object that it overlaps most, and has no second choice.

    Any number of hits on an `ignored` object count neither way. Tied scores keep their order.
    """
    detections = detections[np.argsort(-detections.score, kind="stable")]
    outcome = np.full(len(detections), FALSE_POSITIVE, dtype=np.int8)
    for ranked, objects in same_image_and_class(truth, detections):
        if not len(objects):
            continue
        iou = pairwise_iou(detections.corners[ranked], truth.objects.corners[objects])
        hit = iou.max(axis=1) > IOU_TO_EXCEED
        hits, claimed = ranked[hit], objects[iou.argmax(axis=1)[hit]]
        _, first_claims = np.unique(claimed, return_index=True)
        outcome[hits[first_claims]] = TRUE_POSITIVE
        outcome[hits[ignored[claimed]]] = IGNORED
    return Matches(detections.image, detections.label, detections.score, outcome[:, None])


def score_pascal(
    truth: Split, detections: Detections, *, counts_difficult: bool = False
) -> dict[str, Any]:
    """11-point and all-point AP, in percent. A class without objects stays out of the means."""
    difficult = truth.objects.difficult
    ignored = difficult == MOSTLY_CUT if counts_difficult else difficult > 0
    matches, positives = match_pascal(truth, detections, ignored), count_positives(truth, ~ignored)
    eleven_point = average_precisions(matches, positives, ELEVEN_POINTS)
    all_point = average_precisions(matches, positives, None)
    return {
        "map": percent(eleven_point),
        "map_all_point": percent(all_point),
        "per_class": dict(zip(truth.classes, map(percent, eleven_point), strict=True)),
        "per_class_all_point": dict(zip(truth.classes, map(percent, all_point), strict=True)),
    }
