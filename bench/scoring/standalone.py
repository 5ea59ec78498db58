"""Reading ground truth and detections that another program may have written."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bench.data.archives import opened
from bench.data.split import Split
from bench.errors import DetreproError
from bench.geometry.boxes import Floats
from bench.scoring import submissions, truths
from bench.scoring.coco import match_coco, score_coco
from bench.scoring.detections import Detections
from bench.scoring.expected import Expected
from bench.scoring.leniency import Leniency
from bench.scoring.matches import COCO_POINTS, ELEVEN_POINTS, Matching
from bench.scoring.sources import read_detections
from bench.spec.benchmarks import counts_difficult


class Protocol(NamedTuple):
    """A benchmark's official one."""

    title: str
    levels: Floats
    score: Callable[[Split, Detections], dict[str, Any]]
    match_by_size: Callable[[Split, Detections], dict[str, Matching]]
    oriented: bool = False


COCO = Protocol(
    "COCO AP, IoU 0.5 to 0.95", COCO_POINTS, score_coco, lambda *both: match_coco(*both).by_size
)


def pascal(*, oriented: bool = False, counts_difficult: bool = False) -> Protocol:
    from bench.scoring.pascal import match_pascal_by_size, score_pascal  # COCO needs no numba

    return Protocol(
        "11-point AP at IoU 0.5",
        ELEVEN_POINTS,
        partial(score_pascal, counts_difficult=counts_difficult),
        partial(match_pascal_by_size, counts_difficult=counts_difficult),
        oriented,
    )


class Inputs(NamedTuple):
    protocol: Protocol
    truth: Split
    detections: list[Detections]
    expected: Expected  # it finds the images


class Reader(ExitStack):
    """Any path may be an archive. The truth's stays unpacked until the reader is closed."""

    def __init__(self, *, skip_unknown: bool = False) -> None:
        super().__init__()
        self.warnings: list[str] = []
        self._leniency = Leniency(skip_unknown, self.warnings.append, skips_class_files=True)

    def read(
        self,
        benchmark: str,
        truth: Path,
        sources: Sequence[Path],
        image_set: str | None,
        dota_version: str | None,
    ) -> Inputs:
        path, _ = self.enter_context(opened(truth))
        expected = truths.yolo_truth(path, benchmark, image_set)
        if benchmark == "coco":
            protocol, form = COCO, None
            expected = expected or truths.coco_truth(path, image_set)
        elif benchmark == "voc":
            protocol, form = pascal(), submissions.VOC
            expected = expected or truths.voc_truth(path, image_set)
        else:
            if not expected:
                expected, dota_version = truths.dota_truth(path, image_set, dota_version)
            protocol = pascal(oriented=True, counts_difficult=counts_difficult(dota_version))
            form = submissions.DOTA
        if not expected.truth.classes:
            raise DetreproError(f"{truth}: names no classes")
        detections = [read_detections(each, expected, form, self._leniency) for each in sources]
        return Inputs(protocol, expected.truth, detections, expected)
