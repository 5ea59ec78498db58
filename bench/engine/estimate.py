"""How long a training step takes on this device, from a few real ones."""

import math
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.data.demo.stand_in import stand_in_split
from bench.engine.execution import Execution
from bench.engine.loop import train_steps
from bench.engine.start import start
from bench.spec.dataset import DatasetSpec
from bench.spec.experiment import Augmentation, Experiment

_GPU_STEPS, _CPU_STEPS = 40, 4  # the loop's first report only warms up
_CPU_PIXELS = 8 * 224**2  # of a timed batch


def seconds_a_step(experiment: Experiment, dataset: DatasetSpec, how: Execution) -> float:
    """At the true image size. A CPU takes part of the batch, and the time is scaled up."""
    recipe, how = experiment.recipe, how.suited_to(experiment.model)
    affordable = max(_CPU_PIXELS // math.prod(experiment.input.canvas), 1)
    batch = recipe.batch if how.on_gpu else min(recipe.batch, affordable)
    steps = _GPU_STEPS if how.on_gpu else _CPU_STEPS if batch > 1 else 2
    trial = recipe.model_copy(update={"batch": batch, "epochs": None, "steps": steps})
    images = batch * steps
    if experiment.has_few_features and not how.on_gpu:  # nearly every step finds them cached
        images, trial = batch, trial.model_copy(update={"augmentation": Augmentation()})
    with TemporaryDirectory() as folder:
        split = stand_in_split(Path(folder), dataset, images)
        settings = experiment.training.model_copy(update={"recipe": trial})
        reports = train_steps(start(settings, split, 0, None, how, Path(folder, "features")), how)
        next(reports)
        began = time.perf_counter()
        timed = sum(len(report) for report in reports)
        return (time.perf_counter() - began) / timed * recipe.batch / batch
