"""Small data sets, written as people's tools export them."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from helpers import voc_xml, write
from PIL import Image

from bench.data.origin import Origin
from bench.data.prepare import prepare_dataset
from bench.data.split import Split
from bench.geometry.boxes import outline
from bench.spec.dataset import DatasetSpec
from bench.spec.layout import DatasetFiles

OWN, OUT = Path("data/own"), DatasetFiles(Path("out"))
SIZE, BOX = (96, 64), (8, 8, 40, 24)
TILTED = "28.5 18.6 56.2 30.3 51.5 41.4 23.8 29.7"


class Shot(NamedTuple):
    """An image, and its objects as (class, left, top, right, bottom)."""

    file: str
    objects: tuple = (("pear", *BOX),)
    size: tuple = SIZE


def picture(path, seed=None, size=SIZE, orientation=1):
    """Smooth, like a photograph, and unlike that of any other path or seed."""
    random = np.random.default_rng(list(str(path).encode()) if seed is None else seed)
    coarse = Image.fromarray(random.integers(256, size=(8, 12, 3), dtype=np.uint8))
    (exif := Image.Exif())[0x0112] = orientation
    options = {"exif": exif} if orientation > 1 else {}
    coarse.resize(size, Image.Resampling.BICUBIC).save(path := write(path, ""), **options)
    return path


def coco_labels(shots, categories=None, **more):
    categories = categories or {1: "pear"}
    ids = {name: id_ for id_, name in categories.items()}
    boxes = [(n, each) for n, shot in enumerate(shots, start=1) for each in shot.objects]
    return {
        "info": {},
        "images": [
            {"id": n, "file_name": shot.file, "width": shot.size[0], "height": shot.size[1]}
            for n, shot in enumerate(shots, start=1)
        ],
        "categories": [{"id": id_, "name": name} for id_, name in categories.items()],
        "annotations": [
            {"id": id_, "image_id": image, "category_id": ids[name], "iscrowd": 0, **more}
            | {"bbox": [x, y, right - x, bottom - y], "area": (right - x) * (bottom - y)}
            for id_, (image, (name, x, y, right, bottom)) in enumerate(boxes, start=1)
        ],
    }


def write_json(path, document):
    return write(path, json.dumps(document))


def voc_labels(shot):
    size = "<size><width>{}</width><height>{}</height></size>".format(*shot.size)
    objects = ((name, x + 1, y + 1, right, bottom) for name, x, y, right, bottom in shot.objects)
    return voc_xml(*objects).replace("<annotation>", f"<annotation>{size}")


def dota_labels(shot):
    return "".join(f"{' '.join(map(str, outline(*box)))} {name} 0\n" for name, *box in shot.objects)


def yolo_line(number, box, size=SIZE, *, oriented=False):
    left, top, right, bottom = box
    centred = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
    values = np.reshape(outline(*box) if oriented else centred, (-1, 2)) / size
    return f"{number} {' '.join(map(str, values.ravel().tolist()))}"


def prepared(form, train="train", val="val", classes=("pear",), **settings):
    """The two splits, as whole images."""
    tiled = form in ("dota", "yolo-obb")
    spec = DatasetSpec(
        title="Own",
        format=form,
        folders=["own"],
        classes=classes,
        train={"parts": train.split()},
        val={"parts": val.split()},
        tiling={"size": 96, "gap": 32} if tiled else None,
        **settings,
    )
    prepare_dataset(spec, Origin(OWN.parent), OUT)
    paths = (OUT.train_scenes, OUT.val_scenes) if tiled else (OUT.train, OUT.val)
    return [Split.load(path) for path in paths]


def files_of(split):
    return [Path(path).relative_to(OWN.resolve()).as_posix() for path in split.images.path]
