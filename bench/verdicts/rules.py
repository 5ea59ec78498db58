"""The rules: each verdict as a pure function of what was printed and what was measured.

cells.py and claims.py gather the figures for them, and say when there are none to compare.
`guesses` names the readings that a verdict against the paper would rest on.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from bench.geometry.boxes import Flags, Floats
from bench.spec.paper import Claim, Reading
from bench.spec.printed import Figure
from bench.verdicts.intervals import MIN_SEEDS, Interval
from bench.verdicts.ranges import Case, Guess, Range

CELL_VERDICTS = (
    "reproduced", "fitted", "differs", "inconclusive", "not comparable", "not run", "quoted",
)  # fmt: skip
CLAIM_VERDICTS = ("supported", "contradicted", "inconclusive", "not comparable", "not run")
COUNT_BAND = 0.01  # of the printed figure
ACCURACY_BAND = 1.0  # points
_UNCOUNTED = "The other readings have not been counted; run `detrepro count`."


class Judgement(NamedTuple):
    verdict: str
    reason: str
    deciding: tuple[Guess, ...] = ()  # the other readings under which it would be another


class Estimate(NamedTuple):
    """An accuracy under one protocol."""

    protocol: str
    seeds: int
    mean: float
    interval: Interval | None


def agrees(printed: Figure, counts: Floats) -> Flags:
    gap = np.abs(counts - printed.value).round(9)
    return gap <= max(printed.rounding, COUNT_BAND * printed.value)


def judge_count(
    printed: Figure, ours: float, span: Range | None, fitted: Sequence[Reading], guesses: str
) -> Judgement:
    """`span` is None if the other readings have not been counted."""
    if agrees(printed, np.array(ours)):
        if not fitted:
            return Judgement("reproduced", "Within 1% of the printed figure, or its rounding.")
        topics = "; ".join(reading.topic for reading in fitted)
        return Judgement("fitted", f"It agrees, but readings were chosen to make it so ({topics}).")
    size = f"{abs(ours / printed.value - 1):.1%} " if printed.value else ""
    gap = f"Ours is {size}{'above' if ours > printed.value else 'below'} the printed figure"
    if span is None:
        return Judgement("inconclusive", f"{gap}. {_UNCOUNTED}")
    met, passed = (
        agrees(printed, span.values),
        (span.values > printed.value) != (ours > printed.value),
    )
    if not (met | passed).any():
        others = ", and no other reading that we know of reaches it" * span.is_complete
        return Judgement("differs", f"{gap}{others or guesses}.")
    case, *_ = span.simplest(met if met.any() else passed, near=printed.value)
    other = f"another reading {'meets' if met.any() else 'passes'} it with {case.value:.2f}"
    return Judgement("inconclusive", f"{gap}, but {other}: {_named([case])}.", tuple(case.guesses))


def judge_count_claim(claim: Claim, span: Range | None, both: str, guesses: str) -> Judgement:
    """`span` holds the change in percent, and `both` says the two counts under our reading."""
    if span is None:
        return Judgement("inconclusive", f"Counted alike, {both}. {_UNCOUNTED}")
    sides = _sides(claim, span.values)
    if (sides == sides.flat[0]).all():
        others = ", and no other reading that we know of changes the answer" * span.is_complete
        verdict = "supported" if sides.flat[0] == 0 else "contradicted"
        return Judgement(verdict, f"Counted alike, {both}{others or guesses}.")
    cases = span.simplest(sides != sides.flat[0], near=span.ours)
    cases = cases if len(cases[0].guesses) == 1 else cases[:1]
    reason = f"Counted alike, {both}, but another reading reverses that: {_named(cases)}."
    return Judgement("inconclusive", reason, tuple(g for case in cases for g in case.guesses))


def _sides(claim: Claim, change: Floats) -> Floats:
    """0 where the claim holds, and elsewhere the side on which it fails."""
    if claim.margin:
        return np.sign(change) * (np.abs(change) > claim.margin)
    return (change <= 0 if claim.direction == "higher" else change >= 0).astype(np.float64)


def _named(cases: Sequence[Case]) -> str:
    return "; or ".join(", and ".join(map(str, case.guesses)) for case in cases)


def judge_accuracy(printed: Figure, estimates: Sequence[Estimate], guesses: str) -> Judgement:
    """`estimates` has the paper's own protocol first, then each other plausible one."""

    def in_band(estimate: Estimate) -> bool:
        return round(abs(estimate.mean - printed.value), 9) <= ACCURACY_BAND

    def in_interval(estimate: Estimate) -> bool:
        return estimate.interval is not None and estimate.interval.holds(
            printed.value, printed.rounding
        )

    stated = estimates[0]
    if stated.seeds < MIN_SEEDS:
        return Judgement(
            "inconclusive", f"A verdict needs {MIN_SEEDS} seeds, and there are {stated.seeds}."
        )
    if in_band(stated) and in_interval(stated):
        return Judgement(
            "reproduced", "Within 1.0 point, and the interval holds the printed figure."
        )
    near = [each for each in estimates if in_band(each) or in_interval(each)]
    if not near:
        return Judgement(
            "differs", f"Outside 1.0 point and the interval in every plausible protocol{guesses}."
        )
    if stated not in near:
        return Judgement(
            "inconclusive", f"It is near only under another protocol, {near[0].protocol}."
        )
    if in_band(stated):
        return Judgement("inconclusive", "Within 1.0 point, but outside the interval.")
    return Judgement("inconclusive", "Inside the interval, but more than 1.0 point away.")


def verdict_by_sign(claim: Claim, interval: Interval) -> str:
    if claim.margin:  # a claim of no difference
        if -claim.margin <= interval.low and interval.high <= claim.margin:
            return "supported"
        beyond = interval.low > claim.margin or interval.high < -claim.margin
        return "contradicted" if beyond else "inconclusive"
    if interval.sign == claim.direction:
        return "supported"
    return "inconclusive" if interval.sign == "unclear" else "contradicted"


def judge_accuracy_claim(
    claim: Claim, interval: Interval | None, baseline_verdicts: Collection[str], guesses: str
) -> Judgement:
    """`baseline_verdicts` are those of the printed mAPs of the claim's baseline."""
    if interval is None:
        return Judgement(
            "inconclusive",
            f"With fewer than {MIN_SEEDS} seeds of each, a difference cannot be told from the luck "
            "of a seed, so its direction is unclear.",
        )
    verdict = verdict_by_sign(claim, interval)
    if verdict == "supported":
        return Judgement(verdict, "The whole interval lies where the paper says.")
    if verdict == "inconclusive":
        return Judgement(verdict, "The interval leaves both answers open.")
    if not baseline_verdicts:
        return Judgement(
            "inconclusive",
            "The interval lies against the claim, but no printed figure vouches for our baseline.",
        )
    if "reproduced" not in baseline_verdicts:
        return Judgement(
            "inconclusive",
            "The interval lies against the claim, but our baseline did not reproduce the paper's, "
            "so the fault may be ours.",
        )
    return Judgement(
        verdict, f"The baseline reproduced, and the whole interval lies against the claim{guesses}."
    )
