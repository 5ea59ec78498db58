"""COCO's greedy matching, for every range of size and IoU threshold at once.

Each such setting is one bit of a word, and all images and classes take their turns together. So
NumPy is quick enough, and scoring does not wait for numba to start.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.geometry.boxes import Flags, Floats, Ints

Words = NDArray[np.uint64]

_CHUNK = 2**14  # detections whose pairs are held at once


class Pairs(NamedTuple):
    detection: Ints
    object: Ints
    iou: Floats


class Claims(NamedTuple):
    """Under each setting, as words."""

    matched: Words  # for each detection: whether it took an object
    hit: Words  # and whether that one counts
    taken: Words  # for each object


def near_pairs(
    boxes: Floats, keys: Ints, objects: Floats, object_keys: Ints, crowd: Flags, least_iou: float
) -> Pairs:
    """Of one key. Boxes are left, top, right and bottom, and `object_keys` ascend."""
    parts = []
    for offset in range(0, max(len(keys), 1), _CHUNK):
        chunk = keys[offset : offset + _CHUNK]
        starts, stops = (np.searchsorted(object_keys, chunk, side) for side in ("left", "right"))
        rows = np.repeat(np.arange(len(chunk)), stops - starts)
        first, second = offset + rows, starts[rows] + places_in_runs(rows)
        iou = _overlap(boxes.take(first, axis=0).T, objects.take(second, axis=0).T, crowd[second])
        near = iou >= least_iou
        parts.append((first[near], second[near], iou[near]))
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def claim(pairs: Pairs, keys: Ints, thresholds: Floats, ignored: Flags, crowd: Flags) -> Claims:
    """In turn, each detection takes its best free object, and an ignored one as a last resort.

    The detections are sorted by their `keys`, and then best first. `ignored` is (ranges, objects).
    """
    shape = len(ignored), len(thresholds)
    reached = np.broadcast_to(np.tri(shape[1], dtype=np.bool_)[:, None], (shape[1], *shape))
    allowed = packed(reached)[np.searchsorted(thresholds, pairs.iou, "right") - 1]
    counts = packed(np.broadcast_to(~ignored.T[..., None], (len(crowd), *shape)))

    # A pair is offered where its object counts, and again, after all others, where it does not.
    offers = np.concatenate([allowed & counts[pairs.object], allowed & ~counts[pairs.object]])
    order = np.lexsort((-pairs.object, -pairs.iou, pairs.detection))  # ties go to the later
    order = np.concatenate([order, order + len(order)])
    detection, object_ = np.tile(pairs.detection, 2), np.tile(pairs.object, 2)
    order = order[np.argsort(detection[order], kind="stable")]
    turn = places_in_runs(keys[detection[order]])

    matched, hit, taken = (np.zeros(n, np.uint64) for n in (len(keys), len(keys), len(crowd)))
    for now in np.split(order[np.argsort(turn, kind="stable")], np.cumsum(np.bincount(turn))):
        rows, columns = detection[now], object_[now]  # no key, so no row or column, comes twice
        won = offers[now] & ~matched[rows] & ~taken[columns]
        matched[rows] |= won
        hit[rows] |= won & counts[columns]
        taken[columns] |= won * ~crowd[columns]  # a crowd absorbs any number
    return Claims(matched, hit, taken)


def packed(flags: Flags) -> Words:
    """(N, ranges, thresholds) -> (N,)."""
    settings = flags.shape[1] * flags.shape[2]
    return flags.reshape(-1, settings) @ (1 << np.arange(settings, dtype=np.uint64))


def unpacked(words: Words, size: int, thresholds: int) -> Flags:
    """(N,) -> (N, thresholds), for one range."""
    octets = (words >> np.uint64(size * thresholds)).astype("<u8", copy=False).view(np.uint8)
    bits = np.unpackbits(octets.reshape(-1, 8), axis=1, count=thresholds, bitorder="little")
    return bits.view(np.bool_)


def places_in_runs(values: Ints) -> Ints:
    """How many equal values lie directly before each."""
    index = np.arange(len(values))
    return index - np.maximum.accumulate(index * (np.diff(values, prepend=values[:1]) != 0))


def _overlap(box: Floats, other: Floats, is_crowd: Flags) -> Floats:
    """IoU, except that against a crowd it is the share of the detection that lies inside."""
    width = np.minimum(box[2], other[2]) - np.maximum(box[0], other[0])
    height = np.minimum(box[3], other[3]) - np.maximum(box[1], other[1])
    shared, own = width * height, (box[2] - box[0]) * (box[3] - box[1])
    union = np.where(is_crowd, own, own + (other[2] - other[0]) * (other[3] - other[1]) - shared)
    return np.divide(shared, union, out=np.zeros_like(union), where=(width > 0) & (height > 0))
