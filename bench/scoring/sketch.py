"""A few numbers that tell whether two sets of detections share their boxes (MinHash)."""

import numpy as np

from bench.scoring.detections import Detections

_SIZE = 64
_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, which spreads any bits


def sketch(detections: Detections) -> list[int]:
    """The smallest hashes of its boxes. Order and scores play no part."""
    positions = np.round(100 * detections.corners).reshape(-1, 8)
    hashes = np.zeros(len(detections), dtype=np.uint64)
    for column in (detections.image, detections.label, *positions.T):
        hashes = (hashes ^ column.astype(np.int64).view(np.uint64)) * _ODD
        hashes ^= hashes >> np.uint64(32)
    return np.unique(hashes >> np.uint64(24))[:_SIZE].tolist()
