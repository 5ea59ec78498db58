"""The project's one box convention.

Coordinates are continuous, with the origin at the outer corner of the top-left pixel and y
pointing down: pixel (0, 0) covers [0, 1] x [0, 1].

Labels and detections are stored as **corners**, shape (N, 4, 2), in order around the outline.
Networks work on **boxes**, shape (N, 5): centre x, centre y, w, h and an angle in radians from
the x axis to the w side, clockwise on screen. A horizontal box has angle 0. An oriented box has
w >= h and an angle in [-pi/2, pi/2).
"""

from functools import reduce
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

_UNIT_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
_TIE = 1e-9


def as_corners(values: ArrayLike) -> Floats:
    return np.ascontiguousarray(values, dtype=np.float64).reshape(-1, 4, 2)


def outline(left: float, top: float, right: float, bottom: float) -> list[float]:
    """The eight corner coordinates of one horizontal box."""
    return [left, top, right, top, right, bottom, left, bottom]


def bounds(corners: Floats) -> Floats:
    """(N, 4, 2) -> (N, 4): left, top, right, bottom."""
    each = list(corners.swapaxes(0, 1))  # NumPy reduces along so short an axis slowly
    return np.concatenate([reduce(np.minimum, each), reduce(np.maximum, each)], axis=1)


def outlines(extent: Floats) -> Floats:
    """(N, 4) left, top, right, bottom -> (N, 4, 2)."""
    return as_corners(extent[:, [0, 1, 2, 1, 2, 3, 0, 3]])


def areas(corners: Floats) -> Floats:
    first, second = corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]  # the diagonals
    return np.abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2


def crossed(corners: Floats) -> Flags:
    """Whether each outline crosses itself: it then turns left twice, and right twice."""
    edges = np.roll(corners, -1, axis=1) - corners
    following = np.roll(edges, -1, axis=1)
    turns = np.sign(edges[..., 0] * following[..., 1] - edges[..., 1] * following[..., 0])
    return (turns.sum(axis=1) == 0) & turns.all(axis=1)


def uncrossed(corners: Floats) -> Floats:
    """(4, 2): the same corners in order around their outline, which has the greatest area."""
    orders = corners[[[0, 1, 2, 3], [0, 1, 3, 2], [0, 2, 1, 3]]]
    return orders[areas(orders).argmax()]


def box_corners(boxes: Floats) -> Floats:
    """(N, 5) -> (N, 4, 2)."""
    offsets = _UNIT_SQUARE * boxes[:, None, 2:4]
    return boxes[:, None, :2] + _turned(offsets, boxes[:, 4:])


def horizontal_boxes(corners: Floats) -> Floats:
    """(N, 4, 2) -> (N, 5): the horizontal box around each outline."""
    low, high = corners.min(axis=1), corners.max(axis=1)
    return np.column_stack([(low + high) / 2, high - low, np.zeros(len(corners))])


def oriented_boxes(corners: Floats) -> Floats:
    """(N, 4, 2) -> (N, 5): the rectangle of least area around each outline."""
    # That rectangle lies along an edge of the convex hull, so along one of the six corner pairs.
    starts, ends = np.array(list(combinations(range(4), 2))).T
    edges = corners[:, ends] - corners[:, starts]
    angles = np.arctan2(edges[..., 1], edges[..., 0])  # (N, 6)
    aligned = _turned(corners[:, None], -angles[..., None])  # (N, 6, 4, 2)
    low, high = aligned.min(axis=2), aligned.max(axis=2)
    sizes = (high - low).prod(axis=2)
    # Cut objects often tie, as an acute triangle's sides do. Rounding differs between CPUs.
    is_least = sizes <= sizes.min(axis=1, keepdims=True) * (1 + _TIE)
    best = np.arange(len(corners)), is_least.argmax(axis=1)
    angle, sides = angles[best], (high - low)[best]
    centre = _turned((low + high)[best] / 2, angle)
    angle = np.where(sides[:, 0] >= sides[:, 1], angle, angle + np.pi / 2)
    angle = (angle + np.pi / 2) % np.pi - np.pi / 2
    return np.column_stack([centre, sides.max(axis=1), sides.min(axis=1), angle])


def turned_to(corners: Floats, angles: Floats) -> Floats:
    """Each outline, turned about its centre until its long side lies at the angle."""
    boxes = oriented_boxes(corners)
    centres = boxes[:, None, :2]
    return centres + _turned(corners - centres, (angles - boxes[:, 4])[:, None])


def _turned(points: Floats, angles: Floats) -> Floats:
    cos, sin = np.cos(angles), np.sin(angles)
    x, y = points[..., 0], points[..., 1]
    return np.stack([x * cos - y * sin, x * sin + y * cos], axis=-1)
