"""The one form that every format is read into."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from bench.data.names import class_finder, class_key
from bench.errors import DetreproError
from bench.files import FORMAT_VERSION, replacing, require_format, value_digest
from bench.geometry.boxes import Flags, Floats, Ints, areas, as_corners

MAX_OBJECTS_IN_IMAGE = 200_000  # DOTA 2.0 has scenes with 10,000 and more
MAX_COORDINATE = 10**9  # pixels
DIFFICULT = 1
MOSTLY_CUT = 2  # the devkit's difficult flag for an object that a tile shows too little of


class Label(NamedTuple):
    """One object, as a reader finds it."""

    where: str  # file and line, for messages
    name: str
    outline: Sequence[float]
    difficult: int = 0
    crowd: bool = False
    area: float | None = None


class LabelledImage(NamedTuple):
    id: str
    labels: Sequence[Label]
    path: Path = Path()  # scoring needs no pixels
    size: tuple[int, int] = (0, 0)  # width and height, where the labels state them


@dataclass(frozen=True)
class Columns:
    """Arrays of one length, which are indexed together."""

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: Ints | Flags | slice) -> Self:
        return type(self)(**{name: array[rows] for name, array in self.arrays().items()})

    def take(self, rows: Ints) -> Self:
        """As indexing does, but several times as fast for columns of short rows."""
        return type(self)(*(array.take(rows, axis=0) for array in self.arrays().values()))


@dataclass(frozen=True)
class Images(Columns):
    id: NDArray[np.str_]
    path: NDArray[np.str_]
    size: Ints  # (N, 2): width, height


@dataclass(frozen=True)
class Objects(Columns):
    image: Ints  # index into the images, ascending
    label: Ints  # index into the classes
    corners: Floats  # (N, 4, 2)
    difficult: Ints  # 0, DIFFICULT or MOSTLY_CUT
    crowd: Flags
    area: Floats  # COCO gives the mask's; otherwise the outline's


@dataclass(frozen=True)
class Split:
    """Images, empty ones included, and their objects."""

    classes: tuple[str, ...]
    images: Images
    objects: Objects

    def objects_in(self, image: int) -> Objects:
        return self.objects[self._starts[image] : self._starts[image + 1]]

    @property
    def image_numbers(self) -> dict[str, int]:
        return {id_: number for number, id_ in enumerate(self.images.id.tolist())}

    def subset(self, chosen: Ints) -> "Split":
        """Of the images at the ascending indices `chosen`."""
        objects = self.objects[np.isin(self.objects.image, chosen)]
        renumbered = replace(objects, image=np.searchsorted(chosen, objects.image))
        return Split(self.classes, self.images[chosen], renumbered)

    @cached_property
    def _starts(self) -> Ints:
        return np.searchsorted(self.objects.image, np.arange(len(self.images) + 1))

    def save(self, path: Path) -> None:
        # Relative paths let the results folder move, with its data, to another machine.
        folder = path.parent.resolve()
        relative = [os.path.relpath(os.path.realpath(image), folder) for image in self.images.path]
        images = replace(self.images, path=np.array(relative, dtype=np.str_))
        save_arrays(
            path, classes=np.array(self.classes), **images.arrays(), **self.objects.arrays()
        )

    @classmethod
    def load(cls, path: Path) -> "Split":
        arrays = load_arrays(path)
        folder = path.parent.resolve()
        paths = np.array([os.path.normpath(folder / image) for image in arrays.pop("path")])
        images = Images(arrays.pop("id"), paths, arrays.pop("size"))
        return cls(tuple(arrays.pop("classes").tolist()), images, Objects(**arrays))


def assemble(images: Iterable[LabelledImage], classes: Sequence[str]) -> Split:
    """Gather a reader's findings."""
    images = list(images)
    number_of = class_finder(classes)
    for image in images:
        if len(image.labels) > MAX_OBJECTS_IN_IMAGE:
            raise DetreproError(
                f"{image.labels[-1].where}: image {image.id} is over the limit of "
                f"{MAX_OBJECTS_IN_IMAGE:,} objects"
            )
    labels = [label for image in images for label in image.labels]
    for label in labels:
        if number_of(label.name) is None:
            raise DetreproError(
                f"{label.where}: unknown class {label.name!r}; expected one of {', '.join(classes)}"
            )
    corners = as_corners([label.outline for label in labels])
    if not np.abs(corners).max(initial=0) <= MAX_COORDINATE:
        far = labels[int(np.abs(corners).max(axis=(1, 2)).argmax())]
        raise DetreproError(f"{far.where}: lies over the limit of {MAX_COORDINATE:,} pixels away")
    stated_area = np.array([label.area for label in labels], dtype=np.float64)  # None becomes NaN
    return Split(
        tuple(classes),
        Images(
            id=np.array([image.id for image in images], dtype=np.str_),
            path=np.array([str(image.path) for image in images], dtype=np.str_),
            size=np.array([image.size for image in images], dtype=np.int64).reshape(-1, 2),
        ),
        Objects(
            image=np.repeat(np.arange(len(images)), [len(image.labels) for image in images]),
            label=np.array([number_of(label.name) for label in labels], dtype=np.int64),
            corners=corners,
            difficult=np.array([label.difficult for label in labels], dtype=np.int64),
            crowd=np.array([label.crowd for label in labels], dtype=np.bool_),
            area=np.where(np.isnan(stated_area), areas(corners), stated_area),
        ),
    )


def seeded_order(ids: Iterable[str]) -> list[str]:
    """A shuffle by each id's hash, and so the same on every machine and library version."""
    return sorted(ids, key=value_digest)


def class_names_in(images: Iterable[LabelledImage]) -> list[str]:
    names = dict.fromkeys(label.name for image in images for label in image.labels)
    return sorted({class_key(name): name for name in names}.values())


def save_arrays(path: Path, /, **arrays: Any) -> None:
    with replacing(path) as partial:
        np.savez_compressed(partial, format=FORMAT_VERSION, **arrays)


def load_arrays(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with np.load(path) as stored:
            arrays = dict(stored)
    except (BadZipFile, EOFError, ValueError) as error:
        raise DetreproError(
            f"{path}: corrupt; delete it and repeat the step that wrote it"
        ) from error
    require_format(arrays.pop("format", None), path)
    return arrays
