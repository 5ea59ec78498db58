"""The JSON results that COCO takes as a submission."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from bench.data.coco import coco_box, id_text, json_shape
from bench.data.names import class_finder
from bench.errors import DetreproError
from bench.files import MAX_NUMBER, finite_numbers, read_json, read_text
from bench.geometry.boxes import Floats, Ints, bounds, outlines
from bench.scoring.detections import Detections, Numbers
from bench.scoring.expected import Expected, require_one_name_each
from bench.scoring.leniency import PASSED_OVER, SKIP_HINT, STRICT, UNKNOWN, Leniency

_PIECE = 2**19  # characters
_BETWEEN_OBJECTS = re.compile(r"\},\s*\{")
_FAR = 2.0**24  # pixels; outside any image

_Id = int | float | str


class _Result(msgspec.Struct, gc=False):
    image_id: _Id
    category_id: _Id
    bbox: tuple[float, float, float, float]
    score: float
    file_name: str | None = None
    category_name: str | None = None


class _Mention(NamedTuple):
    """How the results refer to one image or class."""

    id: str
    name: str


class _Table(NamedTuple):
    images: list[_Mention]
    classes: list[_Mention]
    image: Ints  # index into those
    label: Ints
    boxes: Floats
    scores: Floats


def read_coco_submission(
    path: Path,
    images: Numbers,
    category_ids: Sequence[str],
    leniency: Leniency = STRICT,
    expected: Expected | None = None,
) -> Detections:
    """With `expected`, a file_name or category_name decides: many tools make the ids up."""
    table = _read_table(path)
    labels = {id_: number for number, id_ in enumerate(category_ids)}
    if expected:
        image_numbers = _image_numbers(table.images, expected, path, leniency)
        class_numbers = _class_numbers(table, labels, expected, path, leniency)
    else:
        image_numbers = [images.get(each.id, UNKNOWN) for each in table.images]
        class_numbers = [labels.get(each.id, UNKNOWN) for each in table.classes]
    image = np.array(image_numbers, np.int64)[table.image]
    label = np.array(class_numbers, np.int64)[table.label]
    for row in np.flatnonzero((image == UNKNOWN) | (label == UNKNOWN))[:1]:
        if not leniency.skips_unknown:
            fault = _about_unknown(table, row, image[row] == UNKNOWN, category_ids)
            raise DetreproError(f"{path}: detections[{row}]: {fault}")
    corners = outlines(_extent(table.boxes, path, leniency))
    return leniency.known(Detections(image, label, table.scores, corners), path)


def write_coco_submission(
    path: Path,
    detections: Detections,
    image_ids: Sequence[str],
    category_ids: Sequence[str],
    file_names: Sequence[str] = (),
    classes: Sequence[str] = (),
) -> None:
    """With names, it can be scored against labels that number the images and classes otherwise."""
    extent = bounds(detections.corners)
    boxes = np.column_stack([extent[:, :2], extent[:, 2:] - extent[:, :2]])
    columns = (detections.image, detections.label, boxes, detections.score)
    results = [
        {
            "image_id": as_coco_id(image_ids[image]),
            "category_id": as_coco_id(category_ids[label]),
            "bbox": box,
            "score": score,
            **({"file_name": file_names[image]} if file_names else {}),
            **({"category_name": classes[label]} if classes else {}),
        }
        for image, label, box, score in zip(*(column.tolist() for column in columns), strict=True)
    ]
    path.write_text(json.dumps(results), encoding="utf-8")


def as_coco_id(name: str) -> int | str:
    return int(name) if name.isdecimal() else name


def _read_table(path: Path) -> _Table:
    with suppress(msgspec.DecodeError, RecursionError, FloatingPointError):
        return _tabulated(_pieces(read_text(path)))
    # Python's parser names the line, and reads the NaN that it writes.
    if isinstance(results := read_json(path), dict) and "annotations" in results:
        with json_shape(str(path)):
            results = _named_annotations(results)
    with suppress(msgspec.ValidationError, UnicodeError, FloatingPointError):
        return _tabulated(iter([msgspec.convert(results, list[_Result], strict=False)]))
    raise _first_fault(results, path)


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


def _tabulated(pieces: Iterator[list[_Result]]) -> _Table:
    seen: list[dict[Any, int]] = [defaultdict(count().__next__) for _ in range(2)]
    parts = []
    for results in pieces:
        keys = (
            [(x.image_id, x.file_name) if x.file_name else x.image_id for x in results],
            [(x.category_id, n) if (n := x.category_name) else x.category_id for x in results],
        )
        image, label = (
            np.fromiter(map(numbers.__getitem__, each), np.int64, len(results))
            for numbers, each in zip(seen, keys, strict=True)
        )
        boxes = np.fromiter(chain.from_iterable([x.bbox for x in results]), np.float64)
        scores = np.fromiter([x.score for x in results], np.float64, len(results))
        if not all((np.abs(each) < MAX_NUMBER).all() for each in (boxes, scores)):
            raise FloatingPointError
        parts.append((image, label, boxes.reshape(-1, 4), scores))
    images, classes = (
        [
            _Mention(id_text(k[0]), k[1]) if type(k) is tuple else _Mention(id_text(k), "")
            for k in each
        ]
        for each in seen
    )
    return _Table(images, classes, *map(np.concatenate, zip(*parts, strict=True)))


def _named_annotations(document: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Some tools save detections as a label file, with scores."""
    files = {each["id"]: each.get("file_name") for each in document.get("images", ())}
    names = {each["id"]: each.get("name") for each in document.get("categories", ())}
    return [
        {"file_name": files.get(each["image_id"]), "category_name": names.get(each["category_id"])}
        | each
        for each in document["annotations"]
    ]


def _first_fault(results: Any, path: Path) -> DetreproError:
    if not isinstance(results, list):
        return DetreproError(f"{path}: expected a list of detections, as in COCO's results format")
    for number, result in enumerate(results):
        with json_shape(where := f"{path}: detections[{number}]"):
            finite_numbers([result["score"]], where)
            coco_box(result["bbox"], where)
            msgspec.convert(result, _Result, strict=False)
    return DetreproError(f"{path}: not in COCO's results format")


def _image_numbers(
    mentions: Sequence[_Mention], expected: Expected, path: Path, leniency: Leniency
) -> list[int]:
    def find(name: str) -> int | None:
        return expected.by_file.find(name, path)

    is_named, by_id = any(each.name for each in mentions), expected.images
    known = sum(each.id in by_id for each in mentions)
    # Ultralytics and YOLOv5 put the file's stem in place of the id.
    may_be_stems = not is_named and known < len(mentions)
    if may_be_stems and sum(find(each.id) is not None for each in mentions) > known:
        mentions = [each._replace(name=each.id) for each in mentions]
    if not (expected.by_file and any(each.name for each in mentions)):
        return [by_id.get(each.id, UNKNOWN) for each in mentions]
    numbers = _by_name_or_id(mentions, find, by_id, f"{path}: the image", leniency)
    require_one_name_each(
        ((m.name, n) for m, n in zip(mentions, numbers, strict=True) if m.name), path
    )
    # The file names of the images that a subset passes over are not kept.
    return [PASSED_OVER if n == UNKNOWN and expected.passed_over else n for n in numbers]


def _class_numbers(
    table: _Table, labels: Numbers, expected: Expected, path: Path, leniency: Leniency
) -> list[int]:
    ids = {each.id for each in table.classes}
    # Ultralytics adds 1 to YOLO's numbers. YOLOv5, which names no files, does not.
    is_ultralytics = any(each.name for each in table.images) or not ids <= labels.keys()
    if expected.is_yolo and "0" not in ids and is_ultralytics:
        labels = {str(int(id_) + 1): number for id_, number in labels.items()}
    find = class_finder(expected.truth.classes)
    return _by_name_or_id(table.classes, find, labels, f"{path}: the class", leniency)


def _by_name_or_id(
    mentions: Sequence[_Mention],
    find: Callable[[str], int | None],
    by_id: Numbers,
    subject: str,
    leniency: Leniency,
) -> list[int]:
    """A name that the truth lacks gives way to its id, unless other names show the ids false."""
    pairs = [(each, find(each.name) if each.name else None) for each in mentions]
    ids_hold = all(by_id.get(each.id) == number for each, number in pairs if number is not None)
    numbers, doubted = [], []
    for each, number in pairs:
        if number is None:
            number = by_id.get(each.id, UNKNOWN) if ids_hold or not each.name else UNKNOWN
            doubted += [each] * (number >= 0 and bool(each.name))
        numbers.append(number)
    if doubted:
        leniency.warn(
            f"{subject} {doubted[0].name!r} is not in the ground truth, so its id {doubted[0].id} "
            f"is taken ({len(doubted):,} names are so)"
        )
    return numbers


def _about_unknown(table: _Table, row: int, is_image: bool, category_ids: Sequence[str]) -> str:
    if is_image:
        id_, name = table.images[table.image[row]]
        subject = f"file_name {name!r}" if name else f"image_id {id_}"
        return f"{subject} is not in the ground truth{SKIP_HINT}"
    id_, name = table.classes[table.label[row]]
    subject = f"category_name {name!r}" if name else f"category_id {id_}"
    fault, ids = f"{subject} is not in the ground truth", {each.id for each in table.classes}
    for first in () if name else (0, 1):
        if ids <= {str(first + n) for n in range(len(category_ids))}:
            listed = ", ".join(category_ids[:4]) + ", ..." * (len(category_ids) > 4)
            return (
                f"{fault}; the classes seem to be numbered by position, from {first}, where the "
                f"truth's ids are {listed}; write those, or a category_name"
            )
    return fault + SKIP_HINT


def _extent(boxes: Floats, path: Path, leniency: Leniency) -> Floats:
    """In pycocotools an inverted box overlaps nothing, and a negative area is of no size at all.

    So here it lies far outside the image, and in the second case is larger than every size.
    """
    if len(inverted := np.flatnonzero((boxes[:, 2] < 0) | (boxes[:, 3] < 0))):
        leniency.warn(
            f"{path}: detections[{inverted[0]}]: bbox has a negative width or height "
            f"({len(inverted):,} of {len(boxes):,} boxes are so); "
            "as in pycocotools, they match nothing"
        )
        sides = boxes[inverted, 2:]
        sides = np.where(sides.prod(axis=1, keepdims=True) < 0, _FAR / 2, np.abs(sides))
        boxes[inverted] = np.hstack([-_FAR - sides, sides])
    boxes[:, 2:] += boxes[:, :2]
    return boxes
