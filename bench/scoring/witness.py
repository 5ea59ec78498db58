"""pycocotools scores a COCO run again, from the label files and the submission that we would write.

It shares neither our reader nor our matcher, so a fault in either cannot reach a verdict.
"""

import io
from collections.abc import Collection, Sequence
from contextlib import redirect_stdout
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from bench.data.coco import id_text
from bench.data.origin import original_labels
from bench.data.split import Split
from bench.errors import DetreproError
from bench.files import composed, read_json
from bench.geometry.boxes import bounds
from bench.scoring.coco_submissions import as_coco_id, write_coco_submission
from bench.scoring.detections import Detections
from bench.spec.layout import DatasetFiles
from bench.store.records import Accuracy, DataSummary, Witness

TOLERANCE = 1e-9  # points
_STATS = (
    *("map", "ap50", "ap75", "ap_small", "ap_medium", "ap_large"),
    *("ar1", "ar10", "ar100", "ar_small", "ar_medium", "ar_large"),
)
_UNDEFINED = -1

Document = dict[str, list[dict[str, Any]]]  # images, categories and annotations


def confirm_coco(
    files: DatasetFiles, data: DataSummary, detections: Detections, ours: Accuracy
) -> Witness:
    truth, program = Split.load(files.val), f"pycocotools {version('pycocotools')}"
    ids = truth.images.id.tolist()
    categories = data.categories or [str(label) for label in range(len(truth.classes))]
    if originals := sorted(original_labels(files).glob("*.json")):
        document = _joined(originals, ids if data.settings.val.max_images else None)
    else:  # a format of one's own that is scored like COCO
        ids = [str(number) for number in range(len(ids))]  # their order settles tied scores
        document = _as_document(truth, categories)
        program += ", on our reading of the labels"
    with TemporaryDirectory(prefix="detrepro-") as folder:
        write_coco_submission(path := Path(folder, "results.json"), detections, ids, categories)
        results = read_json(path)
    theirs = _figures(document, results)

    for name in dict.fromkeys([*theirs, *ours.figures, *(f"ap:{x}" for x in ours.per_class)]):
        values = ours.value(name), theirs.get(name)
        first, second = (_UNDEFINED if value is None else value for value in values)
        if not abs(first - second) <= TOLERANCE:
            raise DetreproError(
                f"{originals[0] if originals else files.val}: {name} is {values[0]} by our scorer "
                f"and {values[1]} by {program}, so no scores are stored"
            )
    return Witness(program=program, figures=theirs)


def _joined(paths: Sequence[Path], subset: Collection[str] | None) -> Document:
    parts = [read_json(path) for path in paths]
    images = [image for part in parts for image in part["images"]]
    chosen = set(subset or ())
    return {
        "images": [image for image in images if not subset or id_text(image["id"]) in chosen],
        "categories": parts[-1]["categories"],
        "annotations": [each for part in parts for each in part["annotations"]],
    }


def _as_document(truth: Split, categories: Sequence[str]) -> Document:
    objects = truth.objects
    columns = objects.image, objects.label, bounds(objects.corners), objects.area, objects.crowd
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return {
        "images": [{"id": number} for number in range(len(truth.images))],
        "categories": [
            {"id": i, "name": n} for i, n in zip(categories, truth.classes, strict=True)
        ],
        "annotations": [
            {"image_id": image, "category_id": categories[label], "area": area}
            | {"bbox": [left, top, right - left, bottom - top], "iscrowd": int(crowd)}
            for image, label, (left, top, right, bottom), area, crowd in rows
        ],
    }


def _figures(document: Document, results: list[dict[str, Any]]) -> dict[str, float | None]:
    """The twelve, and each class's AP as ap:<class>."""
    # pycocotools never matches the id 0, and requires keys that we let a file leave out.
    for number, annotation in enumerate(document["annotations"], start=1):
        annotation.setdefault("area", float(annotation["bbox"][2]) * float(annotation["bbox"][3]))
        annotation.setdefault("iscrowd", 0)
        annotation["id"] = number
    for key, table in (("image_id", "images"), ("category_id", "categories")):
        spelled = {as_coco_id(id_text(row["id"])): row["id"] for row in document[table]}
        for row in (*results, *document["annotations"]):  # to it, "7" is not 7
            row[key] = spelled.get(as_coco_id(id_text(row[key])), row[key])

    with redirect_stdout(io.StringIO()):
        labels: Any = COCO()
        labels.dataset = {"info": {}, **document}
        labels.createIndex()
        evaluation: Any = COCOeval(labels, labels.loadRes(results) if results else COCO(), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    figures = dict(zip(_STATS, evaluation.stats, strict=True))
    for number, id_ in enumerate(evaluation.params.catIds):
        of_all_sizes = evaluation.eval["precision"][:, :, number, 0, -1]
        figures[f"ap:{composed(str(labels.cats[id_]['name']).strip())}"] = of_all_sizes.mean()
    return {name: None if x == _UNDEFINED else float(100 * x) for name, x in figures.items()}
