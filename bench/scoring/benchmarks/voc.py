"""Scoring as PASCAL VOC does."""

from dataclasses import replace
from pathlib import Path

from bench.data.split import Images, Split
from bench.scoring.bootstrap import Resamples
from bench.scoring.detections import Detections
from bench.scoring.expected import Expected
from bench.scoring.pascal import match_pascal
from bench.scoring.scorer import Scored, Scorer, pascal_accuracy, pascal_protocols
from bench.scoring.sources import read_detections
from bench.scoring.submissions import VOC, write_text_submission
from bench.spec.benchmarks import counts_difficult
from bench.spec.dataset import DatasetSpec
from bench.store.records import DataSummary


def _score(truth: Split, found: Detections, resamples: Resamples, spec: DatasetSpec) -> Scored:
    matching = match_pascal(truth, found, counts_difficult=counts_difficult(spec.dota_version))
    protocols = pascal_protocols(truth, matching, resamples)
    # With difficult objects deleted, a hit on one is a false positive.
    easy = replace(truth, objects=truth.objects[truth.objects.difficult == 0])
    strict = pascal_accuracy(easy, match_pascal(easy, found), None, resamples)
    return {**protocols, "difficult-deleted": strict}, matching


def _read(path: Path, expected: Expected) -> Detections:
    return read_detections(path, expected, VOC)


def _write(folder: Path, found: Detections, images: Images, data: DataSummary) -> Path:
    write_text_submission(path := folder / "Main", VOC, found, images.id.tolist(), data.classes)
    return path


SCORER = Scorer(_score, _read, _write)
