"""Ultralytics' YOLO11s-OBB, its oriented model nearest to our yolov5s in operations."""

import os
from collections.abc import Iterator
from pathlib import Path

import torch
from torch.utils.data import DataLoader

from bench.data.images import decode, save_lossless
from benchmarks.trainers.task import Task, Trainer, gmac_of

_FLIPS_ONLY = dict.fromkeys(("mosaic", "hsv_h", "hsv_s", "hsv_v", "translate", "scale"), 0)


def trainer(task: Task) -> Trainer:
    os.environ |= {"YOLO_OFFLINE": "1", "YOLO_CONFIG_DIR": str(task.scratch)}
    threads = torch.get_num_threads()
    from ultralytics.cfg import get_cfg
    from ultralytics.data import build_yolo_dataset
    from ultralytics.nn.tasks import OBBModel

    torch.set_num_threads(threads)  # which importing it may have changed
    split, recipe, side = task.split, task.settings.recipe, task.settings.input.size[0]
    for folder in ("images", "labels"):
        (task.scratch / folder).mkdir()
    for path in map(Path, set(split.images.path)):  # its OpenCV cannot read our TIFFs
        save_lossless(decode(path), path.with_suffix(".png"))
    for number, path in enumerate(map(Path, split.images.path)):
        (task.scratch / f"images/{number}.png").symlink_to(path.with_suffix(".png"))
        objects = split.objects_in(number)
        rows = zip(objects.label, (objects.corners / side).reshape(-1, 8), strict=True)
        text = "".join(f"{label} {' '.join(map(str, outline))}\n" for label, outline in rows)
        (task.scratch / f"labels/{number}.txt").write_text(text)

    options = get_cfg(overrides={"task": "obb", "imgsz": side, "flipud": 0.5, **_FLIPS_ONLY})
    data = {"names": dict(enumerate(split.classes)), "nc": len(split.classes), "channels": 3}
    images = build_yolo_dataset(options, str(task.scratch / "images"), recipe.batch, data)
    model = OBBModel("yolo11s-obb.yaml", nc=len(split.classes), verbose=False).train()
    model.args, gmac = options, gmac_of(model, task)
    if task.channels_last:
        model.to(memory_format=torch.channels_last)
    optimiser = torch.optim.Adam(model.parameters(), recipe.learning_rate)

    def steps() -> Iterator[int]:
        for batch in task.watching(DataLoader(images, recipe.batch, collate_fn=images.collate_fn)):
            loss, _ = model({**batch, "img": batch["img"].float() / 255})
            assert loss.isfinite().all()
            optimiser.zero_grad()
            loss.sum().backward()
            optimiser.step()
            yield 1

    return Trainer(gmac, steps())
