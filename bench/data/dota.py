"""Reading and writing DOTA's labels, versions 1.0, 1.5 and 2.0."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, groupby, islice
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from bench.data.archives import Tree, folders_of, has_word, only_one, plain_tree
from bench.data.box_forms import in_outline_order
from bench.data.hbb import require_oriented
from bench.data.listing import Files, Listing
from bench.data.names import is_image, without_suffix
from bench.data.placement import scene_of
from bench.data.split import Label, LabelledImage
from bench.errors import DetreproError, print_warning
from bench.files import (
    composed,
    finite_numbers,
    list_files,
    read_bytes,
    read_rows,
    same_bytes,
)

if TYPE_CHECKING:
    from bench.spec.dataset import DatasetSpec

_Named = Mapping[PurePath, Path]  # files of a tree

_HEADER = re.compile(r"""['"]?[A-Za-z][A-Za-z _]*['"]?\s*:""")  # imagesource:, gsd: and the like
_LETTER = re.compile(r"[^\W\d_]")
_YOLO_LINE = re.compile(r"\d+( -?[01](\.\d*)?)+")
_DOTA_LINE = re.compile(rb"(?m)^(?:[ \t]*[-+.\d]+[ \t]){8}[ \t]*[^-+.\d\s]")
_SAMPLED_FILES = 20
_FLAGS = ("0", "1", "2")
_LABEL_FOLDER = re.compile(r"labeltxt|annotations|annfiles|_original", re.I)
_HORIZONTAL_LABELS = re.compile(r"hbb|task2|reclabeltxt", re.I)
_VERSION = re.compile(r"(?:v|version)(1\.0|1\.5|2\.0)")
_NOT_LABELS = re.compile(r"classes|readme.*", re.I)


def find_dota(trees: Sequence[Tree], parts: Sequence[str], spec: "DatasetSpec") -> Listing:
    """Read the parts, train or val, from any of the layouts that DOTA is published in.

    The first tree holds the labels. Versions share images, so the labels say which belong.
    """
    scenes = []
    for part in parts:
        labels, own = _labels_of(trees[0], part, spec), _image_files(trees[0], part)
        _require_labels(own, _label_files(trees[0], part))
        borrowed = [path for tree in trees[1:] for path in _image_files(tree, part)]
        scenes += _paired(labels, _one_per_scene(borrowed) | _one_per_scene(own))
    return Listing(parts, require_oriented(scenes, is_dota=bool(spec.dota_version)))


def find_dota_labels(trees: Sequence[Tree], parts: Sequence[str], spec: "DatasetSpec") -> Listing:
    """The same for parts whose images are not there yet."""
    scenes = []
    for part in parts:
        found = _unpaired(_labels_of(trees[0], part, spec))
        scenes += require_oriented(found, is_dota=bool(spec.dota_version))
    return Listing(parts, scenes)


def read_dota_folder(folder: Path) -> list[LabelledImage]:
    """Read a folder that holds images/ and, unless it is a test split, a folder of labels."""
    pictures = folder / "images" if (folder / "images").is_dir() else folder
    images = _one_per_scene(filter(is_image, list_files(pictures)))
    if not images:
        raise DetreproError(f"{folder}: holds no images, in images/ or of its own")
    if not (labels := label_folder(folder)):
        return [LabelledImage(id_, [], images[id_]) for id_ in sorted(images)]
    files = _label_folder(labels)
    _require_labels(images.values(), files)
    return require_oriented(_paired(_one_per_scene(files), images))


def read_dota_labels(folder: Path) -> list[LabelledImage]:
    """Read a labelTxt folder alone."""
    return require_oriented(_unpaired(_one_per_scene(_label_folder(folder))))


def scene_folder(folder: Path) -> Path:
    """The one that holds images/: the folder itself, or the only such one within it."""
    if (folder / "images").is_dir() or any(map(is_image, list_files(folder))):
        return folder
    images = (path.parent for path in plain_tree(folder).files.values() if is_image(path))
    homes = (each.parent for each in images if each.name == "images")
    return only_one(folder, homes, "folder with images/") or folder


def label_folder(folder: Path, part: str = "") -> Path | None:
    """The one within `folder`, or the folder itself. Of several, the `part`'s."""
    if (folder / "labelTxt").is_dir():
        return folder / "labelTxt"
    files = {name: path for name, path in plain_tree(folder).files.items() if _is_label(name)}
    files = _preferring(files, lambda name: _LABEL_FOLDER.search(f"{folder.name}/{_folders(name)}"))
    files = _preferring(files, lambda name: len(name.parts) == 1)
    files = _preferring(files, lambda name: not _HORIZONTAL_LABELS.search(_folders(name)))
    files = _preferring(files, lambda name: part.casefold() in folders_of(name))
    return only_one(folder, (path.parent for path in files.values()), "folder of labels", part)


def holds_dota_labels(paths: Iterable[Path]) -> bool:
    """By a few files of each folder: YOLO's lines hold no class's name."""
    texts = (path for path in paths if _is_label(path) and path.is_file())
    samples = (
        islice((path for path in group if path.stat().st_size), _SAMPLED_FILES)
        for _, group in groupby(texts, lambda path: path.parent)
    )
    return any(_DOTA_LINE.search(read_bytes(path)) for path in chain.from_iterable(samples))


def version_in(folders: str) -> str:
    """The one that the innermost of them names, as labelTxt-v1.5 does. Empty if none does."""
    return "".join(_VERSION.findall(folders.lower())[-1:])


def read_labels(path: Path) -> list[Label]:
    labels: list[Label] = []
    for where, fields in read_rows(path):
        if len(fields) < 9 and not labels and _HEADER.match(" ".join(fields)):
            continue
        name, difficult = _class_and_flag(fields, where)
        labels.append(Label(where, name, finite_numbers(fields[:8], where), difficult))
    return in_outline_order(labels)


def label_text(labels: Iterable[Label]) -> str:
    return "".join(
        f"{' '.join(f'{value:.10g}' for value in label.outline)} {label.name} {label.difficult}\n"
        for label in labels
    )


def dota_files(part: str, scenes: Sequence[LabelledImage], classes: Sequence[str]) -> Files:
    header = "imagesource:generated\ngsd:null\n"
    for scene in scenes:
        yield f"{part}/images/P{scene.id}.png", scene
        yield f"{part}/labelTxt/P{scene.id}.txt", header + label_text(scene.labels)


def _class_and_flag(fields: Sequence[str], where: str) -> tuple[str, int]:
    if len(fields) in (5, 9) and _YOLO_LINE.fullmatch(" ".join(fields)):
        raise DetreproError(
            f"{where}: this is a YOLO label; name its data.yaml, or use the format yolo-obb"
        )
    if len(fields) < 9 or (len(fields) > 10 and fields[-2] in _FLAGS):
        raise DetreproError(
            f"{where}: expected 8 coordinates, a class and an optional difficult flag, "
            f"separated by spaces; found {len(fields)} fields"
        )
    *words, difficult = fields[8:] if len(fields) > 9 else (fields[8], "0")
    if not _LETTER.search(words[0]):
        raise DetreproError(f"{where}: expected a class name, found {words[0]!r}")
    if difficult not in _FLAGS:
        raise DetreproError(
            f"{where}: the difficult flag is {difficult!r}, not 0, 1 or 2; a class with a space "
            "in its name needs the flag after it"
        )
    return " ".join(words), int(difficult)


def _is_label(name: PurePath) -> bool:
    return name.suffix.lower() == ".txt" and not _NOT_LABELS.fullmatch(name.stem)


def _label_folder(folder: Path) -> list[Path]:
    if not (files := list(filter(_is_label, list_files(folder)))):
        raise DetreproError(f"{folder}: holds no .txt label files")
    horizontal = [path for path in files if "hbb" in path.stem.lower()]
    if 0 < len(horizontal) < len(files):
        raise DetreproError(f"{horizontal[0]}: horizontal (hbb) labels lie among the oriented ones")
    return files


def _folders(name: PurePath) -> str:
    return "/".join(name.parts[:-1]).lower()


def _scene(path: PurePath) -> str:
    return composed(without_suffix(path.stem))


def _preferring(files: _Named, test: Callable[[PurePath], object]) -> dict[PurePath, Path]:
    return {name: path for name, path in files.items() if test(name)} or dict(files)


def _in_part(tree: Tree, part: str, is_wanted: Callable[[PurePath], bool]) -> _Named:
    return {
        name: path
        for name, path in tree.files.items()
        if is_wanted(name) and has_word(_folders(name), part)
    }


def _without_leftovers(tree: Tree, files: _Named, part: str) -> _Named:
    """Other toolkits leave tiles and pictures beside the scenes: val_split/, split_ss/val/.

    Scenes come before tiles. Among unpacked folders, val/ comes before val_x/ and before x/val/.
    """
    of_scenes = {name.parent for name in files if not scene_of(name.stem)}
    files = _preferring(files, lambda name: name.parent in of_scenes)
    depths = {
        name: folders.index(part.casefold()) if part.casefold() in folders else math.inf
        for name, path in files.items()
        if tree.is_loose(path)
        for folders in [folders_of(name)]
    }
    least = min(depths.values(), default=0)
    return _preferring(files, lambda name: depths.get(name, least) == least)


def _image_files(tree: Tree, part: str) -> list[Path]:
    files = _preferring(_in_part(tree, part, is_image), lambda name: "images" in _folders(name))
    files = {**_without_leftovers(tree, files, part), **_for_versions(files)}
    return list(files.values())


def _for_versions(files: _Named) -> _Named:
    """Each version's folder holds only the images that the one before lacks."""
    return {name: path for name, path in files.items() if _VERSION.search(_folders(name))}


def _oriented_files(tree: Tree, part: str) -> _Named:
    files = _in_part(
        tree, part, lambda name: _is_label(name) and not _HORIZONTAL_LABELS.search(_folders(name))
    )
    of_labels = {
        folder
        for folder, names in groupby(files, lambda name: name.parent)
        if _LABEL_FOLDER.search(str(folder)) or holds_dota_labels(files[name] for name in names)
    }
    return _preferring(files, lambda name: name.parent in of_labels)


def _label_files(tree: Tree, part: str) -> list[Path]:
    """Of every version."""
    return list(_oriented_files(tree, part).values())


def _labels_of(tree: Tree, part: str, spec: "DatasetSpec") -> dict[str, Path]:
    version = spec.dota_version or "1.0"
    files = _of_version(_oriented_files(tree, part), version)
    if not (kept := _without_leftovers(tree, files, part)):
        raise DetreproError(
            f"{tree.folder}: holds no oriented DOTA {version} labels for {part}; "
            f"expected {part}/labelTxt/*.txt"
        )
    kept = _preferring(kept, lambda name: _LABEL_FOLDER.search(_folders(name)))
    for folder in sorted({name.parent for name in files.keys() - kept.keys()}):
        print_warning(f"{tree.folder / folder}: is passed over, as {part} has labels elsewhere")
    return _one_per_scene(kept.values())


def _of_version(files: _Named, version: str) -> _Named:
    """The files whose innermost folder with a version names this one, or else those with none."""
    by_version: dict[str, dict[PurePath, Path]] = defaultdict(dict)
    for name, path in files.items():
        by_version[version_in(_folders(name))][name] = path
    return by_version[version] or by_version[""]


def _one_per_scene(paths: Iterable[Path]) -> dict[str, Path]:
    """Copies are fine, such as an archive beside its unpacked files. Rivals are not."""
    found: dict[str, Path] = {}
    for path in paths:
        if not same_bytes(first := found.setdefault(_scene(path), path), path):
            hint = "; one may hold horizontal (hbb) labels" * (path.suffix.lower() == ".txt")
            raise DetreproError(f"{path}: differs from {first}, which is for the same scene{hint}")
    return found


def _require_labels(images: Iterable[Path], labels: Iterable[Path]) -> None:
    labelled = set(map(_scene, labels))
    for image in (image for image in images if _scene(image) not in labelled):
        raise DetreproError(f"{image}: its label file {image.stem}.txt is missing")


def _unpaired(labels: Mapping[str, Path]) -> list[LabelledImage]:
    return [LabelledImage(id_, read_labels(path)) for id_, path in labels.items()]


def _paired(labels: Mapping[str, Path], images: Mapping[str, Path]) -> list[LabelledImage]:
    for scene, path in labels.items():
        if scene not in images:
            raise DetreproError(f"{path}: the image of scene {scene} is missing")
    return [LabelledImage(id_, read_labels(labels[id_]), images[id_]) for id_ in sorted(labels)]
