"""The three benchmarks' submission formats."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from bench.data.coco import coco_outline, json_shape, known_id
from bench.data.split import Split
from bench.data.tiling import TILE_NAME
from bench.data.voc import voc_outline
from bench.errors import DetreproError
from bench.files import finite_numbers, list_files, read_json, read_rows
from bench.scoring.detections import Detections, Row


class TextFormat(NamedTuple):
    """One file for each class, and in it one line for each box: image, score, coordinates."""

    example: str
    file_name: re.Pattern[str]  # captures the class
    coordinates: int
    outline: Callable[[Sequence[float], str], Sequence[float]]


VOC = TextFormat(
    "comp4_det_test_<class>.txt", re.compile(r"(?:.*_)?det_[a-z]+_(.+)", re.I), 4, voc_outline
)
DOTA = TextFormat("Task1_<class>.txt", re.compile(r"task1_(.+)", re.I), 8, lambda values, _: values)


def class_files(folder: Path, form: TextFormat) -> dict[str, Path]:
    """By class name, in lower case."""
    files: dict[str, Path] = {}
    for path in list_files(folder, ".txt"):
        if not (match := form.file_name.fullmatch(path.stem)):
            continue
        if (first := files.setdefault(match[1].casefold(), path)) != path:
            raise DetreproError(f"{path}: is for the same class as {first.name}")
    if not files:
        raise DetreproError(f"{folder}: holds no file named like {form.example}")
    return files


def read_lines(path: Path, form: TextFormat) -> Iterator[tuple[str, str, float, Sequence[float]]]:
    """Yield each line's `file:line`, image, score and outline."""
    for where, (image, *fields) in read_rows(path):
        if len(fields) != 1 + form.coordinates:
            raise DetreproError(
                f"{where}: expected an image, a score and {form.coordinates} coordinates, "
                f"separated by spaces; found {1 + len(fields)} fields"
            )
        score, *coordinates = finite_numbers(fields, where)
        yield where, image, score, form.outline(coordinates, where)


def read_text_submission(files: Mapping[str, Path], form: TextFormat, truth: Split) -> Detections:
    """A class without a file has no detections."""
    images = {id_: number for number, id_ in enumerate(truth.images.id.tolist())}
    labels = {name.casefold(): number for number, name in enumerate(truth.classes)}
    rows: list[Row] = []
    for name, path in files.items():
        if name not in labels:
            raise DetreproError(f"{path}: the ground truth has no class {name!r}")
        for where, image, score, outline in read_lines(path, form):
            if image not in images:
                hint = "; it is a tile, so run `detrepro merge` first" * _is_tile_of(image, images)
                raise DetreproError(f"{where}: image {image!r} is not in the ground truth{hint}")
            rows.append((images[image], labels[name], score, outline))
    return Detections.from_rows(rows)


def read_coco_submission(path: Path, truth: Split, category_ids: Sequence[str]) -> Detections:
    if not isinstance(results := read_json(path), list):
        raise DetreproError(f"{path}: expected a list of detections, as in COCO's results format")
    images = {id_: number for number, id_ in enumerate(truth.images.id.tolist())}
    labels = {id_: number for number, id_ in enumerate(category_ids)}
    rows: list[Row] = []
    for number, result in enumerate(results):
        where = f"{path}: detections[{number}]"
        with json_shape(where):
            image = known_id(result, "image_id", images, where)
            label = known_id(result, "category_id", labels, where)
            (score,) = finite_numbers([result["score"]], where)
            rows.append((image, label, score, coco_outline(result["bbox"], where)))
    return Detections.from_rows(rows)


def write_dota_lines(path: Path, detections: Detections, images: Sequence[str]) -> None:
    """Numbers are written in full, since rounding would tie scores and move boxes."""
    outlines = detections.corners.reshape(-1, 8).tolist()
    with path.open("w", encoding="utf-8") as file:
        for image, score, outline in zip(detections.image, detections.score, outlines, strict=True):
            print(images[image], score, *outline, file=file)


def _is_tile_of(name: str, scenes: Mapping[str, int]) -> bool:
    match = TILE_NAME.fullmatch(name)
    return match is not None and match[1] in scenes
