"""The CPU time to reach each peer's accuracy in the calibration, and then to detect and score."""

import json
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bench.search.trials import Trials
from benchmarks.measure import Setting, Taken, line, run
lazy from benchmarks.calibration.contests import CONTENDERS
lazy from benchmarks.calibration.data import prepare
lazy from benchmarks.calibration.search import search, shortest
lazy from benchmarks.calibration.trial import COMMITTED, Outcome, Trial

_CONTESTS = {"fcos": "torchvision", "yolov5s-rotation-aware": "ultralytics"}


def learning(setting: Setting) -> Iterator[str]:
    """Each side has one core, and both run at once. It takes one turn, of seed 0."""
    if setting.study is None:
        sys.exit("this benchmark reads whole VOC2007 and DOTA's scenes; name them with --study")
    known = Trials(COMMITTED, Trial, Outcome).recorded()
    for name, peer in _CONTESTS.items():
        data = prepare(CONTENDERS[name].settings(1).data, setting.study, setting.cores)
        trials = shortest(name, peer, data, known).final, search(peer, data, known).final
        if not all(trials):
            sys.exit(f"{COMMITTED} lacks trials of {name} on this data; run benchmarks.calibration")
        ours, theirs = (partial(_timed, json.dumps(each[0]), setting.scratch) for each in trials)
        cache = f"--features={setting.scratch / 'features'}"  # empty at first, and ours alone
        with ThreadPoolExecutor(2) as pool:
            sides = pool.submit(_both, ours, cache), pool.submit(_both, theirs)
        (learnt, cold), (their_learnt, their_detected) = (each.result() for each in sides)
        scores = [json.loads(each.output)["ap50"] for each in (cold, their_detected)]
        work = f"`{name}` to {scores[0]:.1f} AP50, in {trials[0][0].length:.0%} of the steps"
        yield line(work, f"{peer}, to {scores[1]:.1f}", [learnt], [their_learnt], target=2)
        if name == "fcos":
            work, loop = "Detecting and scoring VOC2007 test", "torchvision with pycocotools"
            yield line(f"{work}, a first run", loop, [cold], [their_detected], target=2)
            warm = ours("detect", cache)
            yield line(f"{work}, any later run", loop, [warm], [their_detected], target=2)


def _both(timed: partial[Taken], *options: str) -> tuple[Taken, Taken]:
    return timed("train", *options), timed("detect", *options)


def _timed(trial: str, scratch: Path, step: str, *options: str) -> Taken:
    weights = scratch / f"{json.loads(trial)[0]}.safetensors"
    command = sys.executable, "-m", "benchmarks.calibration.timed", step, trial, weights, *options
    taken = run(*command, keep_memory=True)
    result = taken.output.splitlines()[-1]
    return Taken(json.loads(result)["seconds"], taken.gigabytes, result)
