"""A seeded data set, written in any form and read back, gives the same boxes and the same score."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from exports import Shot, coco_labels, dota_labels, picture, voc_labels, write_json, yolo_line
from helpers import write

from bench.data.names import without_suffix
from bench.data.split import Label, LabelledImage, assemble
from bench.geometry.boxes import bounds, outline, outlines
from bench.scoring.coco_submissions import write_coco_submission
from bench.scoring.detections import Detections
from bench.scoring.standalone import Reader
from bench.scoring.submissions import DOTA, VOC, write_text_submission

pytestmark = pytest.mark.usefixtures("empty_folder")
CLASSES = ("pear", "Passion fruit", "梨")
STEMS = ("0007", "7a", "côte 2", "a.v2", "IMG_1", "x-y")


def drawn(random):
    """Sides are powers of two, so that fractions of them are exact."""
    shots = []
    for stem in STEMS:
        size = 2 ** random.integers(6, 9, 2)
        starts = random.integers(size // 2, size=(random.integers(5) + (not shots), 2))
        boxes = np.hstack([starts, starts + random.integers(4, size // 2, starts.shape)]).tolist()
        objects = [(CLASSES[random.integers(3)], *box) for box in boxes]
        name = f"{stem}.{random.choice(['jpg', 'PNG', 'bmp'])}"
        shots.append(Shot(name, objects, tuple(size.tolist())))
    labels = ([Label("", name, outline(*box)) for name, *box in x.objects] for x in shots)
    truth = assemble(map(LabelledImage, STEMS, labels, strict=True), CLASSES)
    twice = truth.objects[np.tile(np.arange(len(truth.objects)), 2)]
    moved = bounds(twice.corners) + np.tile(random.integers(-6, 7, (len(twice), 2)), 2)
    found = Detections(twice.image, twice.label, random.random(len(twice)), outlines(moved))
    return shots, truth, found


def write_truth(form, shots, order):
    for stem, shot in zip(STEMS, shots, strict=True):
        picture(f"truth/val/images/{shot.file}", size=shot.size)
        if form == "voc":
            write(f"truth/val/Annotations/{stem}.xml", voc_labels(shot))
        elif form == "dota":
            write(f"truth/val/labelTxt/{stem}.txt", dota_labels(shot))
        elif form != "coco":
            lines = (
                yolo_line(order.index(name), box, shot.size, oriented=form == "yolo-obb")
                for name, *box in shot.objects
            )
            write(f"truth/val/labels/{stem}.txt", "\r\n".join(lines))
            write("truth/data.yaml", f"val: val/images\nnames: [{', '.join(order)}]")
    if form == "coco":
        write_json("truth/val.json", coco_labels(shots, dict(zip((2, 5, 9), order, strict=True))))


def write_found(benchmark, form, shots, found, order):
    if form == "yolo":
        write("found/classes.txt", "\n".join(order))
        for number, (stem, shot) in enumerate(zip(STEMS, shots, strict=True)):
            here = found[found.image == number]
            lines = (
                yolo_line(order.index(CLASSES[label]), box, shot.size, oriented=benchmark == "dota")
                + f" {score}\n"
                for label, box, score in zip(
                    here.label, bounds(here.corners), here.score, strict=True
                )
            )
            write(f"found/{stem}.txt", "".join(lines))
    elif benchmark == "coco":
        path, files = write("found/results.json", ""), [shot.file for shot in shots]
        write_coco_submission(path, found, STEMS, "012", files, CLASSES)
    else:
        text = VOC if benchmark == "voc" else DOTA
        write_text_submission(Path("found"), text, found, STEMS, CLASSES)


def rows(split, boxes):
    columns = boxes.image, boxes.label, bounds(boxes.corners).tolist()
    names = [without_suffix(Path(path).name) for path in split.images.path]
    stems = [name or id_ for name, id_ in zip(names, split.images.id, strict=True)]
    return sorted((stems[i], split.classes[n], box) for i, n, box in zip(*columns, strict=True))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("found_as", ["own", "yolo"])
@pytest.mark.parametrize(
    ("benchmark", "form"),
    [
        *((name, name) for name in ("voc", "coco", "dota")),
        *(("voc", "yolo"), ("coco", "yolo"), ("dota", "yolo-obb")),
    ],
)
def test_every_form_gives_the_same_boxes_and_score(benchmark, form, found_as, seed):
    shots, truth, found = drawn(random := np.random.default_rng(seed))
    write_truth(form, shots, random.permutation(CLASSES).tolist())
    write_found(benchmark, found_as, shots, found, random.permutation(CLASSES).tolist())
    packing = (None, "zip", "gztar", None)[seed]
    paths = [Path(shutil.make_archive(x, packing, x) if packing else x) for x in ("truth", "found")]
    with Reader() as reader:
        protocol, split, (detections,), _ = reader.read(
            benchmark, paths[0], paths[1:], "val", "1.0"
        )
    assert rows(split, split.objects) == rows(truth, truth.objects)
    assert rows(split, detections) == rows(truth, found)
    expected = protocol.score(truth, found)["map"]
    assert 0 < expected < 100
    assert protocol.score(split, detections)["map"] == pytest.approx(expected, abs=1e-9)
