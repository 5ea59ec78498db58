"""The JSON files that the steps write. Accuracies are in percent."""

import math
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, Self

from pydantic import Field

from bench.files import FORMAT_VERSION, read_versioned, value_digest, write_record
from bench.spec.base import Settings, Spec, parse
from bench.spec.dataset import DatasetSpec
from bench.spec.experiment import Inference, TrainingSettings
from bench.spec.sources import Labels
from bench.store.migrations import training_from_format_1

Outcome = Literal["hit", "false alarm", "missed"]
_COPY_DISTANCE = 0.1  # of the spread over images. Real seeds lie about 1 apart, or further.


class Record(Spec):
    def write(self, path: Path) -> None:
        write_record(path, self.model_dump(mode="json"))

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.from_stored(*read_versioned(path), path)

    @classmethod
    def from_stored(cls, record: Settings, version: int, path: Path) -> Self:
        return parse(cls, record, path)

    @classmethod
    def find(cls, path: Path) -> Self | None:
        return cls.read(path) if path.exists() else None


class OfSettings(Record):
    """A result of an experiment's settings, which another release may state differently."""

    first_format: int = FORMAT_VERSION  # of the release that began it

    @classmethod
    def from_stored(cls, record: Settings, version: int, path: Path) -> Self:
        return super().from_stored({"first_format": version, **record}, version, path)

    @property
    def of_earlier_release(self) -> bool:
        return self.first_format < FORMAT_VERSION


class Machine(Spec):
    device: str
    gpu: str | None
    cpu: str
    threads: int
    memory: str
    system: str
    versions: dict[str, str]
    commit: str | None

    @property
    def name(self) -> str:
        return self.gpu or f"CPU ({self.cpu}, {self.threads} thread{'s' * (self.threads > 1)})"


class SplitSummary(Spec):
    parts: tuple[str, ...]
    images: int  # scenes, where they are tiled
    empty_images: int
    objects: int
    difficult: int
    crowd: int
    dropped_as_shared: int = 0  # training images that the scored split has too
    tiling: dict[str, int] | None = None
    digest: str  # of the images and labels, as a run meets them
    labels: Labels | None = None  # before any twin was left out; format 1 has none

    @property
    def inputs(self) -> int:
        """How many images the network is given."""
        return self.tiling["tiles_kept"] if self.tiling else self.images


class DataSummary(Record):
    settings: DatasetSpec
    classes: tuple[str, ...]
    categories: tuple[str, ...] = ()  # COCO's id for each class
    train: SplitSummary
    val: SplitSummary
    source_digest: str  # of the files and the code that it was prepared from
    downloaded: bool = False  # whether those are the pinned archives

    @property
    def contents(self) -> tuple[str, str]:
        return self.train.digest, self.val.digest

    @property
    def is_whole(self) -> bool:
        """Whether both splits have the official number of images."""
        stated = self.settings.train.official_images, self.settings.val.official_images
        return (self.train.images + self.train.dropped_as_shared, self.val.images) == stated


class Ids(Record):
    train: list[str]
    val: list[str]
    passed_over: list[str]  # scored by the benchmark, but not in this scale's subset


class Sitting(Spec):
    """One stretch of training, from a start or a checkpoint."""

    first_step: int
    machine: Machine
    processes: int
    micro_batch: int  # BatchNorm's statistics are taken over so many images
    precision: str
    compiled: bool


class Training(OfSettings):
    """Inside a checkpoint it describes a run so far, and in training.json a finished one."""

    settings: TrainingSettings
    seed: int
    data_digest: str
    code_digest: str
    code_files: dict[str, str] = Field(default_factory=dict)  # only to say which has changed
    backbone_digest: str | None  # of the ImageNet weights that it started from
    steps: int
    total_steps: int
    seconds: float
    sittings: list[Sitting]
    loss_curve: dict[int, float]  # by step, the mean since the step before
    ap50_curve: dict[int, float]  # by step, on some of the scored images
    weights_digest: str | None = None

    @classmethod
    def from_stored(cls, record: Settings, version: int, path: Path) -> Self:
        current = training_from_format_1(record) if version == 1 else record
        return super().from_stored(current, version, path)


class Status(Record):
    """Where a run stood a moment ago."""

    step: int
    total_steps: int
    loss: float  # the mean over the latest steps
    seconds_left: float
    concern: str = ""  # what looks wrong, short of stopping the run


class Kept(Record):
    code_digest: str  # the code that the user chose not to retrain with


class Detecting(Record):
    source_digest: str  # of the weights, or of another toolkit's files
    inference: Inference | None  # None if imported
    data_digest: str
    code_digest: str
    detections: int
    images_at_cap: int = 0
    on_scenes: bool = False  # whether tiles were merged before the detections reached us
    machine: Machine | None = None


class Accuracy(Spec):
    """A run's figures under one protocol."""

    figures: dict[str, float | None]  # map and ap50; for COCO, all twelve
    per_class: dict[str, float | None]  # None for a class with nothing to find
    replicates: list[float]  # the mAP under each resampling of the images
    resamples_digest: str  # runs that agree in this can be compared replicate by replicate
    images_by_class: list[int] | None = None  # of those with something to find; not in format 1

    def value(self, metric: str) -> float | None:
        if metric.startswith("ap:"):
            return self.per_class.get(metric.removeprefix("ap:"))
        return self.figures.get(metric)

    def repeats(self, other: "Accuracy") -> bool:
        """Whether the same detections made both, even if they were reordered or nudged."""
        if not self.replicates or self.resamples_digest != other.resamples_digest:
            return self.per_class == other.per_class
        spread = math.dist(self.replicates, [fmean(self.replicates)] * len(self.replicates))
        return math.dist(self.replicates, other.replicates) <= _COPY_DISTANCE * spread


class Omissions(Spec):
    """The images and classes that have objects to find, and not one detection."""

    images: int
    classes: list[str]
    points: float  # of mAP that their objects stand for


class Witness(Spec):
    """Another program that scored the same detections, and agreed."""

    program: str  # with its version
    figures: dict[str, float | None]


class Scores(Record):
    data: DataSummary  # so that a run can be reported without its data
    detecting_digest: str
    code_digest: str
    boxes: Literal["upright", "oriented"]  # the first is runs.csv's word for horizontal
    protocols: dict[str, Accuracy]  # in the order of the data set's
    precision: dict[str, list[float]]  # by class, at evenly spaced recalls and an IoU of 0.5
    # Format 1 has none of these.
    errors: dict[str, float] | None = None  # the points of AP50 that each kind costs
    omissions: Omissions | None = None
    witness: Witness | None = None
    sketch: list[int] = Field(default_factory=list)  # of bench.scoring.sketch

    @property
    def official(self) -> Accuracy:
        return self.protocols[self.data.settings.benchmark.official]

    def repeats(self, other: "Scores") -> bool:
        """Another seed neither makes the same errors nor draws the same boxes."""
        shared = len(set(self.sketch) & set(other.sketch))
        shares_boxes = shared > min(len(self.sketch), len(other.sketch)) / 2
        return shares_boxes or self.official.repeats(other.official)


class Cost(Spec):
    params: int
    macs: int


class Counts(OfSettings):
    params: int
    macs: int
    input: tuple[int, int]  # height, width
    classes: int
    uncounted: list[str]
    parts: dict[str, Cost]  # backbone, neck and head
    macs_at: dict[str, int]  # at the other sizes that papers count at, such as "640x640"
    settings_digest: str
    code_digest: str

    def macs_for(self, size: tuple[int, int] | None) -> int | None:
        return self.macs_at.get(size_key(size), self.macs if size in (None, self.input) else None)


class AlternativeCounts(Record):
    """A model's counts under every combination of one paper's readings, ours first."""

    params: list[int]
    macs: dict[str, list[int]]  # by the size_key of the input
    settings_digest: str
    code_digest: str


class Quartiles(Spec):
    q1_ms: float
    median_ms: float
    q3_ms: float

    @property
    def fps(self) -> float:
        return 1000 / self.median_ms


class Latency(OfSettings):
    input: tuple[int, int]
    params: int
    precision: str
    warmup: int
    passes: int
    load: dict[str, int]  # the objects and candidates that NMS was given, and what it left
    network: Quartiles
    with_nms: Quartiles
    machine: Machine
    settings_digest: str
    code_digest: str
    # Format 1 has none of these.
    graph: Quartiles | None = None  # the network as a CUDA graph, which the host cannot slow
    disturbance: str = ""  # the sign of other work on the machine, if repeating did not end it
    sitting: str | None = None  # shared by the models that one process timed in turn

    @property
    def caveats(self) -> list[str]:
        said = {
            "eager only": bool(self.machine.gpu) and not self.graph,
            "of an earlier release's model": self.of_earlier_release,
            "disturbed by other work": bool(self.disturbance),
        }
        return [text for text, holds in said.items() if holds]


class Probe(OfSettings):
    """A model's losses and boxes, from seeded weights on a fixed batch."""

    figures: dict[str, list[float]]
    settings_digest: str
    code_digest: str


class Drawn(Spec):
    outcome: Outcome
    name: str
    outline: list[float]  # in the image's pixels


class Example(Spec):
    reason: str  # why this image was chosen
    image: str
    size: tuple[int, int]
    jpeg: str  # in base 64
    boxes: dict[str, list[Drawn]]  # by experiment


class Examples(Record):
    source_digest: str
    thresholds: dict[str, float]  # by experiment, the lowest score that is drawn
    examples: list[Example]


def size_key(size: Any) -> str:
    """None stands for a model's own input."""
    return "x".join(map(str, size)) if size else "own"


def joint_digest(*records: Spec) -> str:
    return value_digest([record.fingerprint() for record in records])
