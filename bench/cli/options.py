"""Options that several commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from bench.spec.request import Request
    from bench.spec.study import Study

AsJson = Annotated[bool, Option("--json", help="Print JSON, unrounded.")]
Data = Annotated[Path | None, Option(help="Holds dota/, dota2/, voc/ or coco/.")]
Destination = Annotated[Path, Argument(metavar="DST", help="A new or empty folder.")]
Device = Annotated[str, Option(help="auto, cpu or cuda.")]
Names = Annotated[list[str] | None, Argument(help="Experiments, papers or data sets; or all.")]
Papers = Annotated[str, Option(help="Your own paper files, separated by commas.")]
Scale = Annotated[str, Option(help="demo, sample, paper, or a scale's YAML file.")]
Seed = Annotated[int, Option(min=0)]
Workers = Annotated[int, Option(min=1, help="Images handled at once.")]
DEFAULT_WORKERS = min(os.cpu_count() or 1, 4)


def request_for(**options: object) -> "Request":
    """Commands check their options by the rules of the workflow's --config."""
    from bench.spec.request import read_request

    return read_request({key: value for key, value in options.items() if value is not None})


def study_for(scale: str, papers: str, *names: str) -> "Study":
    """An alternative reading is a row of it only if it is among the `names`, or has been run."""
    return request_for(scale=scale, papers=papers, only=",".join(names)).study
