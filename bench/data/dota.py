"""Reading and writing DOTA's labels, versions 1.0, 1.5 and 2.0."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from bench.data.archives import Tree
from bench.data.images import IMAGE_SUFFIXES
from bench.data.split import Label, LabelledImage
from bench.errors import DetreproError
from bench.files import file_digest, finite_numbers, list_files, read_rows

_HEADER = re.compile(r"""['"]?[A-Za-z][A-Za-z _]*['"]?\s*:""")  # imagesource:, gsd: and the like
_LABEL_FOLDER = re.compile(r"labeltxt|annotations")
_UPRIGHT_LABELS = re.compile(r"hbb|task2|reclabeltxt")
_VERSION = re.compile(r"(?:v|version)(1\.0|1\.5|2\.0)")


def find_dota(trees: Sequence[Tree], parts: Sequence[str], version: str) -> list[LabelledImage]:
    """Read the parts, train or val, from any of the layouts that DOTA is published in.

    The first tree holds the labels. Versions share images, so the labels say which belong.
    """
    scenes = []
    for part in parts:
        candidates = _label_files(trees[0], part)
        labels = _one_per_scene(_of_version(candidates, version))
        if not labels:
            raise DetreproError(
                f"{trees[0].folder}: holds no oriented DOTA {version} labels for {part}; "
                f"expected {part}/labelTxt/*.txt"
            )
        own = _image_files(trees[0], part)
        _require_labels(own, {path.stem for path in candidates.values()})
        borrowed = [path for tree in trees[1:] for path in _image_files(tree, part)]
        scenes += _paired(labels, _one_per_scene(borrowed) | _one_per_scene(own))
    return scenes


def read_dota_folder(folder: Path) -> list[LabelledImage]:
    """Read a folder that holds images/ and labelTxt/."""
    images = list_files(folder / "images", *IMAGE_SUFFIXES)
    labels = _one_per_scene(_label_folder(folder / "labelTxt"))
    _require_labels(images, set(labels))
    return _paired(labels, _one_per_scene(images))


def read_dota_labels(folder: Path) -> list[LabelledImage]:
    """Read a labelTxt folder alone."""
    return [LabelledImage(path.stem, read_labels(path)) for path in _label_folder(folder)]


def read_labels(path: Path) -> list[Label]:
    labels = []
    for where, fields in read_rows(path):
        if len(fields) < 9 and _HEADER.match(" ".join(fields)):
            continue
        if len(fields) not in (9, 10):
            raise DetreproError(
                f"{where}: expected 8 coordinates, a class and an optional difficult flag, "
                f"separated by spaces; found {len(fields)} fields"
            )
        difficult = fields[9] if len(fields) == 10 else "0"
        if difficult not in ("0", "1", "2"):
            raise DetreproError(f"{where}: the difficult flag is {difficult!r}, not 0, 1 or 2")
        if not any(character.isalpha() for character in fields[8]):
            raise DetreproError(f"{where}: expected a class name, found {fields[8]!r}")
        labels.append(Label(where, fields[8], finite_numbers(fields[:8], where), int(difficult)))
    return labels


def label_text(labels: Iterable[Label]) -> str:
    return "".join(
        f"{' '.join(f'{value:.10g}' for value in label.outline)} {label.name} {label.difficult}\n"
        for label in labels
    )


def _label_folder(folder: Path) -> list[Path]:
    if not (files := list_files(folder, ".txt")):
        raise DetreproError(f"{folder}: holds no .txt label files")
    return files


def _folders(name: PurePath) -> str:
    return name.parent.as_posix().lower()


def _in_part(name: PurePath, part: str) -> bool:
    return part in re.split(r"[^a-z]+", _folders(name))


def _image_files(tree: Tree, part: str) -> list[Path]:
    return [
        path
        for name, path in tree.files.items()
        if name.suffix.lower() in IMAGE_SUFFIXES
        and _in_part(name, part)
        and "images" in _folders(name)
    ]


def _label_files(tree: Tree, part: str) -> dict[PurePath, Path]:
    return {
        name: path
        for name, path in tree.files.items()
        if name.suffix.lower() == ".txt"
        and _in_part(name, part)
        and _LABEL_FOLDER.search(_folders(name))
        and not _UPRIGHT_LABELS.search(_folders(name))
    }


def _of_version(files: dict[PurePath, Path], version: str) -> list[Path]:
    """The files whose innermost folder with a version names this one, or else those with none."""
    named = {path: _VERSION.findall(_folders(name))[-1:] for name, path in files.items()}
    return [path for path in named if named[path] == [version]] or [
        path for path in named if not named[path]
    ]


def _one_per_scene(paths: Iterable[Path]) -> dict[str, Path]:
    """Copies are fine, such as an archive beside its unpacked files. Rivals are not."""
    found: dict[str, Path] = {}
    for path in paths:
        first = found.setdefault(path.stem, path)
        if first != path and file_digest(first) != file_digest(path):
            raise DetreproError(f"{path}: differs from {first}, which is for the same scene")
    return found


def _require_labels(images: Iterable[Path], labelled: set[str]) -> None:
    for image in images:
        if image.stem not in labelled:
            raise DetreproError(f"{image}: its label file {image.stem}.txt is missing")


def _paired(labels: dict[str, Path], images: dict[str, Path]) -> list[LabelledImage]:
    for scene, path in labels.items():
        if scene not in images:
            raise DetreproError(f"{path}: the image of scene {scene} is missing")
    return [LabelledImage(id_, read_labels(labels[id_]), images[id_]) for id_ in sorted(labels)]
