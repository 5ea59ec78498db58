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
from bench.geometry.boxes import Flags, Floats, Ints
from bench.scoring.matches import FALSE_POSITIVE, IGNORED, TRUE_POSITIVE, Matching, Outcomes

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
        # What ranks below the last hit changes no precision that counts.
        last_hit = np.flatnonzero((matches.outcome == TRUE_POSITIVE).any(axis=1)).max(initial=-1)
        counted = np.flatnonzero((matches.outcome[: last_hit + 1] != IGNORED).any(axis=1))
        units, outcomes = resamples.unit[matches.image[counted]], matches.outcome[counted]
        ap = _weighted_ap(units, outcomes, positives, weights, points)
        by_class[label] = 100 * ap.mean(axis=0)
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


class _Walk(NamedTuple):
    """Weights down to a rank, and what lies below it. All but the first are (T, replicates)."""

    alarms: Ints  # false at every threshold, as most detections are, and so summed only once
    others: Ints
    found: Ints
    envelope: Floats  # the best precision
    area: Floats
    unserved: Ints  # how many recall levels have no precision yet


def _weighted_ap(
    units: Ints, outcomes: Outcomes, positives: Ints, weights: Weights, levels: Floats
) -> Floats:
    """(T, replicates). With no `levels`, it integrates over all points."""
    is_alarm = (outcomes == FALSE_POSITIVE).all(axis=1)
    others, found = (
        np.stack([_total_weight(units[column], weights) for column in chosen.T])
        for chosen in ((outcomes != IGNORED) & ~is_alarm[:, None], outcomes == TRUE_POSITIVE)
    )
    empty = np.zeros(found.shape), np.zeros(found.shape), np.full(found.shape, len(levels))
    walk = _Walk(_total_weight(units[is_alarm], weights), others, found, *empty)
    _walk_up(walk, units, np.ascontiguousarray(outcomes), is_alarm, positives, weights, levels)
    if len(levels):
        return (walk.area + walk.envelope * walk.unserved) / len(levels)
    return walk.area / positives


@njit(cache=True, nogil=True, error_model="numpy")
def _walk_up(
    walk: _Walk,
    units: Ints,
    outcomes: Outcomes,
    is_alarm: Flags,
    positives: Ints,
    weights: Weights,
    levels: Floats,
) -> None:
    """From the end of the ranking, so that the best precision so far is the envelope."""
    alarms, others, found, envelope, area, unserved = walk
    for rank in range(len(units) - 1, -1, -1):
        weight = weights[units[rank]]
        if is_alarm[rank]:
            _subtract(alarms, weight)
            continue
        for t in range(outcomes.shape[1]):
            if outcomes[rank, t] == TRUE_POSITIVE:
                if len(levels):
                    _serve_levels(area[t], unserved[t], envelope[t], found[t], positives, levels)
                for r in range(len(weight)):
                    envelope[t, r] = max(envelope[t, r], found[t, r] / (alarms[r] + others[t, r]))
                for r in range(0 if len(levels) else len(weight)):
                    area[t, r] += envelope[t, r] * weight[r]
                _subtract(found[t], weight)
            if outcomes[rank, t] != IGNORED:
                _subtract(others[t], weight)


@njit(cache=True, nogil=True, error_model="numpy")
def _serve_levels(
    area: Floats, unserved: Ints, envelope: Floats, found: Ints, positives: Ints, levels: Floats
) -> None:
    """Those above this recall get the envelope. They are evenly spaced, so none is searched for."""
    for r in range(len(area)):
        recall = found[r] / positives[r]
        nearest = np.uint64(recall * (len(levels) - 1) + 0.5)
        reached = np.int64(nearest) + (levels[nearest] <= recall)
        area[r] += envelope[r] * (unserved[r] - reached)
        unserved[r] = reached


@njit(cache=True, nogil=True)
def _subtract(total: Ints, weight: Weights) -> None:
    for r in range(len(total)):
        total[r] -= weight[r]
