"""What every protocol's matching produces, and the average precision that follows from it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bench.data.split import Columns, Split
from bench.geometry.boxes import Flags, Floats, Ints
from bench.geometry.overlap import indices_by_group
from bench.scoring.detections import Detections

FALSE_POSITIVE, TRUE_POSITIVE, IGNORED = 0, 1, -1
Outcomes = NDArray[np.int8]

# These exact floats are the reference evaluators'. 0.1 * 3 is a little over 0.3, so a recall of
# exactly 0.3 misses that level there, and must here.
ELEVEN_POINTS = np.arange(0, 1.1, 0.1)
COCO_POINTS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Matches(Columns):
    """The fate of each detection, best score first."""

    image: Ints
    label: Ints
    score: Floats
    outcome: Outcomes  # (N, T): one column for each IoU threshold


def same_image_and_class(truth: Split, detections: Detections) -> Iterator[tuple[Ints, Ints]]:
    """The indices of the detections, and of the objects, that can match each other."""
    classes = len(truth.classes)
    object_keys = truth.objects.image * classes + truth.objects.label
    objects = {object_keys[group[0]]: group for group in indices_by_group(object_keys)}
    keys = detections.image * classes + detections.label
    nothing = np.empty(0, dtype=np.int64)
    for group in indices_by_group(keys):
        yield group, objects.get(keys[group[0]], nothing)


def count_positives(truth: Split, counted: Flags) -> Ints:
    """(classes,): how many objects there are to find."""
    return np.bincount(truth.objects.label[counted], minlength=len(truth.classes))


def average_precisions(matches: Matches, positives: Ints, levels: Floats | None) -> Floats:
    """(classes, T), with NaN for a class that has nothing to find.

    Precision is sampled at the recall `levels`, or with None integrated over all points.
    """
    result = np.full((len(positives), matches.outcome.shape[1]), np.nan)
    for label in np.flatnonzero(positives):
        for threshold, outcomes in enumerate(matches.outcome[matches.label == label].T):
            result[label, threshold] = _average_precision(outcomes, positives[label], levels)
    return result


def recalls(matches: Matches, positives: Ints) -> Floats:
    """(classes, T), with NaN for a class that has nothing to find."""
    found = np.zeros((len(positives), matches.outcome.shape[1]))
    np.add.at(found, matches.label, matches.outcome == TRUE_POSITIVE)
    return found / np.where(positives, positives, np.nan)[:, None]


def percent(values: Floats) -> float | None:
    """The mean of the values that are defined, in percent."""
    defined = values[~np.isnan(values)]
    return float(100 * defined.mean()) if defined.size else None


def _average_precision(outcomes: Outcomes, positives: int, levels: Floats | None) -> float:
    # Precision peaks at the hits, so the curve is needed only there.
    ranks = np.flatnonzero(outcomes[outcomes != IGNORED] == TRUE_POSITIVE) + 1
    found = np.arange(1, len(ranks) + 1)
    envelope = np.maximum.accumulate((found / ranks)[::-1])[::-1]
    if levels is None:
        return float(envelope.sum() / positives)
    return float(np.append(envelope, 0)[np.searchsorted(found / positives, levels)].mean())
