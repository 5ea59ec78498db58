"""Which image or class a name means. Every reader of labels and detections asks here."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path, PurePath

from bench.errors import DetreproError
from bench.files import composed, names_in, same_bytes

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".tif", ".tiff", ".bmp", ".webp", ".avif"),
    *(".jp2", ".j2k", ".gif", ".tga", ".ppm", ".pgm", ".pnm"),
    *(".heic", ".heif"),  # not read, but refused rather than passed over
)
_IMAGE_SUFFIX = re.compile(rf"(?<=[^/])(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))})+$", re.I)


class ImageIndex[T]:
    """Finds an image by a name that may have gained or lost folders, a suffix, capitals or zeros.

    Those that share the most folders with it are the candidates. Of several, one that is spelled
    exactly so is taken, and then one in no further folder. Two are an error, never a guess.
    """

    def __init__(
        self,
        named: Iterable[tuple[str, T]],
        are_copies: Callable[[T, T], bool] = lambda first, second: first == second,
    ) -> None:
        self._are_copies = are_copies
        self._by_tail: dict[tuple[str, ...], list[tuple[list[str], T]]] = defaultdict(list)
        entries = [(parts, value) for name, value in named if (parts := path_parts(name))]
        shared = _shared_length([parts[:-1] for parts, _ in entries])
        for parts, value in entries:
            key = _key(parts := parts[shared:])
            for start in range(len(key)):
                self._by_tail[key[start:]].append((parts, value))

    def __bool__(self) -> bool:
        return bool(self._by_tail)

    def find(self, name: str, where: object) -> T | None:
        key = _key(parts := path_parts(name))
        tail = next((key[at:] for at in range(len(key)) if key[at:] in self._by_tail), None)
        if tail is None:
            return None
        found = self._by_tail[tail]
        preferences: Sequence[Callable[[list[str]], bool]] = (
            lambda other: other[-1] == parts[-1],
            lambda other: without_suffix(other[-1]) == without_suffix(parts[-1]),
            lambda other: len(other) == len(tail),
        )
        for is_preferred in preferences if len(found) > 1 else ():
            found = [each for each in found if is_preferred(each[0])] or found
        (first, value), *others = found
        for second, rival in others:
            if not self._are_copies(value, rival):
                both = " or ".join("/".join(each) for each in (first, second))
                raise DetreproError(f"{where}: {name!r} could mean two images, {both}")
        return value


def index_files(files: Iterable[tuple[PurePath, Path]]) -> ImageIndex[Path]:
    """Of the images among these files, each given with its name."""
    return ImageIndex(((str(name), path) for name, path in files if is_image(name)), same_bytes)


def index_folder(folder: Path) -> ImageIndex[Path]:
    return index_files((PurePath(name), folder / name) for name in names_in(folder))


def is_image(path: PurePath) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def without_suffix(name: str) -> str:
    """Only an image's: the dots in an id stay."""
    return _IMAGE_SUFFIX.sub("", name)


def path_parts(name: str) -> list[str]:
    """Of a path that any system may have written."""
    parts = composed(name).replace("\\", "/").split("/")
    return [part for part in parts if part not in ("", ".", "..")]


def class_finder(classes: Sequence[str]) -> Callable[[str], int | None]:
    """A class's number, by its name in any letter case and with any mark between its words."""
    exact = {name.casefold(): number for number, name in enumerate(classes)}
    keys = [class_key(name) for name in classes]

    @cache
    def find(name: str) -> int | None:
        if name.casefold() in exact:
            return exact[name.casefold()]
        return keys.index(class_key(name)) if keys.count(class_key(name)) == 1 else None

    return find


def class_key(name: str) -> str:
    return re.sub(r"[\s_/\\-]+", "-", unicodedata.normalize("NFKC", name).strip().casefold())


def _key(parts: Sequence[str]) -> tuple[str, ...]:
    if not parts:
        return ()
    stem = without_suffix(parts[-1]).casefold()
    return *map(str.casefold, parts[:-1]), stem.lstrip("0") if stem.isdecimal() else stem


def _shared_length(folders: Sequence[list[str]]) -> int:
    first, last = min(folders, default=[]), max(folders, default=[])
    return next((n for n, name in enumerate(first) if name != last[n]), len(first))
