"""Scoring as COCO does."""

from pathlib import Path

from bench.data.split import Images, Split
from bench.scoring.bootstrap import Resamples
from bench.scoring.coco import match_coco, summarise_coco
from bench.scoring.coco_submissions import write_coco_submission
from bench.scoring.detections import Detections
from bench.scoring.expected import Expected
from bench.scoring.matches import COCO_POINTS
from bench.scoring.scorer import Scored, Scorer, accuracy
from bench.scoring.sources import read_detections
from bench.scoring.witness import confirm_coco
from bench.spec.dataset import DatasetSpec
from bench.store.records import DataSummary


def _score(truth: Split, found: Detections, resamples: Resamples, spec: DatasetSpec) -> Scored:
    matching = match_coco(truth, found)
    figures, ap = summarise_coco(matching)
    whole = matching.by_size["all"]
    return {"coco": accuracy(truth, whole, ap, COCO_POINTS, resamples, figures)}, whole


def _read(path: Path, expected: Expected) -> Detections:
    return read_detections(path, expected, None)


def _write(folder: Path, found: Detections, images: Images, data: DataSummary) -> Path:
    path, files = folder / "results.json", [Path(each).name for each in images.path]
    write_coco_submission(path, found, images.id.tolist(), data.categories, files, data.classes)
    return path


SCORER = Scorer(_score, _read, _write, confirm_coco)
