"""One contender, trained once and scored."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from bench.data.weights import fetch_weights
from bench.engine.execution import Execution
from bench.engine.loop import NonFiniteLossError, train_steps
from bench.engine.machine import has_bfloat16
from bench.engine.predict import predict
from bench.engine.start import TrainingState, start_from
from bench.models.detector import Detector
from bench.models.seeding import build_seeded
from bench.scoring.detections import Detections
from bench.search.held_out import SEARCH_SEED, Task, held_out_task, scored_task
from bench.spec.experiment import Experiment
from bench.spec.models import pretrained_backbone
from benchmarks.calibration.contests import CONTENDERS
from benchmarks.calibration.data import LAYOUT

COMMITTED = Path(__file__).with_name("trials.csv")
_CAP = 100  # detections an image: COCO's limit, which most toolkits apply everywhere


class Trial(NamedTuple):
    contender: str
    data: str  # a digest
    rate: float
    factor: float  # on the contender's gain
    seed: int  # SEARCH_SEED alone is scored on held-out images
    length: float = 1.0  # as a share of the contest's steps


class Outcome(NamedTuple):
    ap50: float  # 0 if training diverged
    ap50_capped: float
    mmac: float  # for one image


class Prepared(NamedTuple):
    seed: int
    model: Detector
    experiment: Experiment
    task: Task
    how: Execution


def run(trial: Trial) -> Outcome:
    _, model, experiment, task, how = ready = prepared(trial)
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        model.eval()(torch.zeros(1, 3, *experiment.input.canvas))
    mmac = counter.get_total_flops() / 2e6
    try:
        state = trained(ready, LAYOUT.dataset(experiment.data).features)
    except NonFiniteLossError:
        return Outcome(0, 0, mmac)
    with state.as_scored():
        found = predict(model, task.inputs, experiment, experiment.inference, how)
    return Outcome(task.ap50(found), task.ap50(_capped(found)), mmac)


def prepared(trial: Trial) -> Prepared:
    contender, cpu = CONTENDERS[trial.contender], torch.device("cpu")
    experiment = contender.settings(trial.rate, trial.length)
    load = held_out_task if trial.seed == SEARCH_SEED else scored_task
    task = load(LAYOUT.dataset(experiment.data))
    backbone = pretrained_backbone(experiment.model)
    imagenet = fetch_weights(backbone) if backbone else None
    build = partial(contender.build, experiment, len(task.train.classes), imagenet, trial.factor)
    model = build_seeded(build, trial.seed)
    torch.set_num_threads(1)  # after the build, since importing a peer may change it
    return Prepared(trial.seed, model, experiment, task, Execution(cpu, bfloat16=has_bfloat16(cpu)))


def trained(ready: Prepared, features: Path | None) -> TrainingState:
    seed, model, experiment, task, how = ready
    state = start_from(model, experiment, task.train, seed, how, features)
    for _ in train_steps(state, how):
        pass
    return state


def _capped(found: Detections) -> Detections:
    """`predict` gives each image's detections together, best first."""
    _, firsts, owner = np.unique(found.image, return_index=True, return_inverse=True)
    return found[np.arange(len(found)) - firsts[owner] < _CAP]
