"""Reading YOLO's text files, plain and oriented, and the data.yaml that describes them."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bench.data.archives import Tree
from bench.data.box_forms import in_outline_order
from bench.data.listing import Listing
from bench.data.names import class_key, is_image, path_parts
from bench.data.split import Label, LabelledImage
from bench.errors import DetreproError, print_warning
from bench.files import MAX_NUMBER, composed, finite_numbers, list_files, read_rows, read_text, walk
from bench.geometry.boxes import Floats, Ints, as_corners, bounds, outlines
from bench.spec.yaml_files import read_yaml

if TYPE_CHECKING:
    from bench.spec.dataset import DatasetSpec

_YAML = (".yaml", ".yml")
_MAX_OVERHANG = 1  # of the image's size. A box that reaches further is in pixels.


class Description(NamedTuple):
    """A data.yaml, or a classes.txt with one name on each line."""

    path: Path
    classes: dict[int, str]  # by ascending number
    settings: dict[str, Any]


class Rows(NamedTuple):
    """The lines of one file."""

    places: list[str]
    numbers: Ints  # of the classes
    corners: Floats  # as fractions of the image's width and height
    scores: Floats  # of detections
    oriented: int  # how many lines gave four corners


def find_yolo(trees: Sequence[Tree], parts: Sequence[str], spec: "DatasetSpec") -> Listing:
    """Read the parts: keys of the data.yaml, such as val, or folders or lists of that name."""
    tree = trees[0]
    if found := descriptions_among(tree.files.values()):
        description = read_description(tree.one_of(found))
    elif spec.class_names:
        description = Description(tree.folder / "data.yaml", dict(enumerate(spec.class_names)), {})
    else:
        raise DetreproError(f"{tree.folder}: holds no data.yaml or classes.txt to name the classes")
    oriented = spec.benchmark.oriented
    images = [image for part in parts for image in read_yolo(description, part, oriented=oriented)]
    return Listing(parts, images, {str(n): name for n, name in description.classes.items()})


def descriptions_among(paths: Iterable[Path]) -> list[Path]:
    """The files that name the classes: the outermost, and data.yaml before any other."""
    found = [
        path
        for path in paths
        if path.name.lower() == "classes.txt"
        or path.suffix.lower() == ".names"
        or (path.suffix.lower() in _YAML and "names" in _settings(path))
    ]

    def rank(path: Path) -> tuple[bool, int, bool]:
        return path.suffix.lower() not in _YAML, len(path.parts), path.stem != "data"

    return [path for path in found if rank(path) == min(map(rank, found))]


def is_description(path: Path) -> bool:
    return path.suffix.lower() in _YAML or bool(descriptions_among([path]))


def read_description(path: Path) -> Description:
    settings = _settings(path) if path.suffix.lower() in _YAML else {}
    names = settings.get("names") if path.suffix.lower() in _YAML else read_text(path)
    if isinstance(names, str) and not settings:
        names = names.rstrip().splitlines()
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if not (names and isinstance(names, dict)):
        raise DetreproError(f"{path}: expected the classes' names, as a list or by number")
    for number, name in names.items():
        if not (re.fullmatch("[0-9]{1,8}", str(number)) and isinstance(name, str) and name.strip()):
            raise DetreproError(f"{path}: expected a number and a name, found {number}: {name!r}")
    classes = dict(sorted((int(number), name.strip()) for number, name in names.items()))
    for name, count in Counter(map(class_key, classes.values())).items():
        if count > 1:
            raise DetreproError(f"{path}: {count} classes are named {name!r}")
    if settings.get("nc", str(len(classes))) != str(len(classes)):
        raise DetreproError(f"{path}: nc is {settings['nc']}, but it has {len(classes)} names")
    return Description(path, classes, settings)


def read_yolo(description: Description, part: str | None, *, oriented: bool) -> list[LabelledImage]:
    """With no `part`: val, or the only one. As in YOLO, an image without a label file is empty."""
    from bench.data.images import read_header  # detections are read without the image libraries

    paths = list(dict.fromkeys(_image_paths(description, part)))
    files_in, images, squared = cache(_label_files), [], 0
    used: dict[Path, Path] = {}
    for id_, path in zip(_ids(paths), paths, strict=True):
        size, labels = read_header(path).size, []
        if file := files_in(path.parent).get(composed(path.stem)):
            if used.setdefault(file, path) != path:
                raise DetreproError(f"{file}: could mean two images, {used[file]} or {path}")
            rows = read_yolo_rows(file, description, oriented=oriented)
            squared += rows.oriented * (not oriented)
            boxes = (rows.corners * size).reshape(-1, 8).tolist()
            names = [description.classes[number] for number in rows.numbers.tolist()]
            labels = in_outline_order(list(map(Label, rows.places, names, boxes)))
        images.append(LabelledImage(id_, labels, path, size))
    if not used:
        raise DetreproError(f"{paths[0]}: no image here has a label file, in labels/ or beside it")
    if squared == sum(len(image.labels) for image in images) > 0:
        print_warning(
            f"{description.path}: the labels are oriented, and the horizontal boxes around them "
            "are taken; to keep their angles, score as dota or use the format yolo-obb"
        )
    return images


def read_yolo_rows(
    path: Path, description: Description, *, oriented: bool, scored: bool = False
) -> Rows:
    """A class, then a centre and a size, four corners or a polygon, and last any score."""
    places: list[str] = []
    tables, shapes, with_corners = [np.empty((0, 2))], [np.empty((0, 4, 2))], 0
    for _, group in groupby(read_rows(path), lambda row: len(row[1])):
        wheres, fields = zip(*group, strict=True)
        table = _numbers(fields, wheres)
        values = table[:, 1 : table.shape[1] - scored]
        if "kpt_shape" in description.settings:
            values = values[:, :4]
        shapes.append(_corners(values, wheres, oriented=oriented, scored=scored))
        tables.append(table[:, [0, -1]])
        places += wheres
        with_corners += len(table) * (values.shape[1] == 8)
    numbers, scores = np.concatenate(tables).T
    for row in np.flatnonzero(~np.isin(numbers, list(description.classes)))[:1]:
        raise DetreproError(
            f"{places[row]}: class {numbers[row]:g} is not among the {len(description.classes)} "
            f"of {description.path}, which are numbered from {min(description.classes)}"
        )
    return Rows(places, numbers.astype(np.int64), np.concatenate(shapes), scores, with_corners)


def _numbers(fields: Sequence[list[str]], wheres: Sequence[str]) -> Floats:
    with suppress(ValueError):
        if (np.abs(table := np.array(fields, np.float64)) < MAX_NUMBER).all():
            return table
    return np.array(list(map(finite_numbers, fields, wheres)))  # this names the line


def _corners(values: Floats, wheres: Sequence[str], *, oriented: bool, scored: bool) -> Floats:
    count = values.shape[1]
    if count == 10 and oriented and np.array_equal(values[:, :2], values[:, 8:]):
        values, count = values[:, :8], 8  # a closed outline
    if count < 4 or count % 2 or (oriented and count not in (4, 8)):
        shapes = "cx cy w h or four corners" if oriented else "cx cy w h or a polygon's points"
        score = ", and a score (Ultralytics adds it with save_conf=True)" * scored
        raise DetreproError(
            f"{wheres[0]}: expected a class's number, then {shapes}{score}; "
            f"found {count + 1 + scored} fields"
        )
    for row in np.flatnonzero((np.abs(values - 0.5) > 0.5 + _MAX_OVERHANG).any(axis=1))[:1]:
        raise DetreproError(
            f"{wheres[row]}: expected fractions of the image's size, found {values[row].max():g}"
        )
    points = values.reshape(len(values), -1, 2)
    if count > 4:
        return as_corners(points) if oriented else outlines(bounds(points))
    for row in np.flatnonzero((points[:, 1] < 0).any(axis=1) & (not scored))[:1]:
        raise DetreproError(f"{wheres[row]}: the width or height is negative")
    centres, halves = points[:, 0], points[:, 1].clip(min=0) / 2
    return outlines(np.hstack([centres - halves, centres + halves]))


def _settings(path: Path) -> dict[str, Any]:
    """As text, since classes are named no, on and 010."""
    return settings if isinstance(settings := read_yaml(path, as_text=True), dict) else {}


def _image_paths(description: Description, part: str | None) -> list[Path]:
    root, name = description.path.parent, part or "val"
    if stated := description.settings.get(name):
        entries = stated if isinstance(stated, list) else [stated]
        sources = [_located(str(entry), description, description.path) for entry in entries]
    else:
        names = [name] if part else [name, "valid"]
        forms = ("images/{}", "{}/images", "{}.txt", "{}")
        usual = [root / form.format(each) for each in names for form in forms]
        whole = (each for each in (root / "images", root) if not part and each.is_dir())
        usual += [each for each in whole if any(map(is_image, list_files(each)))]
        if not (sources := [each for each in usual if each.exists()][:1]):
            raise DetreproError(
                f"{description.path}: names no {name}, and has no images/{name} or {name}/images"
            )
    if not (paths := [path for source in sources for path in _images_in(source, description)]):
        raise DetreproError(f"{sources[0]}: holds no images; YOLO's labels need their sizes")
    return paths


def _images_in(source: Path, description: Description) -> Iterator[Path]:
    if not source.is_dir():
        for number, line in enumerate(read_text(source).splitlines(), start=1):
            if entry := line.strip():
                yield _located(entry, description, f"{source}:{number}", source.parent)
        return
    images = list(filter(is_image, walk(source)))
    yield from images
    stems = {composed(path.stem) for path in images} | {"classes"}
    labels = _label_files(source) if _label_folder(source) != source else {}
    if images and (orphans := [path for stem, path in labels.items() if stem not in stems]):
        print_warning(
            f"{orphans[0]}: its image is missing, so it is left out ({len(orphans):,} files are so)"
        )


def _located(entry: str, description: Description, where: object, *folders: Path) -> Path:
    """What lies in the data set's own folder comes first: its paths are often another machine's."""
    root, parts = description.path.parent, path_parts(entry)
    stated = root / str(description.settings.get("path") or "").replace("\\", "/")
    literal = [folder / entry.replace("\\", "/") for folder in (*folders, stated, root)]
    inside = [
        each
        for each in literal
        if each.is_relative_to(root) and ".." not in each.relative_to(root).parts
    ]
    # On its own, the name of an images folder or of an image could be any part's.
    shortest = 2 if parts[-1:] == ["images"] or folders else 1
    tails = [root.joinpath(*parts[at:]) for at in range(max(len(parts) - shortest, 0) + 1)]
    for path in (*inside, *tails[:1], *literal, *tails[1:]):
        if os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a name that is too long)
            return path
    raise DetreproError(f"{where}: {entry} is missing")


def _label_folder(images: Path) -> Path:
    """YOLO's rule: labels in place of the last images. Darknet keeps them beside the images."""
    parts = images.parts
    for at in reversed(range(len(parts))):
        if parts[at].lower() in ("images", "jpegimages"):
            folder = Path(*parts[:at], "labels", *parts[at + 1 :])
            return folder if folder.is_dir() else images
    return images


def _label_files(images: Path) -> dict[str, Path]:
    return {composed(path.stem): path for path in list_files(_label_folder(images), ".txt")}


def _ids(paths: Sequence[Path]) -> list[str]:
    """A file's stem, after as many of its folders as tell it from its namesakes."""
    names = [[*map(composed, path.with_suffix("").parts)] for path in paths]
    depths = [1] * len(names)
    while True:
        ids = ["-".join(name[-depth:]) for name, depth in zip(names, depths, strict=True)]
        counts = Counter(ids)
        shared = [n for n, id_ in enumerate(ids) if counts[id_] > 1 and depths[n] < len(names[n])]
        if not shared:
            return ids
        for number in shared:
            depths[number] += 1
