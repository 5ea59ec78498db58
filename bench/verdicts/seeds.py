"""Which of an experiment's seeds count, and what has become of the others."""

from collections.abc import Iterator, Sequence

from bench.store.results import Measured
from bench.verdicts.rules import Judgement

_EARNED = ("reproduced", "supported")


def with_every_seed(judgement: Judgement, experiments: Sequence[Measured]) -> Judgement:
    """The seeds that survive are the lucky ones, so they cannot speak for a paper."""
    reason = " ".join([judgement.reason, *filter(None, map(account, experiments))]).strip()
    if judgement.verdict in _EARNED and any(_failed(e) or _skipped(e) for e in experiments):
        return Judgement("inconclusive", f"{reason} The other seeds alone prove nothing.")
    return Judgement(judgement.verdict, reason)


def account(measured: Measured) -> str:
    """A sentence on every seed that is not simply a scored run of today's code."""
    facts = "; ".join(_facts(measured))
    return facts and f"Of {measured.name}, {facts}."


def _facts(measured: Measured) -> Iterator[str]:
    runs, lost = measured.runs, {*_failed(measured), *_skipped(measured)}
    groups = {
        "failed or diverged": _failed(measured),
        "went unscored, though a later one is scored": _skipped(measured),
        "had no scores yet": [run.seed for run in runs if not run.scores and run.seed not in lost],
        "only repeated another's detections": [run.seed for run in runs if run.is_copy],
        "came from older code": [run.seed for run in runs if run.scores and run.other_code],
    }
    for what, seeds in groups.items():
        if seeds:
            listed = ", ".join(map(str, seeds[:5])) + ", ..." * (len(seeds) > 5)
            yield f"{len(seeds)} seed{'s' * (len(seeds) > 1)} ({listed}) {what}"


def _failed(measured: Measured) -> list[int]:
    return [run.seed for run in measured.runs if run.failure and not run.scores]


def _skipped(measured: Measured) -> list[int]:
    """Seeds are run in order, so a gap is a run that was stopped or taken away."""
    scored = {run.seed for run in measured.runs if run.scores}
    return sorted(set(range(max(scored, default=0))) - scored - set(_failed(measured)))
