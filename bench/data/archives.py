"""Seeing a folder of archives, unpacked files or both as one tree."""

import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from bench.errors import DetreproError
from bench.files import is_litter, value_digest

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_MAX_NESTING = 2  # a shared drive hands out DOTA's folder of archives as one archive


@dataclass(frozen=True)
class Tree:
    """Files by their name in the user's folder, where an archive counts as a subfolder."""

    folder: Path
    files: dict[PurePath, Path]

    def ending_in(self, *parts: str) -> list[Path]:
        """The files whose paths end so. Ones that the user unpacked come first."""
        return [path for name, path in self.files.items() if name.parts[-len(parts) :] == parts]


def open_tree(folder: Path, scratch: Path, only: Collection[Path] = ()) -> Tree:
    """List `folder`, which is only read, and unpack its archives into `scratch`.

    Each archive gets its own place, since DOTA's oriented and horizontal labels share file names.
    With `only`, other files are passed over.
    """
    if not folder.is_dir():
        raise DetreproError(f"{folder}: no such folder")
    paths = (path for path in _walk(folder) if not only or path in only)
    files: dict[PurePath, Path] = {path.relative_to(folder): path for path in paths}
    for depth in range(_MAX_NESTING):
        for name in [name for name in files if name.name.lower().endswith(_ARCHIVE_SUFFIXES)]:
            root = scratch / str(depth)
            _unpack(files.pop(name), root / name)
            files |= {path.relative_to(root): path for path in _walk(root / name)}
    return Tree(folder, files)


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_ARCHIVE_SUFFIXES) and path.is_file()


@contextmanager
def unpacked(archive: Path) -> Iterator[Tree]:
    """Its files, for the time being. A fault in one is named by its place in the archive."""
    with TemporaryDirectory(prefix="detrepro-") as scratch:
        _unpack(archive, folder := Path(scratch))
        try:
            yield Tree(folder, {path.relative_to(folder): path for path in _walk(folder)})
        except DetreproError as error:
            raise DetreproError(str(error).replace(scratch, str(archive))) from error


def listing_digest(folder: Path) -> str:
    """Changes when a file in `folder` does, without reading any."""
    stats = ((path, path.stat()) for path in _walk(folder) if path.exists())
    return value_digest([(str(path), stat.st_size, stat.st_mtime_ns) for path, stat in stats])


def _walk(folder: Path) -> Iterator[Path]:
    # Links are followed because labs keep one read-only copy and link to it.
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if not is_litter(Path(name)))
        yield from (Path(parent, name) for name in sorted(names) if not is_litter(Path(name)))


def _unpack(archive: Path, destination: Path) -> None:
    try:
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                _require_room(sum(member.file_size for member in zipped.infolist()), destination)
                zipped.extractall(destination)
        else:
            with tarfile.open(archive) as tar:
                tar.extractall(destination, filter=_if_safe_and_fitting)
    # zipfile raises RuntimeError for a password, and for a compression that it lacks.
    except (
        zipfile.BadZipFile,
        tarfile.TarError,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
    ) as error:
        cause = " ".join(str(error).split())
        raise DetreproError(f"{archive}: cannot be unpacked ({cause})") from error


def _if_safe_and_fitting(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo:
    _require_room(member.size, Path(destination))
    return tarfile.data_filter(member, destination)


def _require_room(size: int, destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    if size > (free := shutil.disk_usage(destination).free):
        raise OSError(f"it needs {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free")
