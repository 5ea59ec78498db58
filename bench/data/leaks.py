"""Finding the training images that are scored too, by what they show."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.data.images import as_rgb, decode
from bench.data.placement import scene_of

_THUMBNAIL = (16, 16)
_BLOCK = 8  # pixels. JPEG keeps the mean of so large a square.
# What saving a picture again may change, in levels of 255: any block's grey, and the mean colour.
_GREY_TOLERANCE, _COLOUR_TOLERANCE = 8, 2.5
_MIN_DETAIL = 2  # levels. Plainer pictures are alike by chance.
_LOSSLESS = (".png", ".bmp", ".tif", ".tiff")
_ROBOFLOW_HASH = re.compile(r"_[a-z]+\.rf\.\w+$", re.I)


class Look(NamedTuple):
    digest: bytes  # of the pixels
    grey: NDArray[np.int16]  # a thumbnail
    colour: NDArray[np.float64]


class Leak(NamedTuple):
    trained: Path
    scored: Path
    sameness: str


def look_of(image: Image.Image) -> Look:
    image = as_rgb(image)
    digest = hashlib.sha1(repr(image.size).encode())
    for top in range(0, image.height, 1024):  # a scene is too large to copy whole
        digest.update(image.crop((0, top, image.width, min(top + 1024, image.height))).tobytes())
    small = image.resize(_THUMBNAIL, Image.Resampling.BOX)
    return Look(digest.digest(), _grey(small, _THUMBNAIL), np.asarray(small).mean(axis=(0, 1)))


def find_leaks(
    train: Mapping[Path, str], val: Mapping[Path, str], looks: Mapping[Path, Look]
) -> Iterator[Leak]:
    """From each file's digest. Images without `looks` are decoded only if they have a namesake."""
    look = cache(lambda path: looks.get(path) or look_of(decode(path)))
    by_bytes = {digest: path for path, digest in val.items()}
    by_pixels = {looks[path].digest: path for path in val if path in looks}
    by_scene = {scene: path for path in val if (scene := scene_of(_source_name(path)))}
    by_name = defaultdict(list)
    for path in val:
        by_name[_source_name(path)].append(path)
    nearest = _nearest([path for path in train if path in looks], list(by_pixels.values()), looks)

    def are_alike(first: Path, second: Path) -> bool:
        return _are_alike(first, second, look(first), look(second))

    for path, digest in train.items():
        name = _source_name(path)
        scene, namesakes = scene_of(name), by_name.get(name, [])
        if scored := by_bytes.get(digest):
            yield Leak(path, scored, "bytes")
        elif path in looks and (scored := by_pixels.get(looks[path].digest)):
            yield Leak(path, scored, "pixels")
        elif scored := by_scene.get(scene or name) or next(iter(by_name[scene or ""]), None):
            yield Leak(path, scored, "scene")
        elif scored := next((each for each in namesakes if are_alike(path, each)), None):
            yield Leak(path, scored, "picture and the same name")
        elif (scored := nearest.get(path)) and are_alike(path, scored):
            yield Leak(path, scored, "picture")


def _source_name(path: Path) -> str:
    return _ROBOFLOW_HASH.sub("", path.stem)


def _nearest(
    train: Sequence[Path], val: Sequence[Path], looks: Mapping[Path, Look]
) -> dict[Path, Path]:
    """The scored image whose thumbnail is nearest each training image's, if it is near."""
    val = [path for path in val if np.median(abs(np.diff(looks[path].grey, 2))) >= _MIN_DETAIL]
    if not (train and val):
        return {}
    from scipy.spatial import KDTree

    scored, trained = (np.array([looks[p].grey.ravel() for p in each]) for each in (val, train))
    found = KDTree(scored).query(trained, p=np.inf, distance_upper_bound=_GREY_TOLERANCE + 1)[1]
    numbers = np.asarray(found).tolist()
    return {path: val[n] for path, n in zip(train, numbers, strict=True) if n < len(val)}


def _are_alike(first: Path, second: Path, one: Look, other: Look) -> bool:
    """Whether one is the other, saved again or resized. A small object that moved is enough."""
    if abs(one.grey - other.grey).max() > _GREY_TOLERANCE:
        return False
    if abs(one.colour - other.colour).max() > _COLOUR_TOLERANCE:
        return False
    a, b = decode(first), decode(second)
    if a.size == b.size and all(path.suffix.lower() in _LOSSLESS for path in (first, second)):
        return one.digest == other.digest
    width, height = (max(min(sides) // _BLOCK, 1) for sides in zip(a.size, b.size, strict=True))
    return bool(abs(_grey(a, (width, height)) - _grey(b, (width, height))).max() <= _GREY_TOLERANCE)


def _grey(image: Image.Image, size: tuple[int, int]) -> NDArray[np.int16]:
    # A smooth filter, as a box's edges fall between other pixels in a resized copy.
    return np.asarray(image.convert("L").resize(size, Image.Resampling.BILINEAR), np.int16)
