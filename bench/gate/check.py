"""The regression gate: today's figures against the ones that we accepted, never the papers'."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, variance
from typing import NamedTuple

from bench.errors import DetreproError
from bench.gate.reference import (
    REFERENCE_SEEDS,
    TIERS,
    Figures,
    Reference,
    accepted_figures,
    current_figures,
    seeds_of,
)
from bench.store.results import Results
from bench.verdicts.intervals import Variance, pooled_variance

STAGES = ("batch", "targets", "loss", "update", "detections", "score")  # as data flows
PROBE_TOLERANCE = 1e-4  # of the figure, or of 1 if that is more
FALSE_ALARMS = 0.01  # for the whole check
_NO_RESULT = "no current result; it is missing or stale, and the workflow makes it"


class Outcome(NamedTuple):
    faults: list[str]
    summary: list[str]


def check(
    results: Results, names: Sequence[str], *, whole: bool, tolerance: float | None = None
) -> Outcome:
    """With `whole`, an accepted experiment that no longer exists is a fault too.

    A `tolerance`, in points, stands for the one that the accepted seeds would give.
    """
    folder = results.study.layout.reference
    accepted, obstacles = accepted_figures(results, names, any_seeds=tolerance is not None)
    current, faults = current_figures(results, names)
    faults += obstacles
    spread = _seed_variances(accepted.accuracy) if tolerance is None else {}
    checked = dict.fromkeys(TIERS, 0)
    reaches = []
    for tier in TIERS:
        before, now = getattr(accepted, tier), getattr(current, tier)
        for name in dict.fromkeys([*names, *(before if whole else ())]):
            if name in before and name in now and before[name].keys() == now[name].keys():
                checked[tier] += 1
                if tier == "accuracy":
                    pair = before[name], now[name]
                    reach = (
                        _tolerance(*pair, spread[name], len(before))
                        if tolerance is None
                        else tolerance
                    )
                    reaches.append(reach)
                    faults += _moved_accuracy(name, before[name], now[name], reach)
                elif tier == "probes":
                    faults += _first_to_differ(name, before[name], now[name])
                else:
                    faults += _moved_exactly(name, tier, before[name], now[name])
            elif name in before:
                state = "other figures than were accepted" if name in now else _NO_RESULT
                faults.append(f"{name}: {tier}: {state}")
            elif name in now:
                faults.append(f"{name}: {tier}: nothing has been accepted for it")
    if not any(checked.values()):
        faults.append(
            f"nothing to check: {results.study.layout.folder} and {folder} share no figure"
        )
    span = " to ".join(dict.fromkeys(f"{end(reaches, default=0):.1f}" for end in (min, max)))
    summary = [
        f"counts    {checked['counts']:>3} compared, exactly",
        f"probes    {checked['probes']:>3} compared, within {PROBE_TOLERANCE:g}",
        f"accuracy  {checked['accuracy']:>3} compared" + f", within {span} points" * bool(reaches),
        "FAILED" if faults else f"passed: nothing has moved from {folder}",
    ]
    return Outcome(faults, summary)


def accept(results: Results, names: Sequence[str], *, any_seeds: bool = False) -> list[str]:
    """Store today's figures as the reference. Returns what changed.

    A run with fewer seeds than a reference needs leaves the accepted accuracy as it is.
    """
    folder = results.study.layout.reference
    if results.study.published.layout.runs.exists():
        raise DetreproError(f"{folder}: holds a published study, which `detrepro publish` updates")
    accepted, (current, faults) = Reference.read(folder), current_figures(results, names)
    if faults:
        raise DetreproError(f"nothing was accepted: {'; '.join(faults)}")
    if not any(getattr(current, tier) for tier in TIERS):
        raise DetreproError(f"{results.study.layout.folder}: holds nothing to accept")

    def seeds_needed(name: str) -> int:
        had = len(seeds_of(accepted.accuracy[name])) if name in accepted.accuracy else 1
        return min(had, REFERENCE_SEEDS) if any_seeds else REFERENCE_SEEDS

    few = [n for n, each in current.accuracy.items() if len(seeds_of(each)) < seeds_needed(n)]
    if unguarded := [name for name in few if name not in accepted.accuracy]:
        raise DetreproError(
            f"nothing was accepted: a reference needs {REFERENCE_SEEDS} seeds of "
            f"{', '.join(unguarded)}; run the workflow with seeds={REFERENCE_SEEDS}, "
            "or give --tolerance"
        )
    lines = []
    for tier in TIERS:
        before, now = getattr(accepted, tier), getattr(current, tier)
        for name in before.keys() - results.experiments.keys():
            del before[name]
            lines.append(f"{name}: {tier}: removed with the experiment")
        for name, figures in now.items():
            # Noise in the last digits would only clutter the diff.
            unmoved = name in before and before[name].keys() == figures.keys()
            unmoved = unmoved and not _moved_exactly(name, tier, before[name], figures)
            if not unmoved and not (tier == "accuracy" and name in few):
                lines += _changes(name, tier, before.get(name, {}), figures)
                before[name] = figures
    accepted.write(folder)
    if few:
        lines.append(f"accuracy: kept for {', '.join(few)}, with under {REFERENCE_SEEDS} seeds")
    return [*lines, f"accepted into {folder}; review it with git diff"]


def _seed_variances(accepted: Mapping[str, Figures]) -> dict[str, Variance]:
    """Experiments under one protocol pool their few seeds. A wilder one keeps its own spread."""
    spreads = {}
    for name, figures in accepted.items():
        alike = (seeds_of(other) for other in accepted.values() if other.keys() == figures.keys())
        if pooled := pooled_variance(alike):
            spreads[name] = pooled._replace(value=max(pooled.value, variance(seeds_of(figures))))
    return spreads


def _tolerance(before: Figures, now: Figures, spread: Variance, experiments: int) -> float:
    of_difference = spread.times(1 / len(seeds_of(before)) + 1 / len(seeds_of(now)))
    return of_difference.reach(FALSE_ALARMS / experiments)


def _moved_accuracy(name: str, before: Figures, now: Figures, tolerance: float) -> list[str]:
    """A gain fails too: a leak from the scored split looks like one."""
    old, new = fmean(seeds_of(before)), fmean(seeds_of(now))
    if abs(new - old) <= tolerance:
        return []
    return [
        f"{name}: accuracy: {next(iter(now))} {old:.1f} -> {new:.1f} (tolerance {tolerance:.1f})"
    ]


def _moved_exactly(name: str, tier: str, before: Figures, now: Figures) -> list[str]:
    tolerance = PROBE_TOLERANCE if tier.startswith("probes") else 0

    def agree(old: float, new: float) -> bool:
        return math.isclose(old, new, rel_tol=tolerance, abs_tol=tolerance)

    return [
        f"{name}: {tier}: {key} {_shown(before[key])} -> {_shown(values)}"
        for key, values in now.items()
        if len(values) != len(before[key]) or not all(map(agree, before[key], values))
    ]


def _first_to_differ(name: str, before: Figures, now: Figures) -> list[str]:
    """Whatever follows a fault moves with it, so only the earliest stage that moved is told."""
    for stage in STAGES:
        keys = [key for key in now if key.startswith(f"{stage}: ")]
        own = ({key.partition(": ")[2]: each[key] for key in keys} for each in (before, now))
        if moved := _moved_exactly(name, f"probes: first differs at {stage}", *own):
            return moved
    return _moved_exactly(name, "probes", before, now)  # an earlier release's have no stages


def _changes(name: str, tier: str, before: Figures, now: Figures) -> Iterator[str]:
    if before.keys() != now.keys():
        yield f"{name}: {tier}: {'replaced' if before else 'added'}"
    else:
        yield from _moved_exactly(name, tier, before, now)


def _shown(values: Sequence[float]) -> str:
    return " ".join(f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.5g}" for value in values)
