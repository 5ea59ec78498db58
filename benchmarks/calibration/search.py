"""Which trials a contender still needs, given those that are recorded."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from benchmarks.calibration.contests import CONTENDERS
from benchmarks.calibration.trial import SEARCH_SEED, Outcome, Trial

SEEDS = (0, 1, 2)
_RATE_STEP, _GAIN_STEP = 2, 3
_LENGTHS = (0.5, 0.7, 1.0)
_FURTHEST = 6  # steps from the start; only a contender that learns nothing goes so far


class Search(NamedTuple):
    trials: list[Trial]  # so far as they can be known
    final: list[Trial]  # on the scored images; empty until the settings are chosen


def search(name: str, data: str, known: Mapping[Trial, Outcome]) -> Search:
    """The rate first, then any gain at the best rate, then the seeds."""
    contender = CONTENDERS[name]
    start = Trial(name, data, contender.rate, 1.0, SEARCH_SEED)
    by_rate, best = _widened(lambda n: start._replace(rate=start.rate * _RATE_STEP**n), known)
    if (tuned := best) is None:
        return Search(by_rate, [])
    by_factor: list[Trial] = []
    if contender.gain:
        by_factor, best = _widened(lambda n: tuned._replace(factor=round(_GAIN_STEP**n, 4)), known)
    final = [best._replace(seed=seed) for seed in SEEDS] if best else []
    return Search(list(dict.fromkeys(by_rate + by_factor)), final)


def shortest(name: str, peer: str, data: str, known: Mapping[Trial, Outcome]) -> Search:
    """The shortest schedule that reaches the peer's held-out score, or else the whole one."""
    ours, theirs = (search(each, data, known).final for each in (name, peer))
    if not (ours and theirs):
        return Search([], [])
    goal, tried = known[theirs[0]._replace(seed=SEARCH_SEED)].ap50, []
    for length in _LENGTHS:
        tried.append(trial := ours[0]._replace(seed=SEARCH_SEED, length=length))
        if trial not in known:
            return Search(tried, [])
        if known[trial].ap50 >= goal:
            break
    return Search(tried, [each._replace(length=length) for each in ours])


def _widened(
    trial_at: Callable[[int], Trial], known: Mapping[Trial, Outcome]
) -> tuple[list[Trial], Trial | None]:
    """A grid that grows for as long as its best value lies at an edge, and that value's trial."""
    low, high = -1, 1
    while True:
        grid = [trial_at(n) for n in range(low, high + 1)]
        if not all(trial in known for trial in grid):
            return grid, None
        best = max(grid, key=lambda trial: known[trial].ap50)
        if best not in (grid[0], grid[-1]):
            return grid, best
        if max(-low, high) == _FURTHEST:
            raise RuntimeError(f"{best.contender}: the best setting is still at the grid's edge")
        low, high = low - (best == grid[0]), high + (best == grid[-1])
