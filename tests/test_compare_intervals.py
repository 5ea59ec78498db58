"""How often the intervals of `compare` hold the true difference, in seeded simulations."""

from collections import defaultdict
from functools import cache

import numpy as np
import pytest
from detectors import detect, scenes

from bench.scoring import comparison
from bench.scoring.bootstrap import draw_resamples
from bench.scoring.image_variance import image_variance
from bench.scoring.matches import average_precisions
from bench.scoring.standalone import pascal

TRIALS, POPULATION = 300, 40_000
PROTOCOL = pascal()


def world(random, images, shares):
    """B is the noisier, and some images are hard for both."""
    truth, hardness = scenes(random, images, shares), random.lognormal(0, 0.5, images)
    return truth, detect(random, truth, 0.12, hardness), detect(random, truth, 0.15, hardness)


def coverage(images, shares, protocol=PROTOCOL, trials=TRIALS):
    random = np.random.default_rng(0)
    truth, *sides = world(random, POPULATION, shares)
    a, b = (
        {size: 100 * average_precisions(each, protocol.levels) for size, each in by_size.items()}
        for by_size in (protocol.match_by_size(truth, side) for side in sides)
    )
    true = {size: (b[size] - a[size]).mean(axis=1) for size in a}
    held = defaultdict(list)
    for _ in range(trials):
        result = comparison.compare(protocol, *world(random, images, shares))
        for name, contrast, value in [
            ("overall", result.overall, true["all"].mean()),
            *(("size", each, true[size].mean()) for size, each in result.per_size.items()),
            *(("class", *x) for x in zip(result.per_class.values(), true["all"], strict=True)),
        ]:
            if contrast and contrast.low is not None:
                held[name].append(contrast.low <= value <= contrast.high)
    return {name: float(np.mean(each)) for name, each in held.items()}


@pytest.fixture
def quick(monkeypatch):
    drawn = cache(lambda ids: draw_resamples(ids, 200))
    monkeypatch.setattr(comparison, "draw_resamples", lambda ids: drawn(tuple(ids)))
    monkeypatch.setattr(comparison, "error_costs", lambda *_, **__: {})


def test_with_common_classes_every_interval_covers_about_95_percent(quick):
    found = coverage(300, [0.2] * 4)
    assert found == pytest.approx(dict.fromkeys(found, 0.95), abs=0.03)
    assert len(found) == 3


def test_with_rare_classes_every_interval_still_does(quick):
    found = coverage(200, [0.015, 0.025, 0.05, 0.1, 0.15, 0.3])
    assert found == pytest.approx(dict.fromkeys(["overall", "size", "class"], 0.95), abs=0.03)


def test_the_variance_of_a_mean_is_students():
    values = np.random.default_rng(0).normal(size=8)
    weights = draw_resamples(list("abcdefgh"), 50_000).weights.astype(float)
    replicates = values @ weights / weights.sum(axis=0)
    variance, freedom = image_variance(replicates, 8)
    assert (variance, freedom) == (
        pytest.approx(values.var(ddof=1) / 8, rel=0.03),
        pytest.approx(7),
    )
