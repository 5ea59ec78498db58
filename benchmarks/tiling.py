"""Cutting the sample's 58 DOTA scenes into tiles, and reading those back."""

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.data.images import as_rgb, decode, save_lossless
from benchmarks.measure import DETREPRO, Setting, Taken, in_turns, line, require, run

_READ = """
import pathlib, sys, time
{}
paths, began = sorted(pathlib.Path(sys.argv[1]).iterdir()), time.perf_counter()
for path in paths:
    {}
print(time.perf_counter() - began)
"""
_READ_OURS = _READ.format("from bench.data.images import decode", "decode(path)")
_READ_THEIRS = _READ.format("import cv2", "cv2.imread(str(path))")


def tiling(setting: Setting) -> Iterator[str]:
    scenes = _scenes_as_png(setting)

    def tile(name: str) -> Taken:
        shutil.rmtree(out := setting.scratch / name, ignore_errors=True)
        out.mkdir()
        if name != "theirs":
            return run(
                *DETREPRO, "tile", scenes, out, f"--format={name}", f"--workers={setting.cores}"
            )
        split = Path(sys.executable).with_name("dotadevkit"), "split", "--padding=False"
        return run(*split, scenes, out, setting.cores, 1024, 200)

    def read(program: str, name: str) -> Taken:
        taken = run(sys.executable, "-c", program, setting.scratch / name / "images")
        return taken._replace(seconds=float(taken.output))

    taken = in_turns(
        {name: partial(tile, name) for name in ("tif", "png", "theirs")}, setting.turns
    )
    theirs = sorted((setting.scratch / "theirs/images").iterdir())
    for encoding, work in (("tif", "as the workflow does (TIFF)"), ("png", "as PNG")):
        ours = setting.scratch / encoding / "images"
        require(len(list(ours.iterdir())) == len(theirs), "the number of tiles")
        for path in theirs:
            twin = ours / f"{path.stem.replace('__1.0__', '__1__')}.{encoding}"
            require(decode(twin).tobytes() == decode(path).tobytes(), f"the pixels of {path.name}")
        yield line(
            f"Tiling into {len(theirs)} tiles, {work}",
            "dotadevkit",
            taken[encoding],
            taken["theirs"],
            target=2,
        )
    readers = {
        "ours": partial(read, _READ_OURS, "tif"),
        "theirs": partial(read, _READ_THEIRS, "theirs"),
    }
    yield line(
        "Reading those tiles back",
        "its PNGs, by OpenCV",
        *in_turns(readers, setting.turns).values(),
    )


def _scenes_as_png(setting: Setting) -> Path:
    """The devkit reads nothing else."""
    scenes, unpacked = setting.scratch / "scenes", setting.scratch / "unpacked"
    (scenes / "images").mkdir(parents=True)
    for split in ("train", "val"):
        shutil.unpack_archive(setting.real(f"sample/dota/{split}.zip"), unpacked)
        shutil.copytree(unpacked / split / "labelTxt", scenes / "labelTxt", dirs_exist_ok=True)
        for path in (unpacked / split / "images").iterdir():
            save_lossless(as_rgb(decode(path)), scenes / "images" / f"{path.stem}.png")
    return scenes
