"""python -m benchmarks [NAMES] --data DIR --study DIR"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from bench.spec.base import unknown
from benchmarks import learning, scoring, tiling, training, waiting
from benchmarks.measure import HEADING, Setting

BENCHMARKS = {
    "learning": learning.learning,
    "fcos": training.fcos,
    "yolo": training.yolo,
    "tiling": tiling.tiling,
    "dota": scoring.dota,
    "merge": scoring.merge,
    "coco": scoring.coco,
    "bootstrap": scoring.bootstrap,
    "growth": scoring.growth,
    "demo": waiting.demo,
    "ci": waiting.ci,
}


def main(
    names: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(BENCHMARKS)}.")] = None,
    data: Annotated[Path | None, typer.Option(help="Holds sample/ and scoring/.")] = None,
    study: Annotated[Path | None, typer.Option(help="Holds voc/ and dota/.")] = None,
    turns: Annotated[int, typer.Option(min=1)] = 3,
) -> None:
    """Print a Markdown table. Run nothing else meanwhile."""
    for name in names or []:
        if name not in BENCHMARKS:
            raise typer.BadParameter(str(unknown("benchmark", name, BENCHMARKS)))
    print(HEADING)
    for name in names or BENCHMARKS:
        with TemporaryDirectory() as scratch:
            setting = Setting(
                data and data.resolve(), Path(scratch), turns, os.cpu_count() or 1, study
            )
            for line in BENCHMARKS[name](setting):
                print(line, flush=True)


typer.run(main)
