"""Scoring as COCO does."""

from collections.abc import Sequence
from pathlib import Path

from bench.data.split import Split
from bench.scoring.bootstrap import Resamples
from bench.scoring.coco import match_coco, summarise_coco
from bench.scoring.coco_submissions import read_coco_submission, write_coco_submission
from bench.scoring.detections import Detections, Numbers
from bench.scoring.matches import COCO_POINTS
from bench.scoring.scorer import Scored, Scorer, accuracy
from bench.scoring.witness import confirm_coco
from bench.spec.dataset import DatasetSpec
from bench.store.records import DataSummary


def _score(truth: Split, found: Detections, resamples: Resamples, spec: DatasetSpec) -> Scored:
    matching = match_coco(truth, found)
    figures, ap = summarise_coco(matching)
    whole = matching.by_size["all"]
    return {"coco": accuracy(truth, whole, ap, COCO_POINTS, resamples, figures)}, whole


def _read(path: Path, images: Numbers, data: DataSummary) -> Detections:
    return read_coco_submission(path, images, data.categories)


def _write(folder: Path, found: Detections, ids: Sequence[str], data: DataSummary) -> Path:
    write_coco_submission(path := folder / "results.json", found, ids, data.categories)
    return path


SCORER = Scorer(_score, _read, _write, confirm_coco)
