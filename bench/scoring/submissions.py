"""The text files that VOC and DOTA take as submissions."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from bench.data.placement import TILE_NAME
from bench.errors import DetreproError
from bench.files import composed, finite_numbers, list_files, read_rows, read_text
from bench.geometry.boxes import Floats, Ints, as_corners, bounds, outlines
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
    path: Path
    images: list[str]
    scores: Floats
    corners: Floats
    inverted: Ints  # the rows whose far corner comes first

    def place(self, row: int) -> str:
        """Its file and line."""
        return next(islice(read_rows(self.path), row, None))[0]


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
    images, values = _plain_table(path, form) or _table_by_line(path, form, is_image)
    inverted = np.flatnonzero((values[:, 3:5] < values[:, 1:3] - 1).any(axis=1) & (form is VOC))
    return Lines(path, images, values[:, 0], form.to_corners(values[:, 1:]), inverted)


def read_text_submission(
    files: Mapping[str, Path],
    form: TextFormat,
    images: Numbers,
    classes: Sequence[str],
    leniency: Leniency = STRICT,
) -> Detections:
    """A class without a file has no detections."""
    labels = {_in_file_name(name).casefold(): number for number, name in enumerate(classes)}
    parts, with_inverted = [], []
    for name, path in files.items():
        if name not in labels and not leniency.skips_unknown:
            raise DetreproError(f"{path}: the ground truth has no class {name!r}{SKIP_HINT}")
        lines = read_lines(path, form, images.__contains__)
        for image in (image for image in dict.fromkeys(lines.images) if image not in images):
            if (is_tile := _is_tile_of(image, images)) or not leniency.skips_unknown:
                where = lines.place(lines.images.index(image))
                hint = "; it is a tile, so run `detrepro merge` first" if is_tile else SKIP_HINT
                raise DetreproError(f"{where}: image {image!r} is not in the ground truth{hint}")
        owners = np.array([images.get(image, UNKNOWN) for image in lines.images], dtype=np.int64)
        label = np.full(len(owners), labels.get(name, UNKNOWN))
        parts.append(Detections(owners, label, lines.scores, lines.corners))
        if len(lines.inverted):
            with_inverted.append(lines)
    detections = Detections.concatenate(parts)
    if with_inverted:
        leniency.warn(_about_inverted(with_inverted, len(detections)))
    return leniency.known(detections, path.parent)


def write_lines(
    path: Path, form: TextFormat, detections: Detections, images: Sequence[str]
) -> None:
    """Numbers are written in full, since rounding would tie scores and move boxes."""
    numbers = np.column_stack([detections.score, form.from_corners(detections.corners)]).tolist()
    # The JSON encoder gives the digits of repr(), several times as fast.
    rows = msgspec.json.encode(numbers).decode()[2:-2].replace(",", " ").split("] [")
    lines = (
        f"{images[image]} {rows[row]}\n" for row, image in enumerate(detections.image.tolist())
    )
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


def _about_inverted(files: Sequence[Lines], boxes: int) -> str:
    count = sum(len(each.inverted) for each in files)
    fault = (
        f"{files[0].place(files[0].inverted[0])}: xmax or ymax is smaller than xmin or ymin "
        f"({count:,} of {boxes:,} boxes are so)"
    )
    if count > max(_MOST_INVERTED, _MOST_INVERTED_SHARE * boxes):
        raise DetreproError(f"{fault}; write xmin ymin xmax ymax, not a width and a height")
    return f"{fault}; as in the VOC devkit, each is a false positive"


def _in_file_name(class_name: str) -> str:
    return re.sub(r"[/\\]", "_", class_name)


def _plain_table(path: Path, form: TextFormat) -> tuple[list[str], Floats] | None:
    """The fast way, for a file without faults or spaces in its names."""
    row = np.dtype([("image", object), ("values", np.float64, 1 + form.coordinates)])
    if (text := composed(read_text(path))).strip():
        with suppress(ValueError):
            table = np.loadtxt(text.splitlines(), row, comments=None, ndmin=1)
            if np.isfinite(table["values"]).all():
                return table["image"].tolist(), table["values"].copy()
    return None


def _table_by_line(
    path: Path, form: TextFormat, is_image: Callable[[str], object]
) -> tuple[list[str], Floats]:
    images, values, numbers = [], [], 1 + form.coordinates
    for where, row in read_rows(path):
        if len(row) > 1 + numbers and is_image(name := " ".join(row[:-numbers])):
            row = [name, *row[-numbers:]]
        if len(row) != 1 + numbers:
            raise DetreproError(
                f"{where}: expected an image, a score and {form.coordinates} coordinates, "
                f"separated by spaces; found {len(row)} fields"
            )
        images.append(row[0])
        values.append(finite_numbers(row[1:], where))
    return images, np.array(values).reshape(-1, numbers)


def _is_tile_of(name: str, scenes: Numbers) -> bool:
    match = TILE_NAME.fullmatch(name)
    return match is not None and match[1] in scenes
