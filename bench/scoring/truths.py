"""Finding and reading ground truth that another program may have written."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench.data.archives import only_one, plain_tree
from bench.data.box_forms import require_pixels
from bench.data.coco import label_files_among, read_coco
from bench.data.dota import holds_dota_labels, label_folder, read_dota_labels, version_in
from bench.data.names import class_finder
from bench.data.split import LabelledImage, assemble, class_names_in
from bench.errors import DetreproError
from bench.files import walk
from bench.scoring.expected import Expected
from bench.spec.benchmarks import benchmark_classes


def yolo_truth(path: Path, benchmark: str, part: str | None) -> Expected | None:
    """If it is a data.yaml, or a folder with one and without the benchmark's own labels."""
    if not path.is_dir() and path.suffix.lower() not in (".yaml", ".yml", ".txt", ".names"):
        return None
    from bench.data import yolo

    if path.is_dir():
        if _holds_own_labels(path, benchmark):
            return None
        if not (found := only_one(path, yolo.descriptions_among(walk(path)), "data.yaml")):
            return None
        path = found
    elif not yolo.is_description(path):
        return None
    description, oriented = yolo.read_description(path), benchmark == "dota"
    images = yolo.read_yolo(description, part, oriented=oriented)
    truth = assemble(images, list(description.classes.values()))
    return Expected(truth, list(map(str, description.classes)), is_yolo=True, oriented=oriented)


def voc_truth(path: Path, image_set: str | None) -> Expected:
    from bench.data.voc import image_folder, read_voc

    year, listed = _voc_folder(path, image_set or "test")
    expected = _with_own_classes(read_voc(year, listed), benchmark_classes("voc"))
    folder = image_folder(year.absolute().parent if year.name.lower() == "annotations" else year)
    return replace(expected, image_folder=folder)


def dota_truth(path: Path, part: str | None, version: str | None) -> tuple[Expected, str]:
    """And the version: the one given, or else the one that the labels' folder names, or 1.0."""
    if not path.is_dir():
        raise DetreproError(f"{path}: is a file; give the labelTxt folder")
    labels = label_folder(path, part or "val") or path
    version = version or version_in(str(labels.relative_to(path.parent))) or "1.0"
    classes = benchmark_classes("dota" if version == "1.0" else "dota2")
    beside = labels.absolute().parent / "images"
    expected = _with_own_classes(read_dota_labels(labels), classes)
    folder = beside if beside.is_dir() else labels
    return replace(expected, oriented=True, image_folder=folder), version


def coco_truth(path: Path, part: str | None) -> Expected:
    if path.is_dir():
        files = list(walk(path))
        files = [
            each for each in files if each.name == f"instances_{part or 'val2017'}.json"
        ] or files
        found = only_one(path, label_files_among(files), ".json file of labels", part or "val2017")
        if not found:
            raise DetreproError(f"{path}: should hold COCO's labels or a data.yaml, but holds none")
        path = found
    file, home = read_coco(path), path.absolute().parent
    require_pixels(file.images)
    name = path.stem.removeprefix("instances_")
    usual = (home.parent / name, home.parent / "images" / name, home.parent / "images")
    folder = next(filter(Path.is_dir, usual), home)
    truth = assemble(file.images, list(file.categories.values()))
    return Expected(truth, list(file.categories), image_folder=folder)


def _voc_folder(path: Path, image_set: str) -> tuple[Path, str | None]:
    """And the image set, or None where there are no lists, as labelImg and Roboflow leave them."""
    if not path.is_dir():
        raise DetreproError(f"{path}: is a file; give the folder with Annotations/")
    if (path / "ImageSets/Main" / (name := f"{image_set}.txt")).is_file():
        return path, image_set
    tree = plain_tree(path)
    lists = tree.ending_in("ImageSets", "Main", name)
    if year := only_one(path, (each.parents[2] for each in lists), f"folder with a {name}"):
        return year, image_set
    if others := [each.stem for each in tree.files if each.match("ImageSets/Main/*.txt")]:
        choice = ", ".join(sorted({each for each in others if "_" not in each} or others))
        raise DetreproError(
            f"{path}: ImageSets/Main/{name} is missing; give --image-set one of {choice}"
        )
    if (path.absolute().parent / "ImageSets").is_dir():
        raise DetreproError(f"{path}: holds the labels of every image set; give the folder above")
    folders = {each.parent for each in tree.files.values() if each.suffix.lower() == ".xml"}
    if folder := path if path in folders else only_one(path, folders, "folder of .xml", image_set):
        return folder, None
    raise DetreproError(f"{path}: should hold VOC's .xml labels, but holds none")


def _with_own_classes(images: Sequence[LabelledImage], classes: Sequence[str]) -> Expected:
    require_pixels(images)
    number_of = class_finder(classes)
    own = [name for name in class_names_in(images) if number_of(name) is None]
    labels = (label for image in reversed(images) for label in reversed(image.labels))
    first_uses = {label.name: label.where for label in labels}
    return Expected(
        assemble(images, [*classes, *own]), usual_classes=classes, first_uses=first_uses
    )


def _holds_own_labels(folder: Path, benchmark: str) -> bool:
    if benchmark == "voc":
        return any(path.suffix.lower() == ".xml" for path in walk(folder))
    return (
        bool(label_files_among(walk(folder)))
        if benchmark == "coco"
        else holds_dota_labels(walk(folder))
    )
