"""Detections as YOLO saves them: a text file for each image, with a score after each box."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bench.data.images import read_header
from bench.data.names import ImageIndex, class_finder
from bench.data.placement import scene_of
from bench.data.yolo import Description, descriptions_among, read_description, read_yolo_rows
from bench.errors import DetreproError
from bench.files import list_files
from bench.geometry.boxes import Ints
from bench.scoring.detections import Detections
from bench.scoring.expected import Expected, require_one_name_each
from bench.scoring.leniency import PASSED_OVER, SKIP_HINT, UNKNOWN, Leniency


def image_numbers(files: Mapping[str, Path], expected: Expected) -> dict[Path, int]:
    """For text files by their names, which are their images' file names and not COCO's ids."""
    by_id = ImageIndex(expected.images.items())
    index = expected.by_file or by_id
    found = {name: index.find(name, path) for name, path in files.items()}
    require_one_name_each(((name, n) for name, n in found.items() if n is not None), "detections")
    missing = PASSED_OVER if expected.passed_over else UNKNOWN  # their file names are not kept
    return {files[name]: missing if number is None else number for name, number in found.items()}


def read_yolo_detections(
    folder: Path, images: Mapping[Path, int], expected: Expected, leniency: Leniency
) -> Detections:
    """An image without a file has no detections."""
    description, sizes = _description(folder, expected), _sizes(expected)
    number_of, parts, unknown = class_finder(expected.truth.classes), [], set()
    labels = {number: number_of(name) for number, name in description.classes.items()}
    for path, image in images.items():
        if image == UNKNOWN and not leniency.skips_unknown:
            is_tile = scene_of(path.stem) in expected.images
            hint = "; it is a tile, and `merge` takes Task1 files" if is_tile else SKIP_HINT
            raise DetreproError(f"{path}: its image is not in the ground truth{hint}")
        rows = read_yolo_rows(path, description, oriented=expected.oriented, scored=True)
        numbers = rows.numbers.tolist()
        unknown |= {description.classes[n] for n in set(numbers) if labels[n] is None}
        if unknown and not (leniency.skips_unknown or leniency.skips_class_files):
            raise DetreproError(f"{path}: the ground truth has no class {min(unknown)!r}")
        if image >= 0 and not sizes[image].all():
            raise DetreproError(
                f"{path}: its boxes are fractions of the image's size, which the ground truth does "
                "not state, and the image was not found beside the labels"
            )
        label = np.array([UNKNOWN if labels[n] is None else labels[n] for n in numbers], np.int64)
        corners = rows.corners * sizes[max(image, 0)]
        parts.append(Detections(np.full(len(label), image), label, rows.scores, corners))
    return leniency.known(Detections.concatenate(parts), folder, sorted(unknown))


def _description(folder: Path, expected: Expected) -> Description:
    """What names the numbers. Toolkits order VOC's and DOTA's classes as they please."""
    classes = expected.truth.classes
    near = list_files(folder) + list_files(folder.parent) * (folder.name == "labels")
    if found := descriptions_among(near):
        return read_description(found[0])
    used = set(expected.truth.objects.label.tolist())
    # Roboflow's first category may be a parent, which its YOLO export leaves out.
    may_have_parent = not expected.is_yolo and "0" in expected.categories[:1] and 0 not in used
    if may_have_parent or (not expected.categories and len(used) > 1):
        raise DetreproError(
            f"{folder}: YOLO's detections number their classes; put the model's data.yaml or "
            "classes.txt in this folder"
        )
    if not expected.categories:
        classes = tuple(classes[label] for label in used) or classes
    numbers = map(int, expected.categories) if expected.is_yolo else range(len(classes))
    return Description(Path("the ground truth"), dict(zip(numbers, classes, strict=True)), {})


def _sizes(expected: Expected) -> Ints:
    sizes = expected.truth.images.size.copy()
    if not sizes.all():
        for number, path in enumerate(expected.with_images().images.path.tolist()):
            if path and not sizes[number].all():
                sizes[number] = read_header(Path(path)).size
    return sizes
