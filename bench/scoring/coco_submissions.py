"""The JSON results that COCO takes as a submission."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np

from bench.data.coco import coco_outline, decode_json, id_text, json_shape, known_id
from bench.errors import DetreproError
from bench.files import finite_numbers, read_json, read_text
from bench.geometry.boxes import Ints, bounds, outlines
from bench.scoring.detections import Detections, Numbers
from bench.scoring.leniency import STRICT, UNKNOWN, Leniency

_Numbering = Callable[[Sequence[int | float | str]], Ints]

_PIECE = 2**19  # characters
_BETWEEN_OBJECTS = re.compile(r"\},\s*\{")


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
        convert = partial(
            _coco_columns, image=_numbering(images, leniency), label=_numbering(labels, leniency)
        )
        try:
            detections = Detections.concatenate(list(map(convert, _pieces(read_text(path)))))
        except msgspec.DecodeError:
            detections = convert(decode_json(path, list[_Result]))
        return leniency.known(detections, path)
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


def _pieces(text: str) -> Iterator[list[_Result]]:
    """Decoded a little at a time, which is faster and needs less memory.

    A cut that falls within a detection leaves a piece that is not valid JSON.
    """
    decode = msgspec.json.Decoder(list[_Result], strict=False).decode
    start, opening = 0, ""
    while cut := _BETWEEN_OBJECTS.search(text, start + _PIECE):
        yield decode(f"{opening}{text[start : cut.start() + 1]}]")
        start, opening = cut.end() - 1, "["
    yield decode(opening + text[start:])


def _numbering(known: Numbers, leniency: Leniency) -> _Numbering:
    @cache
    def number(id_: int | float | str) -> int:
        return known.get(id_text(id_), UNKNOWN) if leniency.skips_unknown else known[id_text(id_)]

    return lambda ids: np.fromiter(map(number, ids), np.int64, len(ids))


def _coco_columns(results: Sequence[_Result], image: _Numbering, label: _Numbering) -> Detections:
    boxes = np.fromiter(chain.from_iterable([each.bbox for each in results]), np.float64).reshape(
        -1, 4
    )
    scores = np.fromiter([each.score for each in results], np.float64, len(results))
    if not (np.isfinite(boxes).all() and np.isfinite(scores).all() and (boxes[:, 2:] >= 0).all()):
        raise ValueError
    boxes[:, 2:] += boxes[:, :2]
    ids = [each.image_id for each in results], [each.category_id for each in results]
    return Detections(image(ids[0]), label(ids[1]), scores, outlines(boxes))
