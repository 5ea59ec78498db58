"""Train for a few steps and print one line of JSON."""

import importlib
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import typer

from bench.data.demo.stand_in import stand_in_split
from bench.engine.devices import make_current
from bench.engine.machine import plan_execution
from bench.spec.loading import load_study
from bench.spec.request import Hardware
from benchmarks.trainers.task import Task

_GPU_IMAGES = 2560  # several times what the loaders hold ready


def main(
    trainer: str,
    experiment: str,
    scale: str,
    device: str,
    plain: bool = False,
    channels_last: bool = False,
    compiled: bool = False,
) -> None:
    study = load_study(scale)
    chosen = make_current(torch.device(device, 0))
    how = plan_execution(study.scale, Hardware(compile=compiled), chosen)
    settings = study.experiment(experiment).training
    batch = settings.recipe.batch
    warm_up, timed = 20, _GPU_IMAGES // batch
    if not how.on_gpu:
        batch, warm_up, timed = (2, 1, 2) if study.scale.needs_gpu else (batch, 8, 12)
    recipe = settings.recipe.model_copy(
        update={"batch": batch, "epochs": None, "steps": warm_up + timed}
    )
    settings = settings.model_copy(update={"recipe": recipe})
    with TemporaryDirectory() as name:
        folder = Path(name)
        split = stand_in_split(
            folder, study.dataset(study.data_of(experiment)), batch * (warm_up + timed)
        )
        task = Task(settings, split, how, folder, plain, channels_last)
        gmac, steps = importlib.import_module(f"benchmarks.trainers.{trainer}_loop").trainer(task)
        taken = 0
        while taken < warm_up:
            taken += next(steps)
        began, task.waited = time.perf_counter(), 0
        taken = sum(steps)
        seconds = time.perf_counter() - began
    rate = taken * batch / seconds
    print(json.dumps({"images_a_second": rate, "waiting": task.waited / seconds, "gmac": gmac}))


typer.run(main)
