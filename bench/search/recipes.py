"""The same search for every row of a study: its learning rate, and the length of its schedule."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from bench.data.weights import fetch_weights
from bench.engine.checkpoint import Timer, load_checkpoint, save_checkpoint
from bench.engine.execution import Execution
from bench.engine.loop import NonFiniteLossError, train_steps
from bench.engine.machine import plan_execution
from bench.engine.predict import predict
from bench.engine.start import TrainingState, start
from bench.errors import DetreproError
from bench.files import value_digest
from bench.search.grid import around, widened
from bench.search.held_out import SEARCH_SEED, held_out_task
from bench.spec.experiment import Experiment
from bench.spec.models import pretrained_backbone
from bench.spec.request import Hardware
from bench.spec.study import Study
from bench.store.code import TRAINING, code_digest
from bench.store.datasets import prepared_data

_RATE_STEP = 2


class Trial(NamedTuple):
    experiment: str
    settings: str  # a digest of the training data, and of every setting but the next two
    epochs: int
    rate: float


class Outcome(NamedTuple):
    ap50: float  # 0 if training diverged


def as_it_stands(study: Study, name: str) -> Trial:
    experiment = study.experiment(name)
    if not (epochs := experiment.recipe.epochs):
        raise DetreproError(f"{name}: give its schedule in epochs, since a trial has fewer images")
    data = prepared_data(study, experiment.data).train.digest
    settings = value_digest([data, _with_recipe(experiment, 1, 1).fingerprint()])[:8]
    return Trial(name, settings, epochs, experiment.recipe.learning_rate)


def rate_search(
    first: Trial, rates: Sequence[float], known: Mapping[Trial, Outcome]
) -> tuple[list[Trial], float | None]:
    """Its trials so far, and its best rate once that is known. By default it starts at its own."""
    scores = {t.rate: known[t].ap50 for t in known if t == first._replace(rate=t.rate)}
    grid, best = widened(rates or around(first.rate, _RATE_STEP), _RATE_STEP, scores)
    return [first._replace(rate=rate) for rate in grid], best


def run(study: Study, trial: Trial) -> Outcome:
    """One that was interrupted goes on from its checkpoint."""
    experiment = _with_recipe(study.experiment(trial.experiment), trial.epochs, trial.rate)
    files, backbone = study.layout.dataset(experiment.data), pretrained_backbone(experiment.model)
    how = plan_execution(study.scale, Hardware(compile=False), torch.device("cpu"))
    task, imagenet = held_out_task(files), fetch_weights(backbone) if backbone else None
    how = how.suited_to(experiment.model)
    state = start(experiment.training, task.train, SEARCH_SEED, imagenet, how, files.features)
    checkpoint = study.layout.trial(value_digest([trial, code_digest(TRAINING, experiment.model)]))
    try:
        _train(state, how, checkpoint, Timer(study.scale.checkpoint_seconds))
        with state.as_scored() as model:
            ap50 = task.ap50(predict(model, task.inputs, experiment, experiment.inference, how))
    except NonFiniteLossError:
        ap50 = 0
    checkpoint.unlink(missing_ok=True)
    return Outcome(ap50)


def _train(state: TrainingState, how: Execution, checkpoint: Path, timer: Timer) -> None:
    rates = load_checkpoint(checkpoint, state)["learning_rate"] if checkpoint.exists() else []
    for steps in train_steps(state, how, first=len(rates)):
        rates += [step["learning_rate"] for step in steps]
        if timer.is_due():
            with timer.saving():
                save_checkpoint(checkpoint, state, {"learning_rate": rates})


def _with_recipe(experiment: Experiment, epochs: int, rate: float) -> Experiment:
    recipe = experiment.recipe.model_copy(update={"epochs": epochs, "learning_rate": rate})
    return experiment.model_copy(update={"recipe": recipe})
