"""Which trials a contender still needs, given those that are recorded."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from bench.search.grid import around, widened
from bench.search.held_out import SEARCH_SEED
from benchmarks.calibration.contests import CONTENDERS
from benchmarks.calibration.trial import Outcome, Trial

SEEDS = (0, 1, 2)
_RATE_STEP, _GAIN_STEP = 2, 3
_LENGTHS = (0.5, 0.7, 1.0)


class Search(NamedTuple):
    trials: list[Trial]  # so far as they can be known
    final: list[Trial]  # on the scored images; empty until the settings are chosen


def search(name: str, data: str, known: Mapping[Trial, Outcome]) -> Search:
    """The rate first, then any gain at the best rate, then the seeds."""
    contender = CONTENDERS[name]
    start = Trial(name, data, contender.rate, 1.0, SEARCH_SEED)
    by_rate, best = _along(start, "rate", _RATE_STEP, known)
    if (tuned := best) is None:
        return Search(by_rate, [])
    by_factor: list[Trial] = []
    if contender.gain:
        by_factor, best = _along(tuned, "factor", _GAIN_STEP, known)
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


def _along(
    start: Trial, setting: str, step: float, known: Mapping[Trial, Outcome]
) -> tuple[list[Trial], Trial | None]:
    """The trials of a grid over one setting, and its best once that is known."""

    def at(value: Any) -> Trial:
        return start._replace(**{setting: value})

    scores = {value: known[t].ap50 for t in known if t == at(value := getattr(t, setting))}
    grid, best = widened(around(getattr(start, setting), step), step, scores)
    return list(map(at, grid)), None if best is None else at(best)
