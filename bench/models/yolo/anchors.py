"""Fitting anchors to the training boxes."""

import numpy as np

from bench.geometry.boxes import Floats, Ints

_ITERATIONS = 50


def fit_anchors(sides: Floats, labels: Ints, count: int) -> Floats:
    """(N, 2) long and short sides -> (count, 2) anchors, smallest first.

    This is k-means on the logarithms, since anchors are matched by ratio. Every class weighs the
    same, as it does in mAP; otherwise DOTA's vehicles would take all the anchors.
    """
    points = np.log(sides)
    weights = 1 / np.bincount(labels)[labels]
    by_area = np.argsort(points.sum(axis=1), kind="stable")
    cumulative = np.cumsum(weights[by_area]) / weights.sum()
    centres = points[by_area[np.searchsorted(cumulative, (np.arange(count) + 0.5) / count)]]
    for _ in range(_ITERATIONS):
        nearest = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        for cluster in np.unique(nearest):
            members = nearest == cluster
            centres[cluster] = np.average(points[members], axis=0, weights=weights[members])
    return np.exp(centres[np.argsort(centres.sum(axis=1), kind="stable")])
