"""Training speed, loader included, on stand-in images of each data set's size and encoding."""

import json
import math
import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.measure import Setting, Taken, in_turns, line, require, run


def train(trainer: str, experiment: str, scale: str, device: str, *options: str) -> Taken:
    """Its seconds are those of one image."""
    command = sys.executable, "-m", "benchmarks.trainers", trainer, experiment, scale, device
    taken = run(*command, *options, keep_memory=True)
    result = taken.output.splitlines()[-1]
    return Taken(1 / json.loads(result)["images_a_second"], taken.gigabytes, result)


def fcos(setting: Setting) -> Iterator[str]:
    for scale in ("sample", "paper"):
        ours, theirs = (
            partial(train, who, "fcos", scale, "cpu") for who in ("ours", "torchvision")
        )
        contenders = {
            "defaults": ours,
            "theirs": theirs,
            "theirs alike": partial(theirs, "--channels-last"),
        }
        taken = in_turns({**contenders, "plain": partial(ours, "--plain")}, setting.turns)
        counts = [json.loads(each[0].output) for each in taken.values()]
        require(
            all(math.isclose(each["gmac"], counts[0]["gmac"]) for each in counts), "their layers"
        )
        rates = partial(line, unit="images/s")
        yield rates(
            f"`fcos` at {scale} size, our defaults",
            "torchvision",
            taken["defaults"],
            taken["theirs"],
        )
        yield rates(
            f"`fcos` at {scale} size, both plain",
            "torchvision",
            taken["plain"],
            taken["theirs alike"],
            target=1.5,
        )


def yolo(setting: Setting) -> Iterator[str]:
    taken = in_turns(
        {who: partial(train, who, "yolov5s", "paper", "cpu") for who in ("ours", "ultralytics")},
        setting.turns,
    )
    gmac = {who: json.loads(turns[0].output)["gmac"] for who, turns in taken.items()}
    ours, theirs = (
        [t._replace(seconds=t.seconds / gmac[who]) for t in turns] for who, turns in taken.items()
    )
    peer = f"Ultralytics YOLO11s-OBB ({gmac['ultralytics']:.1f})"
    yield line(
        f"`yolov5s` ({gmac['ours']:.1f} GMAC), per operation",
        peer,
        ours,
        theirs,
        unit="GMAC/s",
        target=1.5,
    )
