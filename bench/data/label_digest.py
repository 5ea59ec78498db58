"""A digest of what an archive of DOTA's label files says, however it was packed."""

from pathlib import Path, PurePosixPath
from zipfile import ZipFile

from bench.data.archives import UNPACKING_ERRORS
from bench.files import value_digest

_MAX_BYTES = 10**8  # unpacked; DOTA 1.0's are 5 MB


def contents_digest(archive: Path) -> str | None:
    """Of every scene's objects, without the header lines. None if it is no such archive."""
    try:
        with ZipFile(archive) as zipped:
            members = [m for m in zipped.infolist() if _is_label_file(PurePosixPath(m.filename))]
            if sum(member.file_size for member in members) > _MAX_BYTES:
                return None
            scenes = [(PurePosixPath(m.filename).stem, _objects(zipped.read(m))) for m in members]
    except UNPACKING_ERRORS:
        return None
    return f"sha256:{value_digest(sorted(scenes))}"


def _is_label_file(name: PurePosixPath) -> bool:
    return name.suffix == ".txt" and not name.name.startswith(".")


def _objects(text: bytes) -> list[tuple[list[float], list[str]]]:
    rows = (line.split() for line in text.decode("utf-8-sig").splitlines())
    return [([*map(float, row[:8])], row[8:]) for row in rows if len(row) > 8]
