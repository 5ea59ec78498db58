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
        for how, target, ours, theirs in _contests("fcos", scale, "torchvision", setting.turns):
            require(math.isclose(_gmac(ours), _gmac(theirs)), "their layers")
            work = f"`fcos` at {scale} size, {how}"
            yield line(work, "torchvision", ours, theirs, unit="images/s", target=target)


def yolo(setting: Setting) -> Iterator[str]:
    for how, target, ours, theirs in _contests("yolov5s", "paper", "ultralytics", setting.turns):
        work = f"`yolov5s` ({_gmac(ours):.1f} GMAC) per operation, {how}"
        peer = f"Ultralytics YOLO11s-OBB ({_gmac(theirs):.1f})"
        ours, theirs = (
            [each._replace(seconds=each.seconds / _gmac(side)) for each in side]
            for side in (ours, theirs)
        )
        yield line(work, peer, ours, theirs, unit="GMAC/s", target=target)


def _contests(
    experiment: str, scale: str, peer: str, turns: int
) -> Iterator[tuple[str, float | None, list[Taken], list[Taken]]]:
    """Each side as it comes, and then both in float32 with channels last."""
    ours, theirs = (partial(train, who, experiment, scale, "cpu") for who in ("ours", peer))
    contenders = {
        "ours": ours,
        "theirs": theirs,
        "ours plain": partial(ours, "--plain"),
        "theirs plain": partial(theirs, "--channels-last"),
    }
    taken = in_turns(contenders, turns)
    yield "our defaults", None, taken["ours"], taken["theirs"]
    yield "both plain", 1.5, taken["ours plain"], taken["theirs plain"]


def _gmac(turns: list[Taken]) -> float:
    return json.loads(turns[0].output)["gmac"]
