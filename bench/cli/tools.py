"""Commands that are useful on their own, on anyone's files."""

import json
import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

AsJson = Annotated[bool, Option("--json", help="Print JSON, unrounded.")]
Destination = Annotated[Path, Argument(metavar="DST", help="A new or empty folder.")]
Workers = Annotated[int, Option(min=1, help="Images handled at once, each whole in memory.")]
DEFAULT_WORKERS = min(os.cpu_count() or 1, 4)


class Benchmark(StrEnum):
    VOC = "voc"
    COCO = "coco"
    DOTA = "dota"


class DotaVersion(StrEnum):
    V1_0 = "1.0"
    V1_5 = "1.5"
    V2_0 = "2.0"


def score(
    benchmark: Benchmark,
    truth: Annotated[
        Path, Argument(help="A VOC year folder, a COCO JSON file or a DOTA labelTxt folder.")
    ],
    detections: Annotated[Path, Argument(help="In the benchmark's submission format.")],
    as_json: AsJson = False,
    image_set: Annotated[str, Option(help="VOC: the list under ImageSets/Main.")] = "test",
    dota_version: Annotated[
        DotaVersion, Option(help="DOTA: 1.5 counts difficult objects; the others ignore them.")
    ] = DotaVersion.V1_0,
) -> None:
    """Score detections against ground truth, in percent."""
    from bench.scoring import standalone
    from bench.spec.dataset import counts_difficult
    from bench.spec.study import load_study

    datasets = load_study("paper").datasets
    match benchmark:
        case Benchmark.VOC:
            classes = datasets["voc"].class_names
            scores = standalone.score_voc_files(truth, image_set, detections, classes)
        case Benchmark.COCO:
            scores = standalone.score_coco_files(truth, detections)
        case Benchmark.DOTA:
            classes = datasets["dota" if dota_version == "1.0" else "dota2"].class_names
            scores = standalone.score_dota_files(
                truth, detections, classes, counts_difficult=counts_difficult(dota_version)
            )
    print(json.dumps(scores, indent=1) if as_json else _score_lines(scores))


def tile(
    source: Annotated[Path, Argument(metavar="SRC", help="Holds images/ and labelTxt/.")],
    destination: Destination,
    size: Annotated[int, Option(help="The side of a tile, in pixels.")] = 1024,
    gap: Annotated[int, Option(help="The overlap of neighbouring tiles.")] = 200,
    workers: Workers = DEFAULT_WORKERS,
) -> None:
    """Cut DOTA scenes and their labels into lossless tiles."""
    from bench.data.dota import read_dota_folder
    from bench.data.tiling import tile_scenes
    from bench.files import filling
    from bench.spec.base import parse
    from bench.spec.dataset import Tiling

    tiling = parse(Tiling, {"size": size, "gap": gap}, "--size and --gap")
    scenes = read_dota_folder(source)
    with filling(destination) as folder:
        _, counts = tile_scenes(scenes, folder, tiling, workers=workers)
    for name, count in {"scenes": len(scenes), **counts}.items():
        print(f"{count:>9,}  {name.replace('_', ' ')}")


def merge(
    source: Annotated[Path, Argument(metavar="SRC", help="Holds Task1_<class>.txt for tiles.")],
    destination: Destination,
    iou: Annotated[float, Option(min=0, max=1, help="A box falls above this overlap.")] = 0.1,
) -> None:
    """Merge detections on tiles into detections on whole scenes."""
    from bench.scoring.standalone import merge_files

    read, kept = merge_files(source, destination, iou)
    print(f"kept {kept:,} of {read:,} detections")


def cost(experiment: str, as_json: AsJson = False) -> None:
    """Count the parameters and multiply-accumulates of an experiment's paper-size model."""
    from bench.spec.study import load_study

    study = load_study("paper")
    study.experiment(experiment)  # refuse a wrong name before the slow import
    from bench.cost.counts import count_experiment

    counts = count_experiment(study, experiment)
    if as_json:
        print(json.dumps(counts, indent=1))
        return
    height, width = counts["input"]
    print(f"{counts['params']:,} parameters with {counts['classes']} classes")
    print(f"{counts['macs'] / 1e9:.2f} G multiply-accumulates at {height} x {width}")
    print(f"not counted: {', '.join(counts['uncounted'])}")


def _score_lines(scores: dict[str, Any]) -> str:
    summary = {name: value for name, value in scores.items() if not isinstance(value, dict)}
    per_class = {name: value for name, value in scores["per_class"].items() if value is not None}
    width = max(map(len, [*per_class, *summary]))
    return "\n\n".join(
        "\n".join(
            f"{name:<{width}}  {'no objects' if value is None else f'{value:6.2f}'}"
            for name, value in block.items()
        )
        for block in (per_class, summary)
    )


COMMANDS = (score, tile, merge, cost)
