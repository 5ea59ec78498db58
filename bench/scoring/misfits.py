"""Saying why detections that can be read as they are still miss their objects.

An official evaluator gives such a file a figure near 0, and so do we, with the likely cause.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from bench.geometry.boxes import Floats, Ints, bounds, outlines
from bench.scoring.detections import Detections
from bench.scoring.expected import Expected

_SAMPLE = 100  # of the best detections
_MISS = -1
_ENOUGH_TO_SAY = 10
_Reading = Callable[[Floats], Floats]  # from a box's four numbers to left, top, right and bottom

TWO_CORNERS, CORNER_AND_SIZE = "two corners, x1 y1 x2 y2", "a corner and a size, x y w h"
_FORMS: Mapping[str, _Reading] = {
    TWO_CORNERS: lambda v: v,
    CORNER_AND_SIZE: lambda v: np.hstack([v[:, :2], v[:, :2] + v[:, 2:]]),
    "a centre and a size, cx cy w h": lambda v: np.hstack(
        [v[:, :2] - v[:, 2:] / 2, v[:, :2] + v[:, 2:] / 2]
    ),
    "two corners with y first, y1 x1 y2 x2": lambda v: v[:, [1, 0, 3, 2]],
}


def about_misfits(detections: Detections, expected: Expected, form: str = "") -> str:
    """Empty if nothing looks wrong. `form` is how four numbers were read as each box."""
    if not (len(detections) and len(expected.truth.objects)):
        return ""
    count = min(_SAMPLE, len(detections), len(expected.truth.objects))
    best = detections.take(np.argpartition(-detections.score, count - 1)[:count])
    under = _classes_under(best, expected)
    hits = np.count_nonzero(under != _MISS)
    if hits >= count / 2:
        return _about_classes(best.label[under != _MISS], under[under != _MISS], expected)
    fits = {
        words: np.count_nonzero(_classes_under(other, expected) != _MISS)
        for words, other in _other_readings(best, expected, form)
    }
    said = f"{hits} of the {count} best detections lie on an object"
    if fits and (most := max(fits.values())) > 2 * hits and most >= count / 3:
        words = max(fits, key=fits.__getitem__)
        return f"{said}, and {most} would if {words}; they are scored as they are"
    if not hits and count >= _ENOUGH_TO_SAY:
        return f"{said}; check their columns' order, and that they are for the original images"
    return ""


def _classes_under(detections: Detections, expected: Expected) -> Ints:
    """The class of an object that each lies on, its own if there is one."""
    classes = np.full(len(detections), _MISS)
    for row, box in enumerate(bounds(detections.corners)):
        objects = expected.truth.objects_in(detections.image[row])
        others = bounds(objects.corners)
        sides = np.minimum(others[:, 2:], box[2:]) - np.maximum(others[:, :2], box[:2])
        shared = sides.clip(min=0).prod(axis=1)
        both = (others[:, 2:] - others[:, :2]).prod(axis=1) + (box[2:] - box[:2]).prod()
        if len(labels := objects.label[3 * shared > both]):  # an IoU over a half
            classes[row] = detections.label[row] if detections.label[row] in labels else labels[0]
    return classes


def _about_classes(stated: Ints, true: Ints, expected: Expected) -> str:
    """Mistakes scatter. Another numbering takes every detection of a class to one other class."""
    pairs = Counter(zip(stated.tolist(), true.tolist(), strict=True))
    commonest = {first: count for (first, _), count in reversed(pairs.most_common())}
    wrong = np.count_nonzero(stated != true)
    if wrong <= max(len(stated) / 2, 1) or sum(commonest.values()) < 0.8 * len(stated):
        return ""
    first, second = next(pair for pair, _ in pairs.most_common() if pair[0] != pair[1])
    classes = expected.truth.classes
    return (
        f"{wrong} of the best {len(stated)} detections on objects have another class, such as "
        f"{classes[first]} for {classes[second]}; their classes may be numbered by position, or in "
        "another order than the ground truth's"
    )


def _other_readings(
    best: Detections, expected: Expected, form: str
) -> Iterator[tuple[str, Detections]]:
    images = expected.truth.images
    sizes = images.size[best.image]
    fractions = " as fractions of the image's size"
    if not form:
        yield f"read{fractions}", replace(best, corners=best.corners * sizes[:, None])
        return
    numbers = bounds(best.corners)
    if form == CORNER_AND_SIZE:
        numbers[:, 2:] -= numbers[:, :2]
        named = [expected.by_file.find(id_, "image_id") for id_ in images.id[best.image].tolist()]
        others = [own if n is None else n for n, own in zip(named, best.image, strict=True)]
        yield "each image_id were a file's name", replace(best, image=np.array(others))
    else:
        numbers[:, :2] += 1  # VOC counts from 1
    for words, read in _FORMS.items():
        for unit, scale in (("", 1), (f",{fractions}", np.tile(sizes, 2))):
            corners = outlines(read(numbers) * scale)
            yield f"their boxes were read as {words}{unit}", replace(best, corners=corners)
