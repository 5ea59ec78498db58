"""The text files that VOC and DOTA take as submissions."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from bench.data.archives import only_one
from bench.data.names import ImageIndex, class_finder
from bench.data.placement import scene_of
from bench.errors import DetreproError
from bench.files import MAX_NUMBER, composed, finite_numbers, list_files, read_rows, read_text, walk
from bench.geometry.boxes import Flags, Floats, Ints, as_corners, bounds, crossed, outlines
from bench.scoring.detections import Detections, Numbers
from bench.scoring.expected import require_one_name_each
from bench.scoring.leniency import SKIP_HINT, STRICT, UNKNOWN, Leniency

_VOC_ORIGIN = np.array([1, 1, 0, 0])  # VOC counts pixels from 1 and includes both ends


class Odd(NamedTuple):
    """Boxes that a devkit takes, but that their writer cannot have meant."""

    find: Callable[[Floats], Flags]  # from the coordinates
    fault: str
    outcome: str
    # More than this, in both number and share, are in another form and not slips.
    most: int
    most_share: float
    advice: str


_INVERTED = Odd(
    lambda values: (values[:, 2] < values[:, 0] - 1) | (values[:, 3] < values[:, 1] - 1),
    "xmax or ymax is smaller than xmin or ymin",
    "as in the VOC devkit, each is a false positive",
    most=20,
    most_share=0.1,
    advice="write xmin ymin xmax ymax, not a width and a height",
)
_CROSSED = Odd(
    lambda values: crossed(as_corners(values)),
    "the outline crosses itself",
    "as in the DOTA devkit, they are taken as they are",
    most=0,
    most_share=0.5,
    advice="write the corners in order around it",
)


class TextFormat(NamedTuple):
    """One file for each class, and in it one line for each box: image, score, coordinates."""

    file_name: str
    file_pattern: re.Pattern[str]  # captures the class
    coordinates: int
    to_corners: Callable[[Floats], Floats]
    from_corners: Callable[[Floats], Floats]
    odd: Odd


def _voc_corners(values: Floats) -> Floats:
    """In the devkit an inverted box overlaps nothing, and so does one without area here."""
    extent = values - _VOC_ORIGIN
    extent[:, 2:] = np.maximum(extent[:, 2:], extent[:, :2])
    return outlines(extent)


VOC = TextFormat(
    "comp4_det_test_{}.txt",
    re.compile(r"(?:.*_)?det_[a-z]+\d*_(.+)", re.I),
    4,
    _voc_corners,
    lambda corners: bounds(corners) + _VOC_ORIGIN,
    _INVERTED,
)
DOTA = TextFormat(
    "Task1_{}.txt",
    re.compile(r"task1_(.+)", re.I),
    8,
    as_corners,
    lambda c: c.reshape(-1, 8),
    _CROSSED,
)


class Lines(NamedTuple):
    path: Path
    images: list[str]
    scores: Floats
    corners: Floats
    odd: Ints  # rows

    def place(self, row: int) -> str:
        """Its file and line."""
        return next(islice(read_rows(self.path), row, None))[0]


def class_folder(folder: Path, form: TextFormat) -> Path | None:
    """The folder itself if it holds such files, or else the one within it that does."""

    def holders(paths: Iterable[Path]) -> set[Path]:
        texts = (path for path in paths if path.suffix.lower() == ".txt")
        return {path.parent for path in texts if form.file_pattern.fullmatch(path.stem)}

    if folder.is_dir() and holders(list_files(folder)):
        return folder
    wanted = f"folder of files named like {form.file_name.format('<class>')}"
    return only_one(folder, holders(walk(folder)), wanted)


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
    odd = np.flatnonzero(form.odd.find(values[:, 1:]))
    return Lines(path, images, values[:, 0], form.to_corners(values[:, 1:]), odd)


def read_text_submission(
    files: Mapping[str, Path],
    form: TextFormat,
    images: Numbers,
    classes: Sequence[str],
    leniency: Leniency = STRICT,
) -> Detections:
    """A class without a file has no detections."""
    number_of, index = class_finder(classes), cache(lambda: ImageIndex(images.items()))
    parts, read, unknown = [], [], []
    for name, path in files.items():
        if (label := number_of(name)) is None:
            if not (leniency.skips_unknown or leniency.skips_class_files):
                raise DetreproError(f"{path}: the ground truth has no class {name!r}")
            unknown.append(name)
        lines = read_lines(path, form, lambda image: index().find(image, "detections") is not None)
        numbers = _image_numbers(lines, images, index, leniency)
        owners = np.fromiter(map(numbers.__getitem__, lines.images), np.int64, len(lines.images))
        labels = np.full(len(owners), UNKNOWN if label is None else label)
        parts.append(Detections(owners, labels, lines.scores, lines.corners))
        read.append(lines)
    for warning in about_boxes(read, form):
        leniency.warn(warning)
    return leniency.known(Detections.concatenate(parts), path.parent, unknown)


def about_boxes(files: Sequence[Lines], form: TextFormat) -> Iterator[str]:
    """A few odd boxes are scored as the devkit scores them. Many are in another form."""
    count, boxes = sum(len(each.odd) for each in files), sum(len(each.images) for each in files)
    for first in [each for each in files if len(each.odd)][:1]:
        fault = (
            f"{first.place(first.odd[0])}: {form.odd.fault} ({count:,} of {boxes:,} boxes are so)"
        )
        if count > max(form.odd.most, form.odd.most_share * boxes):
            raise DetreproError(f"{fault}; {form.odd.advice}")
        yield f"{fault}; {form.odd.outcome}"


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


def _image_numbers(
    lines: Lines, images: Numbers, index: Callable[[], ImageIndex[int]], leniency: Leniency
) -> dict[str, int]:
    numbers = {}
    for name in dict.fromkeys(lines.images):
        number = images[name] if name in images else index().find(name, lines.path)
        is_tile = number is None and scene_of(name) in images
        if number is None and (is_tile or not leniency.skips_unknown):
            where = lines.place(lines.images.index(name))
            hint = "; it is a tile, so run `detrepro merge` first" if is_tile else SKIP_HINT
            raise DetreproError(f"{where}: image {name!r} is not in the ground truth{hint}")
        numbers[name] = UNKNOWN if number is None else number
    require_one_name_each(numbers.items(), lines.path)
    return numbers


def _in_file_name(class_name: str) -> str:
    return re.sub(r"[/\\]", "_", class_name)


def _plain_table(path: Path, form: TextFormat) -> tuple[list[str], Floats] | None:
    """The fast way, for a file without faults or spaces in its names."""
    row = np.dtype([("image", object), ("values", np.float64, 1 + form.coordinates)])
    if (text := composed(read_text(path))).strip():
        with suppress(ValueError):
            table = np.loadtxt(text.splitlines(), row, comments=None, ndmin=1)
            if (np.abs(table["values"]) < MAX_NUMBER).all():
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
