"""What a training step costs: timed on this device, or estimated for a card that is not here."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import NamedTuple

lazy import torch

from bench.errors import DetreproError
from bench.planning.plan import Plan
from bench.spec.base import differing_keys
from bench.spec.experiment import Experiment
from bench.spec.gpus import Gpus, load_gpus
lazy from bench.engine.devices import leased, make_current
lazy from bench.engine.estimate import seconds_a_step
lazy from bench.engine.machine import describe_machine, plan_execution
lazy from bench.engine.memory import training_memory

_USABLE_MEMORY = 0.9  # the rest goes to CUDA's context and to fragments


class Prices(NamedTuple):
    device: str
    seconds_a_step: Callable[[str], float]  # by experiment
    memory: Callable[[str], str] = lambda _: ""  # in words
    caveat: str = ""


def timed_here(plan: Plan, lease: ExitStack) -> Prices:
    study, config = plan.study, plan.request.config
    (device,) = lease.enter_context(leased(config.device, wait=False))
    if study.scale.threads and device.type == "cpu":
        torch.set_num_threads(study.scale.threads)
    alone = config.model_copy(update={"gpus": 1, "compile": False})
    how = plan_execution(study.scale, alone, make_current(device))

    @cache
    def time_step(name: str) -> float:
        try:
            return seconds_a_step(study.experiment(name), study.dataset(study.data_of(name)), how)
        except torch.OutOfMemoryError as error:
            raise DetreproError(
                f"{name}: does not fit this GPU; give a smaller micro_batch="
            ) from error

    return Prices(describe_machine(device).name, time_step)


def estimated_for(plan: Plan, typed: str) -> Prices:
    study, config, gpus = plan.study, plan.request.config, load_gpus()
    card = gpus.cards[title := gpus.name_of(typed)]

    def in_bfloat16(experiment: Experiment) -> bool:
        return card.bfloat16 and study.scale.mixed_precision and experiment.model.mixed_precision

    def seconds_a_step(name: str) -> float:
        experiment = study.experiment(name)
        like = _most_alike(experiment, gpus, study.paper_size.experiment)
        rate = gpus.measured[like.name]
        slowdown = gpus.cards[gpus.measured_on].bandwidth / card.bandwidth
        work = _pixels(experiment) / _pixels(like) * (1 if in_bfloat16(experiment) else 2)
        # However little the card has to do, the host takes as long to hand it over.
        return like.recipe.batch / rate.images_a_second * max(rate.busy * slowdown * work, 1)

    def memory(name: str) -> str:
        experiment, usable = study.experiment(name), _USABLE_MEMORY * card.memory
        needs = training_memory(
            experiment, study.class_count(name), bfloat16=in_bfloat16(experiment)
        )
        share = math.ceil(experiment.recipe.batch / config.gpus)
        peak = needs.for_batch(min(share, config.micro_batch or share))
        most = math.floor((usable - needs.fixed) / needs.an_image)
        remedy = f"give micro_batch={most}" if most > 0 else "nor would one image"
        return f"about {peak:.1f} GiB, " + ("fits" if peak <= usable else f"does NOT fit: {remedy}")

    caveat = (
        f"All of these are estimates. Only {', '.join(gpus.measured)} were timed, at paper size on "
        f"an {gpus.measured_on}; detecting, scoring and waiting for data come on top."
    )
    return Prices(f"one {title} ({card.memory:g} GiB)", seconds_a_step, memory, caveat)


def _most_alike(
    experiment: Experiment, gpus: Gpus, paper_size: Callable[[str], Experiment]
) -> Experiment:
    """Of the measured ones. Between two that are as near, the slower."""

    def distance(other: Experiment) -> tuple[int, float]:
        keys = differing_keys(experiment.model, other.model)
        return len(keys), gpus.measured[other.name].images_a_second

    return min(map(paper_size, gpus.measured), key=distance)


def _pixels(experiment: Experiment) -> int:
    return experiment.recipe.batch * math.prod(experiment.input.canvas)
