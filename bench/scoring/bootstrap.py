"""mAP under resamplings of the images, which every run on a data set shares.

This is the Bayesian bootstrap (Rubin, 1981): a resample gives each image an exponential weight
instead of drawing it a whole number of times. No weight is zero, so no class is ever lost.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bench.files import value_digest
from bench.geometry.boxes import Floats, Ints
from bench.scoring.matches import IGNORED, TRUE_POSITIVE, Matching, Outcomes

REPLICATES = 1000
_MEAN_WEIGHT = 64  # weights are whole numbers, so that sums are exact and recall can reach 1

Weights = NDArray[np.uint16]


class Resamples(NamedTuple):
    weights: Weights  # (units, replicates)
    unit: Ints  # of each image: itself, or for a tile its scene
    digest: str


def draw_resamples(units: Sequence[str], replicates: int = REPLICATES) -> Resamples:
    """`units` names what each image is resampled with. Only the set of names decides the draw."""
    names, unit = np.unique(np.asarray(units), return_inverse=True)
    # NumPy promises that the raw stream never changes, and does not promise so of distributions.
    bits = np.random.PCG64(0).random_raw((len(names), replicates)) >> np.uint64(11)
    weights = np.ceil(-_MEAN_WEIGHT * np.log((bits + 0.5) / 2**53)).clip(min=1).astype("<u2")
    digest = value_digest([names.tolist(), hashlib.sha256(weights.tobytes()).hexdigest()])
    return Resamples(weights, unit, digest)


def resampled_map(matching: Matching, resamples: Resamples, levels: Floats | None) -> Floats:
    """(replicates,): the mAP in percent, as if each image occurred as often as its weight says."""
    return np.mean(list(resampled_ap(matching, resamples, levels).values()), axis=0)


def resampled_ap(
    matching: Matching, resamples: Resamples, levels: Floats | None
) -> dict[int, Floats]:
    """The same for each class that has something to find."""
    weights, sought = resamples.weights, matching.sought
    points = np.empty(0) if levels is None else levels
    by_class = {}
    for label, matches in matching.by_class():
        positives = _total_weight(resamples.unit[sought.image[sought.label == label]], weights)
        units, values = resamples.unit[matches.image], []
        for outcomes in matches.outcome.T:
            # What ranks below the last hit changes no precision that counts.
            last_hit = np.flatnonzero(outcomes == TRUE_POSITIVE).max(initial=-1)
            counted = np.flatnonzero(outcomes[: last_hit + 1] != IGNORED)
            values.append(
                _weighted_ap(units[counted], outcomes[counted], positives, weights, points)
            )
        by_class[label] = 100 * np.mean(values, axis=0)
    return by_class


def units_by_class(matching: Matching, resamples: Resamples) -> dict[int, int]:
    """In how many images, or scenes, each class has something to find."""
    labels, units = matching.sought.label, resamples.unit[matching.sought.image]
    return {label: len(np.unique(units[labels == label])) for label in np.unique(labels).tolist()}


@njit(cache=True, nogil=True)
def _total_weight(units: Ints, weights: Weights) -> Ints:
    total = np.zeros(weights.shape[1], dtype=np.int64)
    for unit in units:
        for r in range(len(total)):
            total[r] += weights[unit, r]
    return total


@njit(cache=True, nogil=True)
def _weighted_ap(
    units: Ints, outcomes: Outcomes, positives: Ints, weights: Weights, levels: Floats
) -> Floats:
    """Walks the ranking from its end, where the best precision so far is the envelope.

    With no `levels`, it integrates over all points.
    """
    replicates = weights.shape[1]
    seen, found = (
        _total_weight(units, weights),
        _total_weight(units[outcomes == TRUE_POSITIVE], weights),
    )
    envelope, area = np.zeros(replicates), np.zeros(replicates)
    unserved = np.full(replicates, len(levels))
    for rank in range(len(units) - 1, -1, -1):
        weight = weights[units[rank]]
        for r in range(replicates if outcomes[rank] == TRUE_POSITIVE else 0):
            while unserved[r] and levels[unserved[r] - 1] > found[r] / positives[r]:
                area[r] += envelope[r]
                unserved[r] -= 1
            envelope[r] = max(envelope[r], found[r] / seen[r])
            if not len(levels):
                area[r] += envelope[r] * weight[r]
            found[r] -= weight[r]
        for r in range(replicates):
            seen[r] -= weight[r]
    return (area + envelope * unserved) / len(levels) if len(levels) else area / positives
