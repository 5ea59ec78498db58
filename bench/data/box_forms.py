"""What the numbers of a label say, where tools differ: sizes, rotations and the corners' order."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bench.data.split import MAX_COORDINATE, Label, LabelledImage
from bench.errors import DetreproError
from bench.files import finite_numbers
from bench.geometry.boxes import as_corners, bounds, box_corners, crossed, outline, uncrossed

OVERHANG = 2  # pixels that a box may reach past its image through rounding


def stated_size(width: Any, height: Any, where: str) -> tuple[int, int]:
    """(0, 0) where it is left out, as many tools do."""
    if not (width and height):
        return 0, 0
    width, height = finite_numbers([width, height], where)
    if not 0 <= min(width, height) <= max(width, height) <= MAX_COORDINATE:
        raise DetreproError(f"{where}: {width:g} x {height:g} is no image's size")
    return (int(width), int(height)) if min(width, height) >= 1 else (0, 0)


def around_rotated(box: list[float], degrees: Any, where: str) -> list[float]:
    """CVAT stores a box as it was before its turn about the centre, and the angle beside it."""
    if not degrees or not (angle := finite_numbers([degrees], f"{where}: rotation")[0]) % 180:
        return box
    left, top, _, _, right, bottom, _, _ = box
    turned = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top, math.radians(angle)
    return outline(*bounds(box_corners(np.array([turned])))[0].round(9).tolist())


def in_outline_order(labels: list[Label]) -> list[Label]:
    """Corners in reading order cross, and would overlap nothing. They have only one outline."""
    corners = as_corners([label.outline for label in labels])
    for index in np.flatnonzero(crossed(corners)).tolist():
        labels[index] = labels[index]._replace(outline=uncrossed(corners[index]).ravel().tolist())
    return labels


def require_pixels(images: Sequence[LabelledImage]) -> None:
    first = next((label for image in images for label in image.labels), None)
    values = (value for image in images for label in image.labels for value in label.outline)
    if first and any(value % 1 for value in first.outline) and all(abs(v) < 1.01 for v in values):
        raise DetreproError(
            f"{first.where}: every box lies within one pixel; these look like fractions of the "
            "image's size, and this format takes pixels"
        )


def require_widths(images: Sequence[LabelledImage]) -> None:
    """COCO's [x, y, width, height], filled in with two corners, reaches far out of the image."""
    outside, boxes = [], 0
    for image in (image for image in images if all(image.size)):
        width, height = (side + OVERHANG for side in image.size)
        for label in image.labels:
            left, top, _, _, right, bottom, _, _ = label.outline
            if not (left <= right - left <= width and top <= bottom - top <= height):
                return  # this one cannot be two corners
            boxes += 1
            outside += [label] * (right > width or bottom > height)
    if len(outside) > boxes / 4:
        raise DetreproError(
            f"{outside[0].where}: {len(outside):,} of {boxes:,} boxes reach out of their image, "
            "and all would fit as two corners; bbox must be [x, y, width, height]"
        )
