"""Seeing a folder of archives, unpacked files or both as one tree."""

import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from bench.errors import DetreproError
from bench.files import same_bytes, value_digest, walk

_ARCHIVE_SUFFIX = re.compile(r"\.(zip|tar|tar\.gz|tgz|tar\.bz2|tar\.xz)$", re.I)
_MAX_NESTING = 3  # a shared drive hands out DOTA's folder of archives as one archive
_MAX_MEMBERS = 2_000_000
_MAX_RATIO, _ANY_RATIO_BYTES = 200, 10**9  # labels shrink twentyfold, and images hardly at all
# zipfile raises RuntimeError for a password, and for a compression that it lacks.
UNPACKING_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    LookupError,
    OverflowError,
)


@dataclass(frozen=True)
class Tree:
    """Files by their name in the user's folder, where an archive counts as a subfolder."""

    folder: Path
    files: dict[PurePath, Path]

    def ending_in(self, *parts: str) -> list[Path]:
        """The files whose paths end so, in any letter case. Unpacked ones come first."""
        *folders, file = map(str.casefold, parts)
        return [
            path
            for name, path in self.files.items()
            if name.name.casefold() == file
            for above in [[self.folder.name.casefold(), *folders_of(name)]]
            if above[len(above) - len(folders) :] == folders
        ]

    def is_loose(self, path: Path) -> bool:
        """Whether it lay in the user's folder, and not in an archive there."""
        return path.is_relative_to(self.folder) and path.relative_to(self.folder) in self.files

    def one_of(self, paths: Sequence[Path]) -> Path:
        """What the user unpacked, and may have mended, stands for its archive. Rivals are not."""
        first, *others = [path for path in paths if self.is_loose(path)] or paths
        for other in (other for other in others if not same_bytes(first, other)):
            raise DetreproError(f"{other}: differs from {first}, and either could be meant")
        return first


def folders_of(name: PurePath) -> tuple[str, ...]:
    """Those above a file of a tree, in lower case. val.zip is a folder named val."""
    return _as_folders(name.parts[:-1])


def open_tree(folder: Path, scratch: Path, only: Collection[Path] = ()) -> Tree:
    """List `folder`, which is only read, and unpack its archives into `scratch`.

    Each archive gets its own place, since DOTA's oriented and horizontal labels share file names.
    With `only`, other files are passed over.
    """
    if not folder.is_dir():
        raise DetreproError(f"{folder}: no such folder")
    files = _named(folder, (path for path in walk(folder) if not only or path in only))
    for depth in range(_MAX_NESTING + 1):
        for name in [name for name in files if _ARCHIVE_SUFFIX.search(name.name)]:
            if depth == _MAX_NESTING:
                raise DetreproError(
                    f"{folder / name}: archives are nested over the limit of {_MAX_NESTING} deep"
                )
            root = scratch / str(depth)
            _unpack(files.pop(name), root / name)
            files |= _named(root, walk(root / name))
    return Tree(folder, files)


def plain_tree(folder: Path) -> Tree:
    """Its archives stay packed."""
    return Tree(folder, _named(folder, walk(folder)))


@contextmanager
def opened(path: Path) -> Iterator[tuple[Path, Callable[[str], str]]]:
    """The path itself, or for the time being a folder with an archive's files.

    A fault in one is named by its place in the archive. The function does that to other text.
    """
    if not path.exists():
        raise DetreproError(f"{path}: no such file or folder")
    if not (_ARCHIVE_SUFFIX.search(path.name) and path.is_file()):
        yield path, str
        return
    with TemporaryDirectory(prefix="detrepro-") as scratch:
        _unpack(path, folder := Path(scratch, _ARCHIVE_SUFFIX.sub("", path.name)))

        def renamed(text: str) -> str:
            return text.replace(str(folder), str(path))

        try:
            yield folder, renamed
        except DetreproError as error:
            raise DetreproError(renamed(str(error))) from error


def only_one(folder: Path, found: Iterable[Path], wanted: str, named: str = "") -> Path | None:
    """Of what was found within `folder`: the only one, or the only one whose path is so `named`."""
    names = sorted({each.relative_to(folder) for each in found})
    chosen = [each for each in names if named and has_word(str(each), named)] or names
    if len(chosen) > 1:
        held = ", ".join(map(str, chosen[:8])) + ", ..." * (len(chosen) > 8)
        raise DetreproError(f"{folder}: should hold one {wanted}, but holds {held}; name one")
    return folder / chosen[0] if chosen else None


def has_word(text: str, word: str) -> bool:
    """val is in DOTA-v1.5_val.zip, but not in trainval."""
    return bool(re.search(rf"(?<![a-z]){re.escape(word)}(?![a-z])", text, re.I))


def listing_digest(folder: Path) -> str:
    """Changes when a file in `folder` does, without reading any."""
    stats = ((path, path.stat()) for path in walk(folder) if path.exists())
    return value_digest([(str(path), stat.st_size, stat.st_mtime_ns) for path, stat in stats])


@cache
def _as_folders(parts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(_ARCHIVE_SUFFIX.sub("", part).casefold() for part in parts)


def _named(root: Path, paths: Iterable[Path]) -> dict[PurePath, Path]:
    return {path.relative_to(root): path for path in paths}


def _unpack(archive: Path, destination: Path) -> None:
    try:
        destination.mkdir(parents=True, exist_ok=True)
        count = _counter(archive, destination)
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                for member in zipped.infolist():
                    count(member.file_size)
                    member.filename = member.filename.replace("\\", "/")  # as PowerShell 5 packs
                zipped.extractall(destination, zipped.infolist())
        else:

            def checked(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo:
                count(member.size)
                return tarfile.data_filter(member, folder)

            with tarfile.open(archive) as tar:
                tar.extractall(destination, filter=checked)
    except UNPACKING_ERRORS as error:
        cause = " ".join(str(error).split())
        raise DetreproError(f"{archive}: cannot be unpacked ({cause})") from error


def _counter(archive: Path, destination: Path) -> Callable[[int], None]:
    """Takes each member's size before it is written, and refuses the one that is too much."""
    free, members, total = shutil.disk_usage(destination).free, 0, 0
    plausible = max(_MAX_RATIO * archive.stat().st_size, _ANY_RATIO_BYTES)

    def count(size: int) -> None:
        nonlocal members, total
        members, total = members + 1, total + size
        if members > _MAX_MEMBERS:
            raise OSError(f"it is over the limit of {_MAX_MEMBERS:,} files")
        if total > plausible:
            raise OSError(f"it grows over the limit of {_MAX_RATIO} times its size")
        if total > free:
            raise OSError(f"it needs over {total / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free")

    return count
