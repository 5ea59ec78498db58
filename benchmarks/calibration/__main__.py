"""python -m benchmarks.calibration --data DIR [OURS...]"""

import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

import typer

from bench.errors import DetreproError
from bench.search.trials import Trials
from bench.spec.base import require_known
from benchmarks.calibration import table
from benchmarks.calibration.contests import CONTENDERS, CONTESTS, todays_digest
from benchmarks.calibration.data import LAYOUT, prepare
from benchmarks.calibration.search import Search, search, shortest
from benchmarks.calibration.trial import Outcome, Trial, run


def main(
    data: Annotated[Path, typer.Option(help="Holds voc/ and dota/.")],
    ours: Annotated[list[str] | None, typer.Argument(help="Only these rows' contests.")] = None,
    trials: Annotated[Path | None, typer.Option(help="A table of trials to go on with.")] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Each takes one core.")] = os.cpu_count() or 1,
) -> None:
    """Search each contender's settings on held-out images, train three seeds, print the tables."""
    require_known("row", ours or [], (each.ours for each in CONTESTS), "calibration")
    contests = [each for each in CONTESTS if not ours or each.ours in ours]
    names = [name for each in contests for name in (each.ours, each.peer)]
    datasets = {name: CONTENDERS[name].settings(1).data for name in names}
    digests = {name: prepare(name, data, jobs) for name in set(datasets.values())}

    def searches(known: Mapping[Trial, Outcome]) -> dict[str, Search]:
        return {name: search(name, digests[datasets[name]], known) for name in names}

    def wanted(known: Mapping[Trial, Outcome]) -> Iterator[Trial]:
        for each in searches(known).values():
            yield from each.trials + each.final
        for contest in (each for each in contests if each.least_ratio == 1):
            digest = digests[datasets[contest.ours]]
            yield from shortest(contest.ours, contest.peer, digest, known).trials

    path = trials or LAYOUT.table(f"trials-{todays_digest()}")
    known = Trials(path, Trial, Outcome).complete(wanted, run, jobs)
    print("\n".join(table.lines(contests, searches(known), known)))


if __name__ == "__main__":
    try:
        typer.run(main)
    except DetreproError as error:
        sys.exit(f"error: {error}")
