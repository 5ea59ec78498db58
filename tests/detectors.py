"""Made-up scenes, and detectors of known skill on them."""

import numpy as np

from bench.data.split import Images, Objects, Split
from bench.geometry.boxes import areas, box_corners
from bench.scoring.detections import Detections
from bench.store.records import Detecting

SIDE = 400


def scenes(random, images, shares, *, oriented=False):
    """An image holds each class with the chance in `shares`, and then a few objects of it."""
    present = random.random((images, len(shares))) < shares
    counts = present * random.geometric(0.5, present.shape)
    image, label = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(shares))
    corners = box_corners(_boxes(random, len(image), oriented))
    ids, none = np.arange(images).astype(str), np.zeros(len(image), int)
    return Split(
        tuple(f"class{number}" for number in range(len(shares))),
        Images(ids, ids, np.full((images, 2), SIDE)),
        Objects(image, label, corners, none, none > 0, areas(corners)),
    )


def detect(random, truth, noise, hardness=1.0):
    """Errors of every kind. `hardness` may differ by image, and two detectors may share it."""
    images, classes = len(truth.images), len(truth.classes)
    objects = truth.objects
    near = objects[np.repeat(np.arange(len(objects)), random.choice([0, 1, 1, 1, 2], len(objects)))]
    spread = noise * np.broadcast_to(hardness, images)[near.image]
    slips = random.normal(size=(len(near), 2)) * spread[:, None]
    confused = random.random(len(near)) < spread
    label = np.where(confused, random.integers(classes, size=len(near)), near.label)
    score = random.normal(1.5 - 3 * np.hypot(*slips.T) - confused)
    moved = near.corners + (slips * np.sqrt(near.area)[:, None])[:, None]
    alarms = Detections(
        random.integers(images, size=len(objects)),
        random.permutation(objects.label),
        random.normal(-1, size=len(objects)),
        box_corners(_boxes(random, len(objects), False)),
    )
    return Detections.concatenate([Detections(near.image, label, score, moved), alarms])


def detecting(found):
    """The record that scoring a run asks for."""
    digests = dict.fromkeys(("source_digest", "data_digest", "code_digest"), "")
    return Detecting(inference=None, detections=len(found), **digests)


def _boxes(random, count, oriented):
    sides = np.exp(random.uniform(np.log(12), np.log(220), (count, 1))) * [1.2, 0.8]
    angles = random.uniform(-1.5, 1.5, count) * oriented
    return np.column_stack([random.uniform(0, SIDE, (count, 2)), sides, angles])
