"""Reading users' text files and writing our own."""

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.errors import DetreproError

_PACKAGE = Path(__file__).parent
# Holds workflow/ and report/: the checkout, or their copy inside a wheel.
PROJECT = _PACKAGE / "packaged" if (_PACKAGE / "packaged").is_dir() else _PACKAGE.parent

FORMAT_VERSION = 1


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DetreproError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise DetreproError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise DetreproError(f"{path}:{error.lineno}: not valid JSON ({error.msg})") from error


def read_rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield `file:line` and the whitespace-separated fields of each line that is not blank."""
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if fields := line.split():
            yield f"{path}:{number}", fields


def finite_numbers(fields: Sequence[Any], where: str) -> list[float]:
    numbers = []
    for field in fields:
        try:
            number = float(field)
        except (TypeError, ValueError):
            number = math.nan
        if not math.isfinite(number):
            raise DetreproError(f"{where}: expected a finite number, found {field!r}")
        numbers.append(number)
    return numbers


def is_litter(path: Path) -> bool:
    """Whether this is a hidden file or folder, or one that macOS adds to archives."""
    return path.name.startswith(".") or path.name == "__MACOSX"


def list_files(folder: Path, *suffixes: str) -> list[Path]:
    if not folder.is_dir():
        raise DetreproError(f"{folder}: no such folder")
    return sorted(p for p in folder.iterdir() if p.suffix.lower() in suffixes and not is_litter(p))


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a place to write to, whose contents move into `folder` only once all are there.

    `folder` must be new or empty, so that a user's files are neither lost nor mixed with ours.
    """
    folder.mkdir(parents=True, exist_ok=True)
    if not all(map(is_litter, folder.iterdir())):
        raise DetreproError(f"{folder}: already holds files; give a new or empty folder")
    with TemporaryDirectory(prefix=".partial-", dir=folder) as partial:
        yield Path(partial)
        for entry in Path(partial).iterdir():
            entry.rename(folder / entry.name)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write to, which replaces `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_record(path: Path, record: dict[str, Any]) -> None:
    text = json.dumps({"format": FORMAT_VERSION, **record}, indent=1, allow_nan=False)
    with replacing(path) as partial:
        partial.write_text(text + "\n", encoding="utf-8")


def read_record(path: Path) -> dict[str, Any]:
    record = read_json(path)
    if (version := record.pop("format", None)) != FORMAT_VERSION:
        raise DetreproError(f"{path}: has format {version}; this release reads {FORMAT_VERSION}")
    return record


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def value_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
