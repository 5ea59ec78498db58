"""Scoring as DOTA's Task 1 does."""

import shutil
from pathlib import Path

from bench.data.split import Images, Split
from bench.scoring.bootstrap import Resamples
from bench.scoring.detections import Detections
from bench.scoring.expected import Expected
from bench.scoring.pascal import match_pascal
from bench.scoring.scorer import Scored, Scorer, pascal_protocols
from bench.scoring.sources import read_detections
from bench.scoring.submissions import DOTA, write_text_submission
from bench.spec.benchmarks import counts_difficult
from bench.spec.dataset import DatasetSpec
from bench.store.records import DataSummary


def _score(truth: Split, found: Detections, resamples: Resamples, spec: DatasetSpec) -> Scored:
    matching = match_pascal(truth, found, counts_difficult=counts_difficult(spec.dota_version))
    return pascal_protocols(truth, matching, resamples), matching


def _read(path: Path, expected: Expected) -> Detections:
    return read_detections(path, expected, DOTA)


def _write(folder: Path, found: Detections, images: Images, data: DataSummary) -> Path:
    write_text_submission(text := folder / "Task1", DOTA, found, images.id.tolist(), data.classes)
    return Path(shutil.make_archive(str(text), "zip", text))


SCORER = Scorer(_score, _read, _write)
