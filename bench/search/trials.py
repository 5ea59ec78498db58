"""A table of trials, which gains a line as each one ends, so that a search can go on elsewhere."""

import csv
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from bench.engine.allocator import KEEP_MEMORY
from bench.files import read_text


@dataclass(frozen=True)
class Trials[Trial: NamedTuple, Outcome: NamedTuple]:
    path: Path
    trial: type[Trial]
    outcome: type[Outcome]

    def recorded(self) -> dict[Trial, Outcome]:
        _, *rows = csv.reader(read_text(self.path).splitlines()) if self.path.exists() else [[]]
        trial, outcome = TypeAdapter(self.trial), TypeAdapter(self.outcome)
        keys = len(self.trial._fields)
        return {trial.validate_python(r[:keys]): outcome.validate_python(r[keys:]) for r in rows}

    def complete(
        self,
        wanted: Callable[[Mapping[Trial, Outcome]], Iterable[Trial]],
        run: Callable[[Trial], Outcome],
        jobs: int,
    ) -> dict[Trial, Outcome]:
        """Run trials, each on one core, until those that are recorded call for no more."""
        os.environ |= {**KEEP_MEMORY, "OMP_NUM_THREADS": "1"}
        running: dict[Future[Outcome], Trial] = {}
        with ProcessPoolExecutor(jobs, max_tasks_per_child=1) as pool:
            while True:
                known = self.recorded()
                started = {*known, *running.values()}
                waiting = [each for each in dict.fromkeys(wanted(known)) if each not in started]
                for trial in waiting[: jobs - len(running)]:
                    print(trial, file=sys.stderr)
                    running[pool.submit(run, trial)] = trial
                if not running:
                    return known
                for finished in wait(running, return_when=FIRST_COMPLETED).done:
                    self._append(running.pop(finished), finished.result())

    def _append(self, trial: Trial, outcome: Outcome) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8", newline="") as file:
            heading = [] if file.tell() else [trial._fields + outcome._fields]
            figures = (round(figure, 2) for figure in outcome)
            csv.writer(file, lineterminator="\n").writerows([*heading, (*trial, *figures)])
