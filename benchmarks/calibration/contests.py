"""Who meets whom, and what each is given a search for."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.files import file_digest, value_digest
from bench.models.build import build_detector
from bench.models.detector import DenseDetector, Detector
from bench.spec.base import Settings, layered, parse
from bench.spec.experiment import Experiment
from bench.spec.fcos import FcosSpec
from bench.spec.loading import load_study
from bench.spec.yolo import YoloSpec
from bench.store.code import DETECTING, TRAINING, code_digest
from benchmarks.calibration.torchvision_fcos import TorchvisionFcos
from benchmarks.calibration.ultralytics_obb import UltralyticsObb
from benchmarks.calibration.yolov5_obb import Yolov5Obb

# From the experiment, its number of classes, its ImageNet weights and a factor on that gain.
Build = Callable[[Experiment, int, Path | None, float], Detector]


@dataclass(frozen=True)
class Contender:
    experiment: str  # of the sample scale, whose batches and recipe it takes
    build: Build
    rate: float  # where the search starts
    changes: Settings
    gain: str = ""  # a term of its loss whose weight is searched too

    def settings(self, rate: float, length: float = 1) -> Experiment:
        sample = load_study("sample").experiment(self.experiment).model_dump()
        steps = round(length * self.changes["recipe"]["steps"])
        changes = layered(self.changes, {"recipe": {"learning_rate": rate, "steps": steps}})
        return parse(Experiment, layered(sample, changes), self.experiment)


@dataclass(frozen=True)
class Contest:
    ours: str
    peer: str
    least_ratio: float  # of our AP50 to the peer's


def _fcos(experiment: Experiment, classes: int, imagenet: Path | None, _: float) -> Detector:
    return build_detector(experiment.model, classes, imagenet)


def _torchvision(experiment: Experiment, classes: int, imagenet: Path | None, _: float) -> Detector:
    assert isinstance(experiment.model, FcosSpec)
    return TorchvisionFcos(experiment.model, classes, imagenet)


def _yolo(experiment: Experiment, classes: int, _: Path | None, factor: float) -> Detector:
    model = experiment.model
    assert isinstance(model, YoloSpec)
    *others, confidence = model.loss_weights
    weights = (*others, factor * confidence)
    return build_detector(model.model_copy(update={"loss_weights": weights}), classes)


def _yolov5_obb(experiment: Experiment, classes: int, _: Path | None, factor: float) -> Detector:
    ours = build_detector(experiment.model, classes)
    assert isinstance(ours, DenseDetector)
    assert isinstance(experiment.model, YoloSpec)
    return Yolov5Obb(ours, experiment.model.width, classes, factor)


def _ultralytics(_: Experiment, classes: int, __: Path | None, factor: float) -> Detector:
    return UltralyticsObb(classes, factor)


_VOC = {
    "model": {"backbone": {"name": "resnet18.tv_in1k"}},  # since the peer runs it at every step
    "recipe": {"epochs": None, "steps": 5000},
}
_DOTA = {"recipe": {"epochs": None, "steps": 1800}}
_WIDER, _WIDEST = (
    {**_DOTA, "model": {"width": n}} for n in (10, 12)
)  # for their peers' operations
_UNTHRESHOLDED = {**_DOTA, "inference": {"score_threshold": 0.001}}  # as YOLOv5 is validated
_CONTROL = "yolov5s-rotation-aware"

CONTENDERS = {
    "fcos": Contender("fcos", _fcos, 0.001, _VOC),
    "torchvision": Contender("fcos", _torchvision, 0.001, _VOC),
    "yolov5s": Contender("yolov5s", _yolo, 0.004, _WIDER, gain="confidence"),
    "yolov5_obb": Contender("yolov5s", _yolov5_obb, 0.004, _UNTHRESHOLDED, gain="confidence"),
    _CONTROL: Contender(_CONTROL, _yolo, 0.004, _WIDEST, gain="confidence"),
    "ultralytics": Contender("yolov5s", _ultralytics, 0.004, _UNTHRESHOLDED, gain="class"),
}
CONTESTS = (
    Contest("fcos", "torchvision", 1),
    Contest("yolov5s", "yolov5_obb", 2),
    Contest(_CONTROL, "ultralytics", 1),
)


def todays_digest() -> str:
    """Of every contender's settings and code, so that no trial outlives an edit."""
    settings = [each.settings(1) for each in CONTENDERS.values()]
    ours = [code_digest(step, each.model) for each in settings for step in (TRAINING, DETECTING)]
    peers = [file_digest(path) for path in sorted(Path(__file__).parent.glob("*.py"))]
    return value_digest([[each.fingerprint() for each in settings], ours, peers])[:8]
