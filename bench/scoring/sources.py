"""From a file, folder or archive of anyone's detections to ours, for every command."""

from pathlib import Path

from bench.data.archives import only_one, opened, plain_tree
from bench.errors import DetreproError
from bench.files import read_bytes
from bench.scoring import misfits
from bench.scoring.class_slips import check_classes
from bench.scoring.coco_submissions import read_coco_submission
from bench.scoring.detections import Detections
from bench.scoring.expected import Expected
from bench.scoring.leniency import PASSED_OVER, STRICT, UNKNOWN, Leniency
from bench.scoring.submissions import (
    VOC,
    TextFormat,
    class_files,
    class_folder,
    read_text_submission,
)


def read_detections(
    source: Path, expected: Expected, form: TextFormat | None, leniency: Leniency = STRICT
) -> Detections:
    """In the benchmark's own `form`, which for COCO is None, or else in YOLO's."""
    with opened(source) as (path, renamed):
        told = leniency._replace(warn=lambda text: leniency.warn(renamed(text)))
        detections, box_form = _read(path, expected, form, told)
    if expected.passed_over:
        detections = detections[detections.image != PASSED_OVER]
    if about := misfits.about_misfits(detections, expected, box_form):
        leniency.warn(f"{source}: {about}")
    return detections


def _read(
    path: Path, expected: Expected, form: TextFormat | None, leniency: Leniency
) -> tuple[Detections, str]:
    """And how a box's four numbers were read, if it had four in pixels."""
    if form and (folder := class_folder(path, form)):
        files = class_files(folder, form, expected.truth.classes)
        if expected.usual_classes:
            for warning in check_classes(expected, files, skips=leniency.skips_unknown):
                leniency.warn(f"{folder}: {warning}")
        found = read_text_submission(files, form, expected.images, expected.truth.classes, leniency)
        return found, misfits.TWO_CORNERS * (form is VOC)
    if expected.categories and not expected.oriented and (results := _results_file(path)):
        found = read_coco_submission(
            results, expected.images, expected.categories, leniency, expected
        )
        return found, misfits.CORNER_AND_SIZE
    if path.is_dir() and (found_by_yolo := _read_yolo(path, expected, leniency)) is not None:
        return found_by_yolo, ""
    own = f"file named like {form.file_name.format('<class>')}" if form else ".json file of results"
    if not path.is_dir():
        raise DetreproError(f"{path}: is a file; give a folder or archive with a {own}")
    raise DetreproError(f"{path}: holds no {own}, nor YOLO's .txt files for the truth's images")


def _results_file(path: Path) -> Path | None:
    if not path.is_dir():
        return path
    files = [each for each in plain_tree(path).files.values() if each.suffix.lower() == ".json"]
    if len(files) > 1:  # a run's folder holds its settings and metrics too
        files = [each for each in files if b'"score"' in read_bytes(each)] or files
    return only_one(path, files, ".json file")


def _read_yolo(path: Path, expected: Expected, leniency: Leniency) -> Detections | None:
    from bench.scoring import yolo_detections  # it imports the image libraries

    folder = path / "labels" if (path / "labels").is_dir() else path
    files = {
        name.with_suffix("").as_posix(): file
        for name, file in plain_tree(folder).files.items()
        if name.suffix.lower() == ".txt" and name.stem.lower() not in ("classes", "readme")
    }
    images = yolo_detections.image_numbers(files, expected)
    if all(number in (UNKNOWN, PASSED_OVER) for number in images.values()):
        return None
    outermost = min(images, key=lambda file: len(file.parts)).parent
    return yolo_detections.read_yolo_detections(outermost, images, expected, leniency)
