"""The plan in words, for `detrepro plan`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack

from bench.data.disk import MOST_FEATURE_GIGABYTES, free_gigabytes
from bench.errors import DetreproError
from bench.planning.budget import answers
from bench.planning.plan import Plan
from bench.planning.prices import Prices, estimated_for, timed_here
from bench.spec.layout import DOWNLOADS
from bench.spec.request import listed
from bench.store.runs import Run
from bench.verdicts.intervals import MIN_SEEDS


def describe(plan: Plan, *, timing: bool, gpu: str | None, hours: float | None) -> Iterator[str]:
    """With a `gpu`, the figures are estimates for that card, and not timings of this device."""
    if hours is not None and not (timing or gpu):
        raise DetreproError("--hours needs a rate: give --gpu, or leave out --no-timing")
    prices = estimated_for(plan, gpu) if gpu else None
    in_sight = f"{plan.gpus} GPU{'s' * (plan.gpus != 1)} in sight"
    yield f"{plan.study.layout.scale} scale, with {in_sight}\n"
    yield from _data_lines(plan)
    steps = dict.fromkeys(plan.request.runnable, 0)
    for run in plan.runs:
        steps[run.name] += plan.steps_left(run)
    with ExitStack() as lease:
        try:
            if timing and not prices and any(steps.values()):
                prices = timed_here(plan, lease)
        except DetreproError as error:
            yield f"No hours are estimated, since {error}.\n"
        yield from _experiment_lines(plan, steps, prices)
    if prices:
        seconds = {
            name: count and count * prices.seconds_a_step(name) for name, count in steps.items()
        }
        total = duration(sum(seconds.values()))
        yield f"\nTraining: {total} in all, one run at a time on {prices.device}."
        yield from filter(None, [prices.caveat])
        if gpu or hours is not None:
            yield from _budget_lines(plan, seconds, hours)
    yield from (f"\nwarning: {doubt}" for doubt in plan.doubts())
    try:
        plan.refuse_if_unsafe(locally=not gpu)
    except DetreproError as error:
        yield f"\nOn this machine, the workflow would stop: {error}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"about {seconds:.0f} s"
    return f"about {seconds / 60:.0f} min" if seconds < 5400 else f"about {seconds / 3600:,.1f} h"


def _experiment_lines(plan: Plan, steps: Mapping[str, int], prices: Prices | None) -> Iterator[str]:
    request = plan.request
    names = plan.study.select_runs(listed(request.config.only))
    width = max(map(len, names), default=0)
    for name in sorted(names, key=lambda n: [*request.runnable, n].index(n)):
        runs = [run for run in plan.runs if run.name == name]
        parts = [_states(plan, runs) or "not run: there is no data for it"]
        if prices and (count := steps.get(name)):
            time = duration(count * prices.seconds_a_step(name))
            parts += [f"{count:,} steps, {time}", prices.memory(name)]
        yield f"{name:<{width}}  {'; '.join(filter(None, parts))}"


def _budget_lines(plan: Plan, seconds: Mapping[str, float], hours: float | None) -> Iterator[str]:
    order = list(answers(plan.study, seconds))
    fitting = [each for each in order if hours is None or each.seconds <= 3600 * hours]
    yield "\nClaims about counts and speed need no training. Those about accuracy, in order:"
    for each in order:
        mark, rows = " " if each in fitting else "x", " and ".join(each.experiments) or "no more"
        yield f"{mark} {duration(each.seconds):>15}, with {rows}: {', '.join(each.claims)}"
    if len(plan.request.seeds) < MIN_SEEDS:
        yield f"A verdict on any of them needs seeds={MIN_SEEDS}."
    if hours is not None:
        answered, every = (sum(len(each.claims) for each in some) for some in (fitting, order))
        rows = ",".join(name for each in fitting for name in each.experiments)
        advice = f" To train just those, give only={rows}" if rows else ""
        yield f"{hours:g} h reach {answered} of these {every} claims (x marks the rest).{advice}"


def _data_lines(plan: Plan) -> Iterator[str]:
    for dataset in plan.request.datasets:
        state = "to prepare" if dataset in plan.unprepared else "prepared"
        yield f"{plan.study.dataset(dataset).title}: {state}"
    if plan.backbones:
        yield f"ImageNet weights: {', '.join(plan.backbones)}"
    trained = (plan.study.experiment(run.name) for run in plan.runs if plan.trains(run))
    if not plan.uses_gpu and any(each.has_few_features for each in trained):
        yield f"Feature cache: up to {MOST_FEATURE_GIGABYTES} GB a split, where the disk has room"
    sizes = plan.gigabytes
    yield (
        f"Download: {sizes[DOWNLOADS]:,.1f} GB. Disk: about {sum(sizes.values()):,.1f} GB more, "
        f"of {free_gigabytes(plan.study.layout.folder):,.0f} GB free.\n"
    )


def _states(plan: Plan, runs: Sequence[Run]) -> str:
    seeds = defaultdict(list)
    for run in runs:
        seeds[_state(plan, run)].append(str(run.seed))
    return "; ".join(
        f"seed{'s' * (len(n) > 1)} {', '.join(n)} {state}" for state, n in seeds.items()
    )


def _state(plan: Plan, run: Run) -> str:
    if run.is_stale or plan.retrains(run):
        return f"stale ({run.staleness})"
    if not run.needs_scoring:
        return "done" + " (kept from earlier code)" * run.kept
    if run.outdated:
        return f"stale ({run.outdated})"
    if run.failure or run.unfinished:
        return f"to continue ({run.progress})"
    if run.training:
        return "to detect and score" if run.needs_detecting else "to score"
    return "to do"
