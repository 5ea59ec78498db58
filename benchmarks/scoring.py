"""Scoring, merging and the bootstrap. Times are of whole processes, but for the bootstrap's."""

import json
import math
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.generated import write_coco_files
from benchmarks.measure import DETREPRO, Setting, Taken, in_turns, line, require, run

_DEVKIT = Path(sys.executable).with_name("dotadevkit")
_DOTA_COPIES = 9  # of the 58 scenes: about the size of DOTA's val split
_COCO_PEERS = {
    "pycocotools": "from pycocotools.coco import COCO; from pycocotools.cocoeval import COCOeval",
    "faster-coco-eval": "from faster_coco_eval import COCO, COCOeval_faster as COCOeval",
    "hotcoco": "from hotcoco import COCO, COCOeval",
}
_COCO_TARGETS = {"hotcoco": 1 / 1.5}
_COCO_EVALUATION = """
import json, sys
truth = COCO(sys.argv[1])
evaluation = COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
print(json.dumps([float(value) for value in evaluation.stats[:12]]))
"""
_BOOTSTRAP = """
import sys, time
import numpy as np
from bench.scoring.bootstrap import draw_resamples, resampled_map
from bench.scoring.matches import ELEVEN_POINTS
from bench.scoring.pascal import match_pascal, score_pascal
from benchmarks.generated import scored_set

size = int(sys.argv[1])
truth, found = scored_set(4952 * size, 15_000 * size, 100_000 * size, classes=20)
plain = score_pascal(truth, found)["map"]
even = draw_resamples(truth.images.id, 1)
even.weights[:] = 1
assert abs(resampled_map(match_pascal(truth, found), even, ELEVEN_POINTS)[0] - plain) < 1e-9
began = time.perf_counter()
if sys.argv[2] == "resampling":
    matching, resamples = match_pascal(truth, found), draw_resamples(truth.images.id)
    for levels in (ELEVEN_POINTS, None):
        resampled_map(matching, resamples, levels)
    print(time.perf_counter() - began)
else:
    for _ in range(50):
        score_pascal(truth, found)
    print(20 * (time.perf_counter() - began))
"""


def dota(setting: Setting) -> Iterator[str]:
    folder = _dota_files(setting, _DOTA_COPIES)
    patterns = folder / "detections/Task1_{:s}.txt", folder / "labelTxt/{:s}.txt"
    contenders: dict[str, Callable[[], Taken]] = {
        "ours": partial(_score_dota, folder),
        "theirs": lambda: run(_DEVKIT, "evaluate", *patterns, folder / "images.txt", "1.0"),
    }
    contenders["ours"]()  # compiles the kernels, as the first call after an install does
    ours, theirs = in_turns(contenders, setting.turns).values()
    (printed,) = re.findall(r"^map: (.*)", theirs[0].output, re.M)
    require(
        math.isclose(json.loads(ours[0].output)["map"], 100 * float(printed), abs_tol=1e-9), "mAP"
    )
    yield line("DOTA scoring: 25,920 objects, 86,060 detections", "dotadevkit", ours, theirs)


def merge(setting: Setting) -> Iterator[str]:
    for copies in (1, _DOTA_COPIES):
        yield _merge_line(setting, copies)


def _merge_line(setting: Setting, copies: int) -> str:
    tiles = _repeated(setting, "merge", "tiles", copies)
    ours, theirs = tiles.with_name("ours"), tiles.with_name("theirs")
    theirs.mkdir()
    contenders: dict[str, Callable[[], Taken]] = {
        "ours": partial(_merge, tiles, ours),
        "theirs": lambda: run(_DEVKIT, "merge", tiles, theirs, setting.cores, 0.3),
    }
    contenders["ours"]()
    taken = in_turns(contenders, setting.turns)

    def boxes(path: Path) -> list[tuple[object, ...]]:
        rows = map(str.split, path.read_text().splitlines())
        return sorted((scene, *map(float, numbers)) for scene, *numbers in rows)

    for path in theirs.iterdir():
        require(boxes(path) == boxes(ours / path.name), f"the boxes in {path.name}")
    work = f"Merging {96_286 * copies:,} detections"
    return line(work, "dotadevkit", taken["ours"], taken["theirs"], target=3)


def coco(setting: Setting) -> Iterator[str]:
    files = _coco_files(setting, 1)
    ours = partial(run, *DETREPRO, "score", "coco", *files, "--json")
    peers = {
        name: partial(run, sys.executable, "-c", imports + _COCO_EVALUATION, *files)
        for name, imports in _COCO_PEERS.items()
    }
    ours()
    taken = in_turns({"ours": ours, **peers}, setting.turns)
    figures = list(json.loads(taken["ours"][0].output).values())[:12]
    for name in peers:
        theirs = json.loads(taken[name][0].output.splitlines()[-1])
        require(all(abs(a - 100 * b) <= 1e-9 for a, b in zip(figures, theirs, strict=True)), name)
        work, target = "COCO scoring: 5,000 images, 500,000 detections", _COCO_TARGETS.get(name)
        yield line(work, name, taken["ours"], taken[name], target=target)


def bootstrap(setting: Setting) -> Iterator[str]:
    taken = in_turns(
        {how: partial(_bootstrap, 1, how) for how in ("resampling", "rescoring")}, setting.turns
    )
    peer = "our scorer 1,000 times (50 timed)"
    yield line(
        "1,000 bootstrap samples of 4,952 images", peer, taken["resampling"], taken["rescoring"]
    )


def growth(setting: Setting) -> Iterator[str]:
    """Linear growth shows as a ratio of 10, or less where starting up counts."""
    sizes = (1, 10)
    out = setting.scratch / "merged"
    for work, contenders in {
        "DOTA scoring": [
            partial(_score_dota, _dota_files(setting, n * _DOTA_COPIES)) for n in sizes
        ],
        "Merging": [partial(_merge, _repeated(setting, "merge", "tiles", n), out) for n in sizes],
        "COCO scoring": [
            partial(run, *DETREPRO, "score", "coco", *_coco_files(setting, n)) for n in sizes
        ],
        "The bootstrap": [partial(_bootstrap, n, "resampling") for n in sizes],
    }.items():
        small, large = ([contend()] for contend in contenders)
        yield line(work, "itself on ten times the input", small, large)


def _score_dota(folder: Path) -> Taken:
    return run(*DETREPRO, "score", "dota", folder / "labelTxt", folder / "detections", "--json")


def _merge(tiles: Path, out: Path) -> Taken:
    shutil.rmtree(out, ignore_errors=True)
    return run(*DETREPRO, "merge", tiles, out, "--iou=0.3")


def _bootstrap(size: int, how: str) -> Taken:
    taken = run(sys.executable, "-c", _BOOTSTRAP, size, how)
    return taken._replace(seconds=float(taken.output))


def _coco_files(setting: Setting, size: int) -> tuple[Path, Path]:
    (folder := setting.scratch / f"coco-{size}").mkdir()
    write_coco_files(folder, 5000 * size, 36_000 * size, 500_000 * size)
    return folder / "truth.json", folder / "results.json"


def _repeated(setting: Setting, archive: str, part: str, copies: int) -> Path:
    """Its Task1 files with every scene so many times over, and no score twice."""
    source, folder = setting.scratch / archive, setting.scratch / f"{archive}-{copies}" / part
    shutil.unpack_archive(setting.real(f"scoring/dota/{archive}.zip"), source)
    folder.mkdir(parents=True)
    for path in (source / part).iterdir():
        rows = [row.split(maxsplit=2) for row in path.read_text().splitlines()]
        with (folder / path.name).open("w") as file:
            for copy in range(copies):
                file.writelines(
                    f"C{copy}{name} {float(s) + copy * 1e-10!r} {box}\n" for name, s, box in rows
                )
    return folder


def _dota_files(setting: Setting, copies: int) -> Path:
    folder = _repeated(setting, "perturbed", "detections", copies).parent
    (folder / "labelTxt").mkdir()
    for path in (setting.scratch / "perturbed/labelTxt").iterdir():
        for copy in range(copies):
            shutil.copy(path, folder / "labelTxt" / f"C{copy}{path.name}")
    (folder / "images.txt").write_text(
        "".join(f"{p.stem}\n" for p in (folder / "labelTxt").iterdir())
    )
    return folder
