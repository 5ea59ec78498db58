"""The calibration's figures, as the manual shows them."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from bench.search.grid import grid_text
from benchmarks.calibration.contests import CONTENDERS, Contest
from benchmarks.calibration.search import Search
from benchmarks.calibration.trial import Outcome, Trial

_MOST_OPERATIONS = 1.15  # times the peer's


def lines(
    contests: Sequence[Contest], searches: Mapping[str, Search], known: Mapping[Trial, Outcome]
) -> Iterator[str]:
    yield "| Contender | MMAC | AP50 | Seeds 0, 1, 2 | Capped at 100 | Ours to the peer's |"
    yield "|---" * 6 + "|"
    for contest in contests:
        ours, peer = ([known[t] for t in searches[n].final] for n in (contest.ours, contest.peer))
        ratio = fmean(each.ap50 for each in ours) / fmean(each.ap50 for each in peer)
        is_fair = ours[0].mmac <= _MOST_OPERATIONS * peer[0].mmac
        verdict = "met" if ratio >= contest.least_ratio and is_fair else "missed"
        target = f"{ratio:.2f} (target {contest.least_ratio:g}, {verdict})"
        yield f"| `{contest.ours}` | {_figures(ours)} | {target} |"
        yield f"| {contest.peer} | {_figures(peer)} | |"

    yield "\n| Contender | Held-out AP50 by rate | Then by a factor on a gain |"
    yield "|---" * 3 + "|"
    for name, (trials, (chosen, *_)) in searches.items():
        by_rate = {t.rate: known[t].ap50 for t in trials if t.factor == 1}
        by_factor = {t.factor: known[t].ap50 for t in trials if t.rate == chosen.rate}
        gain = CONTENDERS[name].gain
        yield f"| {name} | {grid_text(by_rate)} | {gain and f'{gain}, {grid_text(by_factor)}'} |"


def _figures(outcomes: Sequence[Outcome]) -> str:
    ap50, capped, mmac = map(fmean, zip(*outcomes, strict=True))
    seeds = ", ".join(f"{each.ap50:.1f}" for each in outcomes)
    return f"{mmac:,.0f} | {ap50:.1f} | {seeds} | {capped:.1f}"
