"""The table of data formats: how each is read, and as which benchmark it is scored.

Code is named as "module:name", so that loading a study imports none of it. Reading and scoring
are named apart, so that preparing a data set never depends on how it is scored.
"""

from collections.abc import Mapping
from typing import NamedTuple

COMMON = "common-"  # before a protocol's name, where only a data set's common classes are scored


class Benchmark(NamedTuple):
    name: str  # of its data set, whose changes at a scale serve any other that is scored like it
    scorer: str  # a bench.scoring.scorer.Scorer
    protocols: Mapping[str, str]  # with their titles; the official one first
    smoothest: str  # the gate's protocol: all-point if there is one, as 11-point AP moves in steps
    image_size: tuple[int, int]  # the commonest
    objects: int  # about what an image or tile holds
    oriented: bool = False
    tiled: bool = False
    crowds: bool = False  # whether it ignores crowds, where others ignore difficult objects

    @property
    def official(self) -> str:
        return next(iter(self.protocols))


class Format(NamedTuple):
    reader: str  # a bench.data.listing.Reader
    scored_like: Benchmark
    writer: str = ""  # a bench.data.listing.Writer; without one, the demo uses the benchmark's
    label_reader: str = ""  # a Reader of labels alone, to check them before images are downloaded
    names_classes: bool = False  # whether its files do
    is_yolo: bool = False  # whether its classes' ids are the numbers that YOLO is trained on
    part_pattern: str = ".*"
    part_hint: str = ""  # for a part that does not match


VOC = Benchmark(
    "voc",
    "bench.scoring.benchmarks.voc:SCORER",
    {
        "11-point": "11-point AP at IoU 0.5",
        "all-point": "all-point AP at IoU 0.5",
        "difficult-deleted": "all-point AP with difficult objects deleted",
    },
    smoothest="all-point",
    image_size=(500, 375),
    objects=3,
)
COCO = Benchmark(
    "coco",
    "bench.scoring.benchmarks.coco:SCORER",
    {"coco": "COCO AP, IoU 0.5 to 0.95"},
    smoothest="coco",
    image_size=(640, 480),
    objects=7,
    crowds=True,
)
DOTA = Benchmark(
    "dota",
    "bench.scoring.benchmarks.dota:SCORER",
    {
        "scenes-11-point": "11-point AP on merged scenes",
        "scenes-all-point": "all-point AP on merged scenes",
        "tiles-11-point": "11-point AP on tiles",
        "tiles-all-point": "all-point AP on tiles",
    },
    smoothest="scenes-all-point",
    image_size=(1024, 1024),
    objects=20,
    oriented=True,
    tiled=True,
)

FORMATS = {
    "voc": Format(
        "bench.data.voc:find_voc",
        VOC,
        "bench.data.voc:voc_files",
        part_pattern="[^/]*/[^/]*",
        part_hint="a VOC part is <folder>/<image set>, such as VOC2007/test",
    ),
    "coco": Format(
        "bench.data.coco:find_coco", COCO, "bench.data.coco:coco_files", names_classes=True
    ),
    "dota": Format(
        "bench.data.dota:find_dota",
        DOTA,
        "bench.data.dota:dota_files",
        label_reader="bench.data.dota:find_dota_labels",
    ),
    "yolo": Format("bench.data.yolo:find_yolo", COCO, names_classes=True, is_yolo=True),
    "yolo-obb": Format("bench.data.yolo:find_yolo", DOTA, names_classes=True, is_yolo=True),
}
