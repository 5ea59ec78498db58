"""COCO's ranges of object size, which serve every benchmark."""

import numpy as np

from bench.geometry.boxes import Flags, Floats

AREA_RANGES = {
    "all": (0, 1e10),
    "small": (0, 32**2),
    "medium": (32**2, 96**2),
    "large": (96**2, 1e10),
}


def outside_ranges(areas: Floats) -> Flags:
    """(ranges, N). An area on a border is in both ranges, as in pycocotools."""
    return np.stack([(areas < low) | (areas > high) for low, high in AREA_RANGES.values()])
