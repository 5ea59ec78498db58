"""python -m scripts.full_size: paper scale's sizes, on generated data, in a scratch folder.

It fails if a step needs more than 8 GB, or if a loader's memory grows over an epoch.
"""

import io
import sys
from collections.abc import Callable
from contextlib import chdir
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import psutil
import typer
from PIL import Image

from bench.data.dota import label_text
from bench.data.images import save_lossless
from bench.data.split import Label, Split
from bench.geometry.boxes import box_corners
from bench.scoring.detections import Detections
from bench.spec.loading import load_study
from benchmarks.generated import scored_set, write_coco_files, write_coco_truth
from benchmarks.measure import DETREPRO, require, run
lazy from bench.engine.batches import TrainingBatches

MAX_GIGABYTES = 8
MAX_GROWTH = 0.02  # of what a loader process has resident, from a tenth of the epoch to its end
_SCORE = """
import sys
from pathlib import Path
from bench.scoring.detections import Detections
from bench.scoring.runs import score_protocols
from bench.spec.loading import load_study

study, name = load_study("paper"), sys.argv[1]
found = Detections.load(Path("found.npz"))
protocols, _ = score_protocols(study.dataset(name), study.layout.dataset(name), found)
print("mAP", *(f"{each.value('map'):.1f}" for each in protocols.values()))
"""


def measured(work: str, *command: object) -> None:
    taken = run(*command)
    print(
        f"{work}: {taken.seconds:.0f} s, {taken.gigabytes:.1f} GB. {taken.output.splitlines()[-1]}",
        flush=True,
    )
    require(taken.gigabytes <= MAX_GIGABYTES, f"{work} took over {MAX_GIGABYTES} GB")


def apart(work: Callable[[], None]) -> None:
    """In another process, since a child's peak memory starts from its parent's."""
    (process := get_context("fork").Process(target=work)).start()
    process.join()
    require(process.exitcode == 0, f"{work.__name__} failed")


def write_coco() -> None:
    for part, images, objects in (("train2017", 118_287, 860_000), ("val2017", 5000, 36_000)):
        truth, found = scored_set(images, objects, 500_000, classes=80)
        (folder := Path("data/coco", part)).mkdir(parents=True)
        write_coco_truth(
            labels := folder.with_name(f"instances_{part}.json"), truth, mask_points=28
        )
        Image.new("RGB", (64, 48), (len(part), 0, 0)).save(jpeg := io.BytesIO(), "JPEG")
        for id_ in truth.images.id:
            (folder / f"{labels.stem}-{id_}.jpg").write_bytes(jpeg.getvalue())
    found.save(Path("found.npz"))
    write_coco_files(Path(), 5000, 36_000, 500_000)


def load_an_epoch() -> None:
    study = load_study("paper")
    experiment, split = (
        study.experiment("fcos-coco"),
        Split.load(study.layout.dataset("coco").train),
    )
    small = experiment.input.model_copy(update={"size": (32, 64)})
    recipe = experiment.recipe.model_copy(update={"epochs": 1, "batch": 64})
    batches, sizes = TrainingBatches(split, small, recipe, 0, oriented=False), []
    for step, _ in enumerate(batches.load(workers=2)):
        if step in (len(batches) // 10, len(batches) - 10):
            sizes.append(psutil.Process().children()[0].memory_full_info())
    early, late = sizes
    for kind, name in (("rss", "resident"), ("uss", "private")):
        before, after = getattr(early, kind), getattr(late, kind)
        print(
            f"A loader process over that epoch, {name}: {before / 1e6:.0f} to {after / 1e6:.0f} MB"
        )
        require(after - before <= MAX_GROWTH * early.rss, "a loader's memory grew")


def write_dota() -> None:
    random = np.random.default_rng(0)
    for split, size, objects in (("train", (2000, 2000), 100), ("val", (29_000, 27_000), 10_000)):
        for folder in ("images", "labelTxt"):
            Path("data/dota2", split, folder).mkdir(parents=True)
        boxes = np.column_stack(
            [
                random.uniform(0, size, (objects, 2)),
                random.uniform(10, 60, (objects, 2)),
                random.random(objects),
            ]
        )
        labels = (Label("", "small-vehicle", each.ravel().tolist()) for each in box_corners(boxes))
        Path(f"data/dota2/{split}/labelTxt/{split}.txt").write_text(label_text(labels))
        save_lossless(
            Image.new("RGB", size, "grey"), Path(f"data/dota2/{split}/images/{split}.png")
        )


def detect_on_tiles() -> None:
    objects = Split.load(load_study("paper").layout.dataset("dota2").val).objects
    random = np.random.default_rng(0)
    near = objects[random.integers(len(objects), size=500_000)]
    corners = near.corners + random.normal(0, 4, (len(near), 1, 2))
    Detections(near.image, near.label, random.random(len(near)), corners).save(Path("found.npz"))


def coco() -> None:
    apart(write_coco)
    measured(
        "COCO: 118,287 images, 860,000 boxes",
        *DETREPRO,
        "prepare",
        "coco",
        "--scale=paper",
        "--data=data",
        "--workers=4",
    )
    apart(load_an_epoch)
    measured("Scoring 500,000 detections, with its bootstrap", sys.executable, "-c", _SCORE, "coco")
    measured("Scoring a results file", *DETREPRO, "score", "coco", "truth.json", "results.json")


def dota() -> None:
    apart(write_dota)
    measured(
        "DOTA: 29,000 x 27,000 pixels, 10,000 objects",
        *DETREPRO,
        "prepare",
        "dota2",
        "--scale=paper",
        "--data=data",
        "--workers=4",
    )
    apart(detect_on_tiles)
    measured("Merging and scoring 500,000 detections", sys.executable, "-c", _SCORE, "dota2")


def steps() -> None:
    """`plan` times real steps at the true image size: of the whole batch, where there is a GPU."""
    every = ",".join(load_study("paper").experiments)
    print(
        run(*DETREPRO, "plan", "--config", "scale=paper", f"only={every}", keep_memory=True).output
    )


def main(
    parts: Annotated[list[str] | None, typer.Argument(help="coco, dota or steps.")] = None,
) -> None:
    for part in (coco, dota, steps):
        if not parts or part.__name__ in parts:
            with TemporaryDirectory() as folder, chdir(folder):
                part()


if __name__ == "__main__":
    typer.run(main)
