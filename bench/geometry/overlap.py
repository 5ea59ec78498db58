"""Exact overlap of quadrilaterals, convex or not, in float64."""

from typing import NamedTuple

import numpy as np
from numba import njit

from bench.geometry.boxes import Flags, Floats, Ints, bounds

# A clip at most doubles the corners, and a quadrilateral is clipped at most four times.
_MAX_CORNERS = 64
NOTHING = -1  # in place of an index


class Overlaps(NamedTuple):
    """Pairs of shapes, by their indices."""

    first: Ints
    second: Ints
    iou: Floats

    def where(self, chosen: Flags) -> "Overlaps":
        return Overlaps(self.first[chosen], self.second[chosen], self.iou[chosen])

    def best(self, firsts: int) -> tuple[Ints, Floats]:
        """For each first shape: the second that it overlaps most (or NOTHING), and the IoU.

        Ties go to the earlier.
        """
        most, best = np.zeros(firsts), np.full(firsts, np.iinfo(np.int64).max)
        np.maximum.at(most, self.first, self.iou)
        top = self.where(self.iou == most[self.first])
        np.minimum.at(best, top.first, top.second)
        return np.where(most > 0, best, NOTHING), most


def pairwise_iou(first: Floats, second: Floats) -> Floats:
    """(N, 4, 2), (M, 4, 2) -> (N, M). A shape without area overlaps nothing."""
    return _pairwise_iou(first, bounds(first), second, bounds(second))


def paired_iou(first: Floats, second: Floats) -> Floats:
    """(N, 4, 2), (N, 4, 2) -> (N,)."""
    rows = np.arange(len(first))
    return overlaps(first, rows, second, rows).best(len(first))[1]


def overlaps(first: Floats, first_groups: Ints, second: Floats, second_groups: Ints) -> Overlaps:
    """Every pair of one group that overlaps at all."""
    sweep = _swept(second, second_groups)
    return Overlaps(*_overlaps(first, bounds(first), first_groups, second, sweep))


def suppress(corners: Floats, scores: Floats, groups: Ints, threshold: float) -> Ints:
    """Greedy NMS within each group: the survivors' indices, best score first.

    A shape falls when its IoU with a better survivor exceeds `threshold`. Ties go to the earlier.
    """
    by_score = np.argsort(-scores, kind="stable")
    corners, groups = corners[by_score], groups[by_score]
    return by_score[_survivors(corners, groups, _swept(corners, groups), threshold)]


class _Sweep(NamedTuple):
    """Shapes sorted by group and then from left to right, so that neighbours are one slice."""

    extent: Floats  # (N, 4), in the shapes' own order
    order: Ints
    groups: Ints  # this and the next two are sorted
    lefts: Floats
    widest: Floats  # in each one's group


def _swept(corners: Floats, groups: Ints) -> _Sweep:
    extent = bounds(corners)
    order = np.lexsort((extent[:, 0], groups))
    distinct, members = np.unique(groups[order], return_inverse=True)
    widest = np.zeros(len(distinct))
    np.maximum.at(widest, members, extent[order, 2] - extent[order, 0])
    return _Sweep(extent, order, groups[order], extent[order, 0], widest[members])


@njit(cache=True)
def _neighbours(sweep: _Sweep, group: int, extent: Floats) -> Ints:
    """The shapes of the group that may reach `extent` along x."""
    start, stop = np.searchsorted(sweep.groups, group), np.searchsorted(sweep.groups, group + 1)
    if start == stop:
        return sweep.order[:0]
    lefts = sweep.lefts[start:stop]
    first = np.searchsorted(lefts, extent[0] - sweep.widest[start])
    return sweep.order[start + first : start + np.searchsorted(lefts, extent[2])]


@njit(cache=True)
def _pairwise_iou(
    first: Floats, first_bounds: Floats, second: Floats, second_bounds: Floats
) -> Floats:
    scratch = np.empty((3, _MAX_CORNERS, 2))
    result = np.zeros((len(first), len(second)))
    for i in range(len(first)):
        for j in range(len(second)):
            if _bounds_meet(first_bounds[i], second_bounds[j]):
                result[i, j] = _iou(first[i], second[j], scratch)
    return result


@njit(cache=True)
def _overlaps(
    first: Floats, extent: Floats, groups: Ints, second: Floats, sweep: _Sweep
) -> tuple[Ints, Ints, Floats]:
    scratch = np.empty((3, _MAX_CORNERS, 2))
    firsts, seconds, ious = [], [], []
    for i in range(len(first)):
        for j in _neighbours(sweep, groups[i], extent[i]):
            if _bounds_meet(extent[i], sweep.extent[j]):
                iou = _iou(first[i], second[j], scratch)
                if iou > 0:
                    firsts.append(i)
                    seconds.append(j)
                    ious.append(iou)
    return np.array(firsts), np.array(seconds), np.array(ious)


@njit(cache=True)
def _survivors(corners: Floats, groups: Ints, sweep: _Sweep, threshold: float) -> Flags:
    """NMS over shapes sorted best first."""
    scratch = np.empty((3, _MAX_CORNERS, 2))
    alive = np.ones(len(corners), dtype=np.bool_)
    for i in range(len(corners)):
        if alive[i]:
            for j in _neighbours(sweep, groups[i], sweep.extent[i]):
                if j > i and alive[j] and _bounds_meet(sweep.extent[i], sweep.extent[j]):
                    alive[j] = _iou(corners[i], corners[j], scratch) <= threshold
    return alive


@njit(cache=True)
def _bounds_meet(a: Floats, b: Floats) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


@njit(cache=True)
def _iou(a: Floats, b: Floats, scratch: Floats) -> float:
    area_a, area_b = _signed_area(a), _signed_area(b)
    if area_a == 0 or area_b == 0:
        return 0.0
    if _is_convex(b):
        signed = _signed_overlap(a, b, scratch)
    else:
        # Two triangles, whose signs cancel whatever part of them lies outside b.
        signed = _signed_overlap(a, b[:3], scratch)
        signed += _signed_overlap(a, b[np.array([0, 2, 3])], scratch)
    shared = signed * np.sign(area_a) * np.sign(area_b)
    shared = min(max(shared, 0.0), abs(area_a), abs(area_b))
    return shared / (abs(area_a) + abs(area_b) - shared)


@njit(cache=True)
def _signed_overlap(subject: Floats, window: Floats, scratch: Floats) -> float:
    """Area shared with a convex window (Sutherland-Hodgman), times both windings' signs."""
    winding = np.sign(_signed_area(window))
    current, following, edges = scratch[0], scratch[1], scratch[2]
    count, sides = len(subject), len(window)
    # Work beside the origin, so that shapes far from it lose no precision.
    for axis in range(2):
        for k in range(count):
            current[k, axis] = subject[k, axis] - subject[0, axis]
        for k in range(sides):
            edges[k, axis] = window[k, axis] - subject[0, axis]
    for side in range(sides):
        start, end = edges[side], edges[(side + 1) % sides]
        kept = 0
        for k in range(count):
            p, q = current[k], current[(k + 1) % count]
            depth_p, depth_q = winding * _cross(start, end, p), winding * _cross(start, end, q)
            if depth_p >= 0:
                following[kept, 0], following[kept, 1] = p[0], p[1]
                kept += 1
            if depth_p * depth_q < 0:
                # One division, so whole-pixel boxes meet a threshold of 0.5 exactly.
                for axis in range(2):
                    weighted = p[axis] * depth_q - q[axis] * depth_p
                    following[kept, axis] = weighted / (depth_q - depth_p)
                kept += 1
        current, following, count = following, current, kept
    return winding * _signed_area(current[:count])


@njit(cache=True)
def _is_convex(quad: Floats) -> bool:
    left = right = False
    for k in range(4):
        turn = _cross(quad[k], quad[(k + 1) % 4], quad[(k + 2) % 4])
        left, right = left or turn < 0, right or turn > 0
    return not (left and right)


@njit(cache=True)
def _signed_area(polygon: Floats) -> float:
    twice = 0.0
    for k in range(1, len(polygon) - 1):
        twice += _cross(polygon[0], polygon[k], polygon[k + 1])
    return twice / 2


@njit(cache=True)
def _cross(origin: Floats, a: Floats, b: Floats) -> float:
    return (a[0] - origin[0]) * (b[1] - origin[1]) - (a[1] - origin[1]) * (b[0] - origin[0])
