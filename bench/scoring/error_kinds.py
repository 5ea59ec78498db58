"""The points of AP50 that each kind of error costs, after TIDE (Bolya et al., 2020).

Which detections are hits is the benchmark's decision. docs/tools.md states the rules.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.data.split import Objects
from bench.geometry.boxes import Floats, Ints, areas, oriented_boxes, turned_to
from bench.geometry.overlap import NOTHING, Overlaps, overlaps, paired_iou
from bench.scoring.matches import (
    FALSE_POSITIVE,
    IGNORED,
    TRUE_POSITIVE,
    Matching,
    average_precisions,
)

KINDS = ("classification", "localisation", "both", "duplicate", "background", "missed")
ORIENTED_KINDS = (*KINDS, "angle")
FOREGROUND_IOU, BACKGROUND_IOU = 0.5, 0.1
# TIDE's, on every benchmark: 11 levels would move in steps larger than most kinds cost.
RECALL_LEVELS = np.arange(101) / 100

_HIT = -1


class _Diagnosis(NamedTuple):
    """Of each detection."""

    kind: NDArray[np.int8]  # index into ORIENTED_KINDS, or _HIT
    finds: Ints  # the object that it alone would find once mended, or NOTHING


def error_costs(matching: Matching, *, oriented: bool) -> dict[str, float]:
    """What AP50 gains when one kind is mended and the others stay, so the costs do not add up."""
    matches = matching.matches
    matching = matching._replace(matches=replace(matches, outcome=matches.outcome[:, :1]))
    diagnosis, before = _diagnose(matching, oriented), _ap50(matching, matching)
    return {
        kind: max(_ap50(_mended(matching, diagnosis, kind), matching) - before, 0.0)
        for kind in (ORIENTED_KINDS if oriented else KINDS)
    }


def _diagnose(matching: Matching, oriented: bool) -> _Diagnosis:
    matches, objects = matching.matches, matching.sought
    wrong = np.flatnonzero(matches.outcome[:, 0] != TRUE_POSITIVE)
    corners = matching.corners[wrong]
    pairs = overlaps(corners, matches.image[wrong], objects.corners, objects.image)
    same_class = matches.label[wrong][pairs.first] == objects.label[pairs.second]
    own, own_iou = pairs.where(same_class).best(len(wrong))
    other, other_iou = pairs.where(~same_class).best(len(wrong))
    turnable = pairs.where(same_class & (own_iou[pairs.first] <= FOREGROUND_IOU) & oriented)
    aligned, aligned_iou = _once_aligned(turnable, corners, objects).best(len(wrong))

    rules = {  # the first that holds decides
        "angle": (aligned_iou > FOREGROUND_IOU, aligned),
        "localisation": ((own_iou >= BACKGROUND_IOU) & (own_iou <= FOREGROUND_IOU), own),
        "classification": (other_iou >= FOREGROUND_IOU, other),
        "duplicate": (own_iou > FOREGROUND_IOU, NOTHING),
        "background": (other_iou <= BACKGROUND_IOU, NOTHING),
        "both": (other_iou > BACKGROUND_IOU, NOTHING),
    }
    holds, targets = zip(*rules.values(), strict=True)
    kind, finds = np.full(len(matches), _HIT, np.int8), np.full(len(matches), NOTHING)
    kind[wrong] = np.select(holds, [ORIENTED_KINDS.index(name) for name in rules])
    # An object goes to the best-scored detection that aims at it, unless a hit has it already.
    aimed_at, best = np.unique(np.select(holds, targets), return_index=True)
    free = np.isin(aimed_at, np.flatnonzero(~matching.found))
    finds[wrong[best[free]]] = aimed_at[free]
    return _Diagnosis(kind, finds)


def _once_aligned(pairs: Overlaps, corners: Floats, objects: Objects) -> Overlaps:
    """The overlaps after each detection is turned to its object's angle."""
    sizes = areas(corners[pairs.first]), areas(objects.corners[pairs.second])
    pairs = pairs.where(np.minimum(*sizes) > FOREGROUND_IOU * np.maximum(*sizes))  # no others can
    targets = objects.corners[pairs.second]
    turned = turned_to(corners[pairs.first], oriented_boxes(targets)[:, 4])
    return pairs._replace(iou=paired_iou(turned, targets))


def _mended(matching: Matching, diagnosis: _Diagnosis, kind: str) -> Matching:
    matches, objects = matching.matches, matching.sought
    if kind == "missed":
        kept = matching.found | np.isin(np.arange(len(objects)), diagnosis.finds)
        return matching._replace(sought=objects[kept], found=matching.found[kept])
    chosen = diagnosis.kind == ORIENTED_KINDS.index(kind)
    hits = chosen & (diagnosis.finds != NOTHING)
    outcome, label = matches.outcome.copy(), matches.label.copy()
    outcome[chosen], outcome[hits] = IGNORED, TRUE_POSITIVE
    label[hits] = objects.label[diagnosis.finds[hits]]
    return matching._replace(matches=replace(matches, label=label, outcome=outcome))


def _ap50(mended: Matching, original: Matching) -> float:
    """A class whose objects were all missed counts 0 while it has false positives, as in TIDE."""
    ap, matches = average_precisions(mended, RECALL_LEVELS)[:, 0], mended.matches
    alarms = np.bincount(matches.label[matches.outcome[:, 0] == FALSE_POSITIVE], minlength=len(ap))
    counted = (mended.positives > 0) | ((original.positives > 0) & (alarms > 0))
    return float(100 * np.nan_to_num(ap[counted]).mean()) if counted.any() else 100.0
