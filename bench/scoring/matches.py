"""What every protocol's matching produces, and the average precision that follows from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.data.split import Columns, Objects
from bench.geometry.boxes import Flags, Floats, Ints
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


class Matching(NamedTuple):
    """All that a protocol has to find out. AP, its curves and its bootstrap follow from this."""

    matches: Matches
    sought: Objects  # the objects that count
    classes: int
    corners: Floats  # of each match
    found: Flags  # whether each sought object has a hit, at the first IoU threshold

    @property
    def positives(self) -> Ints:
        """(classes,): how many objects there are to find."""
        return np.bincount(self.sought.label, minlength=self.classes)

    def by_class(self) -> Iterator[tuple[int, Matches]]:
        """Passes over the classes that have nothing to find."""
        labels = self.matches.label.astype(np.min_scalar_type(self.classes))  # for a radix sort
        grouped = self.matches.take(np.argsort(labels, kind="stable"))
        starts = np.searchsorted(grouped.label, np.arange(self.classes + 1))
        for label in np.flatnonzero(self.positives).tolist():
            yield label, grouped[starts[label] : starts[label + 1]]


def group_keys(rows: Objects | Detections, classes: int) -> Ints:
    """Only a detection and an object with one key, so of one image and class, can match."""
    return rows.image * classes + rows.label


def average_precisions(matching: Matching, levels: Floats | None) -> Floats:
    """(classes, T), with NaN for a class that has nothing to find.

    Precision is sampled at the recall `levels`, or with None integrated over all points.
    """
    positives = matching.positives
    result = np.full((matching.classes, matching.matches.outcome.shape[1]), np.nan)
    for label, matches in matching.by_class():
        for column, outcomes in enumerate(matches.outcome.T):
            envelope = _envelope(outcomes)
            result[label, column] = (
                envelope.sum() / positives[label]
                if levels is None
                else _sampled(envelope, positives[label], levels).mean()
            )
    return result


def precision_curves(matching: Matching, levels: Floats) -> dict[int, Floats]:
    """By class, the precision at each recall level, for the first IoU threshold."""
    positives = matching.positives
    return {
        label: _sampled(_envelope(matches.outcome[:, 0]), positives[label], levels)
        for label, matches in matching.by_class()
    }


def recalls(matching: Matching) -> Floats:
    """(classes, T), with NaN for a class that has nothing to find."""
    matches, positives = matching.matches, matching.positives
    thresholds = matches.outcome.shape[1]
    rows, columns = np.divmod(np.flatnonzero(matches.outcome == TRUE_POSITIVE), thresholds)
    cells = matches.label[rows] * thresholds + columns
    found = np.bincount(cells, minlength=matching.classes * thresholds).reshape(-1, thresholds)
    return found / np.where(positives, positives, np.nan)[:, None]


def percent(values: Floats) -> float | None:
    """The mean of the values that are defined, in percent."""
    defined = values[~np.isnan(values)]
    return float(100 * defined.mean()) if defined.size else None


def by_name(classes: Sequence[str], values: Floats) -> dict[str, float | None]:
    return dict(zip(classes, map(percent, values), strict=True))


def _envelope(outcomes: Outcomes) -> Floats:
    """At each hit, the best precision from there on. Precision peaks only at hits."""
    ranks = np.flatnonzero(outcomes[outcomes != IGNORED] == TRUE_POSITIVE) + 1
    return np.maximum.accumulate((np.arange(1, len(ranks) + 1) / ranks)[::-1])[::-1]


def _sampled(envelope: Floats, positives: int, levels: Floats) -> Floats:
    recall = np.arange(1, len(envelope) + 1) / positives
    return np.append(envelope, 0)[np.searchsorted(recall, levels)]
