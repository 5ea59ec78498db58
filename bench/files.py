"""Reading users' text files and writing our own."""

import filecmp
import hashlib
import io
import json
import math
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import filterfalse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.errors import DetreproError

_PACKAGE = Path(__file__).parent
# Holds workflow/ and report/: the checkout, or their copy inside a wheel.
PROJECT = _PACKAGE / "packaged" if (_PACKAGE / "packaged").is_dir() else _PACKAGE.parent
WORKFLOW = PROJECT / "workflow"

FORMAT_VERSION = 2  # of what is written; every earlier one is read
MAX_TEXT_BYTES = 2 * 10**9  # four times COCO's instances_train2017.json
MAX_NUMBER = 1e50  # any larger counts as infinite, since areas would overflow
_MAX_FOLDER_DEPTH = 100
_NUMBER_LIST = re.compile(r"\[\n[-+.,e\d\s]+\]")  # kept on one line


def read_bytes(path: Path) -> bytes:
    """Of a text file."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise DetreproError(f"{path}: is over the limit of 2 GB for a text file")
        return path.read_bytes()
    except OSError as error:
        raise DetreproError(f"{path}: {error.strerror}") from error


def read_text(path: Path) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path)), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise DetreproError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def read_json(path: Path, object_hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    try:
        return json.loads(read_text(path), object_hook=object_hook)
    except json.JSONDecodeError as error:
        raise DetreproError(f"{path}:{error.lineno}: not valid JSON ({error.msg})") from error
    except RecursionError as error:
        raise DetreproError(f"{path}: is nested over the limit of about 1,000 levels") from error
    except ValueError as error:
        raise DetreproError(f"{path}: holds a number with thousands of digits") from error


def read_rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield `file:line` and the whitespace-separated fields of each line that is not blank."""
    name = str(path)
    for number, line in enumerate(composed(read_text(path)).splitlines(), start=1):
        if fields := line.split():
            yield f"{name}:{number}", fields


def composed(name: str) -> str:
    """macOS writes the accents in file names apart from their letters, and editors do not."""
    return unicodedata.normalize("NFC", name)


def finite_numbers(fields: Sequence[Any], where: str) -> list[float]:
    numbers = []
    for field in fields:
        try:
            number = float(field)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not abs(number) < MAX_NUMBER:
            raise DetreproError(f"{where}: expected a finite number, found {field!r:.60}")
        numbers.append(number)
    return numbers


def is_litter(path: Path) -> bool:
    """Whether this is a hidden file or folder, or one that macOS adds to archives."""
    return _is_litter(path.name)


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def list_files(folder: Path, *suffixes: str) -> list[Path]:
    """Not those of its subfolders. Without `suffixes`, all."""
    if not folder.is_dir():
        raise DetreproError(f"{folder}: no such folder")
    paths = (path for path in folder.iterdir() if not suffixes or path.suffix.lower() in suffixes)
    return sorted(path for path in paths if not is_litter(path))


def walk(folder: Path) -> Iterator[Path]:
    return (folder / name for name in names_in(folder))


def names_in(folder: Path, _above: tuple[str, ...] = ()) -> Iterator[str]:
    """The files under it but litter, by their paths from it. None, if it is no folder.

    Links are followed, because labs keep one read-only copy and link to it, but not in a circle.
    """
    if not folder.is_dir() or (real := os.path.realpath(folder)) in _above:
        return
    if len(_above) > _MAX_FOLDER_DEPTH:
        raise DetreproError(f"{folder}: lies over the limit of {_MAX_FOLDER_DEPTH} folders deep")
    _, folders, files = next(os.walk(folder), ("", [], []))
    yield from filterfalse(_is_litter, sorted(files))
    for name in filterfalse(_is_litter, sorted(folders)):
        yield from (f"{name}/{each}" for each in names_in(folder / name, (*_above, real)))


def same_bytes(first: Path, second: Path) -> bool:
    return first == second or filecmp.cmp(first, second, shallow=False)


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a place to write to, whose contents move into `folder` only once all are there.

    `folder` must be new or empty, so that a user's files are neither lost nor mixed with ours.
    """
    if folder.is_file():
        raise DetreproError(f"{folder}: is a file; give a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    if not all(map(is_litter, folder.iterdir())):
        raise DetreproError(f"{folder}: already holds files; give a new or empty folder")
    with TemporaryDirectory(prefix=".partial-", dir=folder) as partial:
        yield Path(partial)
        for entry in Path(partial).iterdir():
            entry.rename(folder / entry.name)


def partial_of(path: Path, writer: str = "") -> Path:
    """Where it lies until it is complete."""
    return path.with_name(f".partial-{writer}{path.name}")


@contextmanager
def replacing(path: Path, writer: str = "") -> Iterator[Path]:
    """Yield a name to write to, which replaces `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_of(path, writer)
    try:
        yield partial
        with partial.open("rb") as written:  # or a power cut could leave an empty file
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_record(path: Path, record: dict[str, Any]) -> None:
    text = json.dumps({"format": FORMAT_VERSION, **record}, indent=1, allow_nan=False)
    write_text(path, _NUMBER_LIST.sub(lambda found: "".join(found[0].split()), text) + "\n")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def read_record(path: Path) -> dict[str, Any]:
    return read_versioned(path)[0]


def read_versioned(path: Path) -> tuple[dict[str, Any], int]:
    """A record as it was written, and its format."""
    record = read_json(path)
    version = record.pop("format", None) if isinstance(record, dict) else None
    return record, require_format(version, path)


def require_format(version: object, path: Path) -> int:
    if str(version) not in map(str, range(1, FORMAT_VERSION + 1)):
        raise DetreproError(
            f"{path}: has format {version}; this release reads up to {FORMAT_VERSION}"
        )
    return int(str(version))


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def value_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
