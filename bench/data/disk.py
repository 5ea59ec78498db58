"""Whether what is still to come will fit."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from bench.errors import DetreproError
from bench.files import partial_of
from bench.spec.sources import Download

MOST_FEATURE_GIGABYTES = 32  # cached of one split; the study's training images take 28 in float32


def gigabytes_to_download(downloads: Iterable[Download]) -> float:
    by_path = {download.path: download for download in downloads}
    return sum(
        max(download.archive.gigabytes - _gigabytes_here(path), 0)
        for path, download in by_path.items()
        if not path.exists()
    )


def free_gigabytes(folder: Path) -> float:
    return shutil.disk_usage(_nearest_existing(folder)).free / 1e9


def require_space(gigabytes: Mapping[Path, float]) -> None:
    """Folders on one file system share its space."""
    disks: dict[int, list[Path]] = defaultdict(list)
    for folder in gigabytes:
        disks[_nearest_existing(folder).stat().st_dev].append(folder)
    for folders in disks.values():
        needed = sum(gigabytes[folder] for folder in folders)
        largest = max(folders, key=gigabytes.__getitem__)
        if needed > (free := free_gigabytes(largest)):
            raise DetreproError(
                f"{largest.resolve()}: about {needed:,.1f} GB are needed on its disk, and "
                f"{free:,.1f} GB are free; make room, or ask for less with only="
            )


def _gigabytes_here(path: Path) -> float:
    partial = partial_of(path)
    return partial.stat().st_size / 1e9 if partial.exists() else 0


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
