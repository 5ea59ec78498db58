"""The calibration's search, and the peers that need no further package."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from bench.cost.counts import count_operations
from bench.errors import DetreproError
from bench.models.build import build_detector
from bench.models.detector import Targets
from bench.search.held_out import SEARCH_SEED
from bench.spec.loading import load_study
from benchmarks.calibration.contests import CONTENDERS
from benchmarks.calibration.search import search, shortest
from benchmarks.calibration.trial import Outcome
from benchmarks.trainers.task import gmac_of


def searched(name, score):
    known = {}
    while missing := [t for part in search(name, "data", known) for t in part if t not in known]:
        known |= {trial: Outcome(score(trial), 0, 0) for trial in missing}
    return search(name, "data", known)


@pytest.mark.parametrize(("doublings", "factor"), [(0, 1), (3, 1), (-2, 9)])
def test_a_grid_grows_until_its_best_value_is_inside(doublings, factor):
    best = CONTENDERS["yolov5s"].rate * 2**doublings

    def score(trial):
        assert trial.seed in (SEARCH_SEED, 0, 1, 2)
        return -abs(math.log(trial.rate / best)) - abs(math.log(trial.factor / factor))

    trials, final = searched("yolov5s", score)
    assert [trial[2:5] for trial in final] == [(best, factor, seed) for seed in (0, 1, 2)]
    assert {trial.seed for trial in trials} == {SEARCH_SEED}
    assert min(t.rate for t in trials) < best < max(t.rate for t in trials)
    assert min(t.factor for t in trials) < factor < max(t.factor for t in trials)


@pytest.mark.parametrize(("lead", "length"), [(2.5, 0.5), (1.5, 0.7), (1.1, 1), (0.9, 1)])
def test_the_shortest_schedule_that_reaches_the_peer_is_chosen_on_held_out_images(lead, length):
    def score(trial):
        peak = 40 - abs(math.log(trial.rate / 0.001))
        return peak * (lead * trial.length if trial.contender == "fcos" else 1)

    def wanted():
        plain = (t for name in ("fcos", "torchvision") for t in search(name, "d", known).trials)
        return [*plain, *shortest("fcos", "torchvision", "d", known).trials]

    known = {}
    while missing := [trial for trial in wanted() if trial not in known]:
        known |= {trial: Outcome(score(trial), 0, 0) for trial in missing}
    assert {trial.seed for trial in known} == {SEARCH_SEED}
    assert {t.length for t in shortest("fcos", "torchvision", "d", known).final} == {length}


def test_a_contender_that_learns_nothing_is_given_up():
    with pytest.raises(DetreproError, match="edge"):
        searched("yolov5s", lambda _: 0)


def test_the_circular_label_peer_gives_back_the_object_that_it_is_taught():
    torch.manual_seed(0)
    contender, box = CONTENDERS["yolov5_obb"], [43.0, 27, 40, 12, -1.2]
    experiment = contender.settings(1)
    model = contender.build(experiment, 2, None, 1)
    model.fit_priors(np.array([[0, 0, 8.0 * n, 3 * n, 0] for n in range(1, 10)]), np.zeros(9, int))
    maps = [level.detach().requires_grad_() for level in model(torch.zeros(1, 3, 64, 96))]
    optimiser = torch.optim.Adam(maps, 0.5, eps=1e-12)
    for _ in range(150):
        optimiser.zero_grad()
        losses = model.map_losses(maps, Targets(torch.tensor([[box]]), torch.tensor([[1]])))
        sum(losses.sums.values()).backward()
        optimiser.step()
        optimiser.param_groups[0]["lr"] *= 0.98
    with torch.no_grad():
        found = model.select(model.decode(maps).at(0), experiment.inference).at(0)
    assert (found.labels, found.boxes.tolist()) == (1, pytest.approx(box, rel=0.03))


@pytest.mark.parametrize("name", ["fcos", "yolov5s"])
def test_the_benchmarks_count_a_training_model_as_the_papers_models_are_counted(name):
    settings = load_study("demo").experiment(name).training
    model = build_detector(settings.model, 4)
    gmac = gmac_of(model.train(), SimpleNamespace(settings=settings))
    macs = count_operations(model, settings.input.canvas).macs[model]
    assert 1e9 * gmac == pytest.approx(macs, rel=1e-9)
