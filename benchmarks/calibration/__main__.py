"""python -m benchmarks.calibration --data DIR [OURS...]"""

import os
import sys
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from pathlib import Path
from typing import Annotated

import typer

from bench.errors import DetreproError
from bench.spec.base import require_known
from benchmarks.calibration import table
from benchmarks.calibration.contests import CONTENDERS, CONTESTS, todays_digest
from benchmarks.calibration.data import LAYOUT, prepare
from benchmarks.calibration.search import search, shortest
from benchmarks.calibration.trial import Trial, recorded, run_and_record
from benchmarks.measure import KEEP_MEMORY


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

    trials = trials or LAYOUT.table(f"trials-{todays_digest()}")
    os.environ |= {**KEEP_MEMORY, "OMP_NUM_THREADS": "1"}
    running: dict[Future[None], Trial] = {}
    with ProcessPoolExecutor(jobs, max_tasks_per_child=1) as pool:
        while True:
            known = recorded(trials)
            searches = {name: search(name, digests[datasets[name]], known) for name in names}
            wanted = [trial for each in searches.values() for trial in each.trials + each.final]
            for contest in (each for each in contests if each.least_ratio == 1):
                digest = digests[datasets[contest.ours]]
                wanted += shortest(contest.ours, contest.peer, digest, known).trials
            waiting = [t for t in wanted if t not in known and t not in running.values()]
            for trial in waiting[: jobs - len(running)]:
                print(trial, file=sys.stderr)
                running[pool.submit(run_and_record, trial, trials)] = trial
            if not running:
                break
            for finished in wait(running, return_when=FIRST_COMPLETED).done:
                finished.result()
                del running[finished]
    print("\n".join(table.lines(contests, searches, known)))


if __name__ == "__main__":
    try:
        typer.run(main)
    except DetreproError as error:
        sys.exit(f"error: {error}")
