"""The JSON results that COCO takes as a submission."""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np

from bench.data.coco import coco_outline, decode_json, id_text, json_shape, known_id
from bench.errors import DetreproError
from bench.files import finite_numbers, read_json
from bench.geometry.boxes import Ints, bounds, outlines
from bench.scoring.detections import Detections, Numbers
from bench.scoring.leniency import STRICT, UNKNOWN, Leniency


class _Result(msgspec.Struct, gc=False):
    image_id: int | float | str
    category_id: int | float | str
    bbox: tuple[float, float, float, float]
    score: float


def read_coco_submission(
    path: Path, images: Numbers, category_ids: Sequence[str], leniency: Leniency = STRICT
) -> Detections:
    labels = {id_: number for number, id_ in enumerate(category_ids)}
    with suppress(KeyError, ValueError, msgspec.DecodeError):
        typed = decode_json(path, list[_Result])
        return leniency.known(_coco_columns(typed, images, labels, leniency), path)
    if not isinstance(results := read_json(path), list):
        raise DetreproError(f"{path}: expected a list of detections, as in COCO's results format")
    for number, result in enumerate(results):  # only to name the fault
        with json_shape(where := f"{path}: detections[{number}]"):
            for key, known in (("image_id", images), ("category_id", labels)):
                if not leniency.skips_unknown or key not in result:
                    known_id(result, key, known, where)
            finite_numbers([result["score"]], where)
            coco_outline(result["bbox"], where)
    raise DetreproError(f"{path}: not in COCO's results format")


def write_coco_submission(
    path: Path, detections: Detections, image_ids: Sequence[str], category_ids: Sequence[str]
) -> None:
    extent = bounds(detections.corners)
    boxes = np.column_stack([extent[:, :2], extent[:, 2:] - extent[:, :2]])
    columns = (detections.image, detections.label, boxes, detections.score)
    results = [
        {
            "image_id": as_coco_id(image_ids[image]),
            "category_id": as_coco_id(category_ids[label]),
            "bbox": box,
            "score": score,
        }
        for image, label, box, score in zip(*(column.tolist() for column in columns), strict=True)
    ]
    path.write_text(json.dumps(results), encoding="utf-8")


def as_coco_id(name: str) -> int | str:
    return int(name) if name.isdecimal() else name


def _coco_columns(
    results: Sequence[_Result], images: Numbers, labels: Numbers, leniency: Leniency
) -> Detections:
    def numbered(ids: Sequence[object], known: Numbers) -> Ints:
        numbers = {id_: known.get(id_text(id_), UNKNOWN) for id_ in set(ids)}
        if UNKNOWN in numbers.values() and not leniency.skips_unknown:
            raise KeyError
        return np.fromiter(map(numbers.__getitem__, ids), np.int64, len(ids))

    boxes = np.fromiter(chain.from_iterable([each.bbox for each in results]), np.float64).reshape(
        -1, 4
    )
    scores = np.fromiter([each.score for each in results], np.float64, len(results))
    if not (np.isfinite(boxes).all() and np.isfinite(scores).all() and (boxes[:, 2:] >= 0).all()):
        raise ValueError
    boxes[:, 2:] += boxes[:, :2]
    image = numbered([each.image_id for each in results], images)
    label = numbered([each.category_id for each in results], labels)
    return Detections(image, label, scores, outlines(boxes))
