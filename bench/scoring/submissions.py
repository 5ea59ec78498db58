"""The text files that VOC and DOTA take as submissions."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.data.placement import TILE_NAME
from bench.errors import DetreproError
from bench.files import composed, finite_numbers, list_files, read_rows
from bench.geometry.boxes import Floats, as_corners, bounds, outlines
from bench.scoring.detections import Detections, Numbers
from bench.scoring.leniency import SKIP_HINT, STRICT, UNKNOWN, Leniency

_VOC_ORIGIN = np.array([1, 1, 0, 0])  # VOC counts pixels from 1 and includes both ends
# More inverted boxes than this, in both number and share, are in another format and not slips.
_MOST_INVERTED, _MOST_INVERTED_SHARE = 20, 0.1


class TextFormat(NamedTuple):
    """One file for each class, and in it one line for each box: image, score, coordinates."""

    file_name: str
    file_pattern: re.Pattern[str]  # captures the class
    coordinates: int
    to_corners: Callable[[Floats], Floats]
    from_corners: Callable[[Floats], Floats]


def _voc_corners(values: Floats) -> Floats:
    """In the devkit an inverted box overlaps nothing, and so does one without area here."""
    extent = values - _VOC_ORIGIN
    extent[:, 2:] = np.maximum(extent[:, 2:], extent[:, :2])
    return outlines(extent)


VOC = TextFormat(
    "comp4_det_test_{}.txt",
    re.compile(r"(?:.*_)?det_[a-z]+_(.+)", re.I),
    4,
    _voc_corners,
    lambda corners: bounds(corners) + _VOC_ORIGIN,
)
DOTA = TextFormat(
    "Task1_{}.txt", re.compile(r"task1_(.+)", re.I), 8, as_corners, lambda c: c.reshape(-1, 8)
)


class Lines(NamedTuple):
    places: Sequence[str]  # file and line
    images: Sequence[str]
    scores: Floats
    corners: Floats
    inverted: Sequence[str]  # the places of boxes whose far corner comes first


def class_files(folder: Path, form: TextFormat, classes: Sequence[str] = ()) -> dict[str, Path]:
    """By class name, in lower case. A misnamed file must not pass for an absent one."""
    files: dict[str, Path] = {}
    others = []
    for path in list_files(folder, ".txt"):
        if not (match := form.file_pattern.fullmatch(composed(path.stem))):
            others.append(path)
        elif (first := files.setdefault(match[1].casefold(), path)) != path:
            raise DetreproError(f"{path}: is for the same class as {first.name}")
    if not files:
        example = form.file_name.format("<class>")
        raise DetreproError(f"{folder}: holds no file named like {example}")
    for path, name in product(others, {name.casefold() for name in classes} - files.keys()):
        if re.search(rf"(?<![a-z]){re.escape(name)}(?![a-z])", path.stem.casefold()):
            raise DetreproError(
                f"{path}: only {form.file_name.format(name)} is read for that class"
            )
    return files


def read_lines(path: Path, form: TextFormat, is_image: Callable[[str], object]) -> Lines:
    """`is_image` tells an image's name that has spaces in it from a line with too many fields."""
    places, images, fields = [], [], []
    numbers = 1 + form.coordinates
    for where, row in read_rows(path):
        if len(row) > 1 + numbers and is_image(name := " ".join(row[:-numbers])):
            row = [name, *row[-numbers:]]
        if len(row) != 1 + numbers:
            raise DetreproError(
                f"{where}: expected an image, a score and {form.coordinates} coordinates, "
                f"separated by spaces; found {len(row)} fields"
            )
        places.append(where)
        images.append(row[0])
        fields.append(row[1:])
    values = _finite_table(fields, numbers, places.__getitem__)
    inverted = np.flatnonzero((values[:, 3:5] < values[:, 1:3] - 1).any(axis=1) & (form is VOC))
    corners = form.to_corners(values[:, 1:])
    return Lines(places, images, values[:, 0], corners, [places[line] for line in inverted])


def read_text_submission(
    files: Mapping[str, Path],
    form: TextFormat,
    images: Numbers,
    classes: Sequence[str],
    leniency: Leniency = STRICT,
) -> Detections:
    """A class without a file has no detections."""
    labels = {_in_file_name(name).casefold(): number for number, name in enumerate(classes)}
    parts, inverted = [], list[str]()
    for name, path in files.items():
        if name not in labels and not leniency.skips_unknown:
            raise DetreproError(f"{path}: the ground truth has no class {name!r}{SKIP_HINT}")
        lines = read_lines(path, form, images.__contains__)
        for image in (image for image in dict.fromkeys(lines.images) if image not in images):
            if (is_tile := _is_tile_of(image, images)) or not leniency.skips_unknown:
                where = lines.places[lines.images.index(image)]
                hint = "; it is a tile, so run `detrepro merge` first" if is_tile else SKIP_HINT
                raise DetreproError(f"{where}: image {image!r} is not in the ground truth{hint}")
        owners = np.array([images.get(image, UNKNOWN) for image in lines.images], dtype=np.int64)
        label = np.full(len(owners), labels.get(name, UNKNOWN))
        parts.append(Detections(owners, label, lines.scores, lines.corners))
        inverted += lines.inverted
    detections = Detections.concatenate(parts)
    if inverted:
        leniency.warn(_about_inverted(inverted, len(detections)))
    return leniency.known(detections, path.parent)


def write_lines(
    path: Path, form: TextFormat, detections: Detections, images: Sequence[str]
) -> None:
    """Numbers are written in full, since rounding would tie scores and move boxes."""
    numbers = np.column_stack([detections.score, form.from_corners(detections.corners)]).tolist()
    rows = zip(detections.image.tolist(), numbers, strict=True)
    lines = (f"{images[image]} {' '.join(map(repr, values))}\n" for image, values in rows)
    path.write_text("".join(lines), encoding="utf-8")


def write_text_submission(
    folder: Path,
    form: TextFormat,
    detections: Detections,
    images: Sequence[str],
    classes: Sequence[str],
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for label, name in enumerate(classes):
        path = folder / form.file_name.format(_in_file_name(name))
        write_lines(path, form, detections[detections.label == label], images)


def _about_inverted(places: Sequence[str], boxes: int) -> str:
    fault = (
        f"{places[0]}: xmax or ymax is smaller than xmin or ymin "
        f"({len(places):,} of {boxes:,} boxes are so)"
    )
    if len(places) > max(_MOST_INVERTED, _MOST_INVERTED_SHARE * boxes):
        raise DetreproError(f"{fault}; write xmin ymin xmax ymax, not a width and a height")
    return f"{fault}; as in the VOC devkit, each is a false positive"


def _in_file_name(class_name: str) -> str:
    return re.sub(r"[/\\]", "_", class_name)


def _finite_table(rows: Sequence[Sequence[str]], width: int, place: Callable[[int], str]) -> Floats:
    with suppress(ValueError):
        table = np.fromiter(map(float, chain.from_iterable(rows)), np.float64).reshape(-1, width)
        if np.isfinite(table).all():
            return table
    # The slow way, which names the fault.
    return np.array([finite_numbers(row, place(n)) for n, row in enumerate(rows)])


def _is_tile_of(name: str, scenes: Numbers) -> bool:
    match = TILE_NAME.fullmatch(name)
    return match is not None and match[1] in scenes
